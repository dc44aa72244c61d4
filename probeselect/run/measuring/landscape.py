"""The objective's shape, as far as points that solvers chose for their own ends can show it."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.run.measuring.quadratics import misfits, term_counts
from probeselect.solvers.protocol import Array

# Fewer points, pairs or failures than this say nothing.
LEAST_POINTS = 6
# The wide sample's points lie this far apart, where a variable's range or size is about 1.
WIDE_SPACING = 0.05
# Near the best point, two are as one if they are nearer than this share of their way from it.
LOCAL_SPACING = 0.1
# The local fit takes this many of the nearest points for each term of a quadratic.
POINTS_PER_TERM = 1.5
# A point is on the way to another if it lengthens the way by less than this factor.
DETOUR = 1.02
# Differences below this share of the values may be rounding.
RESOLVED = 1e-9


@np.errstate(all="ignore")
def landscape(points: Array, losses: Array) -> dict[str, float]:
    """Those of the measures that these points, in the order of their evaluation, can give."""
    valued = losses < np.inf
    offsets = points - points[losses.argmin()]
    lengths = np.einsum("ij,ij->i", offsets, offsets)
    squares = lengths[:, None] + lengths - 2 * (offsets @ offsets.T)
    found = {"isolation": _isolation(squares, ~valued)}
    if not valued.all():
        points, offsets, lengths, losses = (a[valued] for a in (points, offsets, lengths, losses))
        squares = squares[valued][:, valued]
    if not len(losses):
        return found
    # Halved, so that no difference overflows.
    heights = losses / 2 - losses.min() / 2
    # Finite differences and converged searches leave clusters, of which the first point stays.
    apart = squares.min(axis=1, where=np.tri(len(losses), k=-1, dtype=bool), initial=np.inf)
    wide = np.flatnonzero(apart > WIDE_SPACING**2)
    near = np.flatnonzero(apart > LOCAL_SPACING**2 * lengths)
    count = math.ceil(POINTS_PER_TERM * term_counts(points.shape[1])[-1]) + LEAST_POINTS
    near = near[lengths[near].argsort(kind="stable")[:count]]
    couplings = [_crossed(points, losses)]
    if len(wide) >= LEAST_POINTS:
        fits = misfits(offsets[wide], heights[wide] - heights[wide].min())
        couplings.append(fits.coupling)
        found |= {
            "wide_misfit": fits.least,
            "ties": ties(losses[wide]),
            "skew": _skew(heights[wide]),
            "funnel": _rank_correlation(lengths[wide], heights[wide]),
            "hills": _hills(squares[wide][:, wide], lengths[wide], heights[wide]),
        }
    if len(near) >= LEAST_POINTS:
        fits = misfits(offsets[near], heights[near])
        couplings.append(fits.coupling)
        found["local_misfit"] = fits.least
    if points.shape[1] == 1:
        return found
    return found | {"coupling": next((c for c in couplings if c >= 0), math.nan)}


def ties(losses: Array) -> float:
    """The share of these that equal an earlier one."""
    ordered = np.sort(losses)
    return float(np.mean(ordered[1:] == ordered[:-1])) if len(losses) >= LEAST_POINTS else math.nan


def _isolation(squares: Array, failed: NDArray[np.bool_]) -> float:
    """How often a failure's nearest neighbour has a value, over how often chance would have it."""
    rows = np.flatnonzero(failed)
    if not LEAST_POINTS <= len(rows) < len(failed):
        return math.nan
    distances = squares[rows]
    distances[np.arange(len(rows)), rows] = np.inf
    return min(1.0, float(np.mean(~failed[distances.argmin(axis=1)]) / np.mean(~failed)))


def _crossed(points: Array, losses: Array) -> float:
    """From four points in a row that move some variables, then the others, and then both."""
    base, one, other, both = (points[i : len(points) - 3 + i] for i in range(4))
    if len(points) < 4:
        return math.nan
    crossing = ((one == base) & (other == both)) | ((other == base) & (one == both))
    couplings = []
    for start in np.flatnonzero(crossing.all(axis=1)):
        first, second, joint = losses[start + 1 : start + 4] - losses[start]
        if (lesser := min(abs(first), abs(second))) > RESOLVED * abs(losses[start]):
            couplings.append(float(np.fmin(abs(joint - first - second) / lesser, 1.0)))
    return max(couplings, default=math.nan)


def _skew(heights: Array) -> float:
    tenth = len(heights) // 10
    low, middle, high = np.sort(heights)[[tenth, len(heights) // 2, -1 - tenth]]
    return float(((high - middle) - (middle - low)) / (high - low))


def _rank_correlation(first: Array, second: Array) -> float:
    a, b = (np.searchsorted(np.sort(each), each).astype(float) for each in (first, second))
    a, b = a - a.mean(), b - b.mean()
    return float(np.clip(a @ b / np.sqrt((a @ a) * (b @ b)), -1, 1))


def _hills(squares: Array, lengths: Array, heights: Array) -> float:
    """Of the points on the way from the best one to another, the share that lie above both."""
    ways = np.sqrt(lengths)
    between = ways[:, None] + np.sqrt(np.abs(squares)) < DETOUR * ways
    between &= (ways[:, None] > WIDE_SPACING) & (ways[:, None] < ways)
    count = np.count_nonzero(between)
    above = np.count_nonzero(between & (heights[:, None] > heights))
    return float(above / count) if count >= LEAST_POINTS else math.nan
