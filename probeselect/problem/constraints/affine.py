"""Recognising a function that is a matrix and a constant."""

from collections.abc import Callable

import numpy as np

from probeselect.problem.space.box import Box
from probeselect.solvers.protocol import Array, Region

# Slopes are taken between these shares of each range: far apart, but clear of singular bounds.
FROM, TO = 0.2, 0.8
# Random points at which the slopes must predict the function, to this share of its terms.
CHECKS, AGREEMENT = 8, 1e-11


@np.errstate(all="ignore")
def recognise(values: Callable[[Array], Array], box: Box, region: Region) -> Array | None:
    """The matrix of a function of rows, if it looks affine. Looks can deceive, so check its use."""
    lower, upper = region.window(region.start)
    base, far = box.to_rows(lower + np.array([[FROM], [TO]]) * (upper - lower))
    moved = np.flatnonzero(base != far)
    checks = box.to_rows(region.sample(np.random.default_rng(0), CHECKS, region.start))
    axes = np.tile(base, (len(moved), 1))
    axes[np.arange(len(moved)), moved] = far[moved]
    table = values(np.vstack([base, checks, axes]))
    changes = table[1:] - table[0]
    matrix = np.zeros((table.shape[1], len(base)))
    matrix[:, moved] = changes[CHECKS:].T / (far - base)[moved]
    errors = np.abs(changes[:CHECKS] - (checks - base) @ matrix.T)
    terms = (np.abs(checks) + np.abs(base)) @ np.abs(matrix).T + np.abs(table[0])
    affine = np.isfinite(terms).all() and (errors <= AGREEMENT * terms).all()
    # A function that never changed is more likely made of steps.
    return matrix if affine and matrix.any() else None
