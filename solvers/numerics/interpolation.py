"""A quadratic model through scattered points, which changes its Hessian as little as it can.

It is the mean of a Gaussian process: the gradient is unknown, the Hessian is near the last one,
and cubic terms count as error, so that far points weigh less than near ones. With no such error
it would be the least Frobenius norm update of Powell's NEWUOA.
"""

from typing import NamedTuple

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.protocol import Array

# Variances beside that of a Hessian entry, with lengths in trust radii.
RESCALING = 0.5  # of all curvatures growing or shrinking together, as on an exponential wall
CUBIC = 0.005  # of a cubic term common to all points
REMAINDER = 0.0005  # of each point's own cubic error
NUGGET = 1e-10  # of rounding, which keeps very near points from making the system singular


class Model(NamedTuple):
    """`certainty` is the precision of the gradient along `blind_spot`, where it is lowest."""

    gradient: Array
    hessian: Array
    certainty: float
    blind_spot: Array


def eigen(symmetric: Array) -> tuple[Array, Array]:
    """As `np.linalg.eigh`, whose checks take longer than the work on a small matrix."""
    values, vectors, failed = library("scipy.linalg.lapack").dsyevd(symmetric, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return values, np.ascontiguousarray(vectors)


def interpolate(steps: Array, changes: Array, hessian: Array) -> Model:
    """Fit the changes in value at these steps from the best point, starting from a Hessian."""
    count, d = steps.shape
    squares = np.einsum("ij,ij->i", steps, steps)
    residuals = changes - np.einsum("ij,ij->i", steps @ hessian, steps) / 2
    # Each equation is divided by its squared length, which keeps the kernel's entries near 1.
    directions = steps / np.sqrt(squares)[:, None]
    kernel = np.square(directions @ directions.T)
    kernel *= 1 + (CUBIC * steps) @ steps.T
    kernel += RESCALING
    kernel.flat[:: count + 1] += REMAINDER * squares + NUGGET * (1 + squares**-2)
    sides = np.concatenate([steps, residuals[:, None]], axis=1) / squares[:, None]
    _, solved, failed = library("scipy.linalg.lapack").dposv(kernel.T, sides, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the points do not determine a model")
    normal = sides[:, :d].T @ solved
    precisions, axes = eigen(normal[:, :d])
    gradient = axes @ (normal[:, d] @ axes / (np.maximum(precisions, 0) + NUGGET))
    weights = solved[:, d] - solved[:, :d] @ gradient
    hessian = hessian + 2 * (directions.T * weights) @ directions
    hessian.flat[:: d + 1] += 2 * RESCALING * weights.sum()
    # Of its two ends, the one with fewer points nearby tells more.
    crowding = (directions @ axes[:, 0]) ** 3 @ (1 / (squares + 1 / squares))
    return Model(gradient, hessian, precisions[0], -axes[:, 0] if crowding > 0 else axes[:, 0])
