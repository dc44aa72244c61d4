"""How well polynomials of rising degree predict values that they were not fitted to."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from probeselect.solvers.protocol import Array

# A model needs this many more points than it has terms, or it would fit anything.
SPARE_POINTS = 3
# Keeps points that lie on a few lines from making the fit singular.
RIDGE = 1e-11
# A sum of squares that leaves less than this share of a plane's error leaves nothing to couple.
SEPARABLE = 1e-3
# Products of variables are believed only if they leave less than this share of a plane's error.
CURVED = 0.2


class Misfits(NamedTuple):
    """Errors in predicting each point from the others, as a share of the values' spread.

    The models are a plane, a round bowl, a sum of squares and a full quadratic. One that has too
    few points is NaN.
    """

    plane: float = math.nan
    bowl: float = math.nan
    squares: float = math.nan
    full: float = math.nan

    @property
    def least(self) -> float:
        return min((min(misfit, 1.0) for misfit in self if misfit >= 0), default=math.nan)

    @property
    def coupling(self) -> float:
        """The share of the curvature that only products of variables explain."""
        curvature = min(self.plane, 1.0)
        if self.squares < SEPARABLE * curvature:
            return 0.0
        if self.full < CURVED * curvature:
            return min(max((self.squares - self.full) / curvature, 0.0), 1.0)
        return math.nan


def term_counts(d: int) -> list[int]:
    return [d + 1, d + 2, 2 * d + 1, (d + 1) * (d + 2) // 2]


def misfits(points: Array, heights: Array) -> Misfits:
    """`heights` are values above the least. High ones weigh less, as a wall would hide the rest."""
    offsets = points - points.mean(axis=0)
    sizes = np.abs(offsets).max(axis=0)
    x = offsets[:, sizes > 0] / sizes[sizes > 0]
    counts = [count for count in term_counts(x.shape[1]) if count + SPARE_POINTS <= len(x)]
    typical = np.sort(heights)[len(heights) // 2] or heights.max()
    if not (counts and x.size and typical):
        return Misfits()
    weights = typical / (heights + typical)
    targets = 1 - weights
    columns = [np.ones((len(x), 1)), x, np.sum(offsets**2, axis=1, keepdims=True), x[:, 1:] ** 2]
    if len(counts) == len(Misfits._fields):
        first, second = _pairs(x.shape[1])
        columns.append(x[:, first] * x[:, second])
    terms = np.hstack(columns)[:, : counts[-1]] * weights[:, None]
    terms /= np.maximum(np.linalg.norm(terms, axis=0), RIDGE)
    # Each model's terms come before the next one's, so one factorisation fits them all.
    factor = np.linalg.cholesky(terms.T @ terms + RIDGE * np.eye(counts[-1]))
    basis = np.linalg.inv(factor) @ terms.T
    used = np.arange(counts[-1]) < np.array([1, *counts])[:, None]
    errors = (targets - (used * (basis @ targets)) @ basis) / np.maximum(1 - used @ basis**2, RIDGE)
    # A point that alone fixes a term cannot be predicted, so the worst quarter is left out.
    level, *left = np.sort(np.abs(errors), axis=1)[:, : math.ceil(0.75 * len(x))].sum(axis=1)
    return Misfits(*(float(error / level) for error in left)) if level > 0 else Misfits()


@cache
def _pairs(d: int) -> Any:
    return np.triu_indices(d, 1)
