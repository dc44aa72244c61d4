"""The first points of a trust region: along those of its axes that known points do not cover."""

import numpy as np

from probeselect.solvers.numerics.interpolation import row_squares
from probeselect.solvers.protocol import Array, Region

# A known point says little of the slopes from beyond this many radii, or from within that many.
FARTHEST, NEAREST = 3.0, 1e-3
# An axis is covered once its slope is as certain as this many points on it would make it.
COVERED = 0.05
# Where a bound leaves one end of an axis less than this share of the other's room, both points go
# on the other side.
BLOCKED = 0.3


def uncovered(steps: Array) -> list[int]:
    """The axes that need a point, given these steps to the known ones, in radii."""
    squares = row_squares(steps)
    weights = 1 / (squares + NEAREST**2 + squares**3 / FARTHEST**4)
    d = steps.shape[1]
    doubts = np.linalg.inv((steps.T * weights) @ steps + NEAREST**2 * np.eye(d))
    axes = []
    while doubts.diagonal().max() > 1 / COVERED:
        axes.append(axis := int(doubts.diagonal().argmax()))
        doubts -= np.outer(doubts[axis], doubts[axis]) / (1 + doubts[axis, axis])
    return sorted(axes)


def axis_ends(region: Region, centre: Array, axis: Array) -> Array:
    """Two points along an axis and within the bounds. The first has the more room."""
    ends = region.clip(np.array([centre + axis, centre - axis]))
    ahead, behind = np.square(ends - centre).sum(axis=1) ** 0.5
    if ahead < (1 - BLOCKED) * behind:
        ends, ahead, behind = ends[::-1], behind, ahead
    if behind < BLOCKED * ahead:
        ends[1] = (centre + ends[0]) / 2
    return ends
