"""Unit-free features of probe trajectories.

Each is a rank or a ratio of differences, so neither the scale of f nor an offset enters.
"""

from collections.abc import Sequence

import numpy as np

from probeselect.models.selector import Array

# Stored in each selector file. Raise it whenever a feature changes.
FEATURE_VERSION = 2
# A trajectory is summarised in thirds, since the shortest probe has three values.
STAGES = 3
# The lower ones see a funnel's floor, and the upper ones the walls that ill-conditioning raises.
QUANTILES = (0.05, 0.15, 0.3, 0.7, 0.9, 1.0)
# Gaps further than this factor from the typical gap are not told apart.
GAP_RANGE = 1e12


def trajectory_features(trajectories: Sequence[Array]) -> Array:
    """Features of the pooled values, then of each trajectory. A failed evaluation is +inf."""
    pooled = np.concatenate(trajectories)
    ordered = np.sort(pooled)
    ranks = np.searchsorted(ordered, pooled) / len(pooled)
    gaps = _log_gaps(pooled)
    ends = np.cumsum([len(trajectory) for trajectory in trajectories])[:-1]
    features = [
        np.mean(~np.isfinite(pooled)),
        len(np.unique(pooled)) / len(pooled),
        *np.quantile(gaps, QUANTILES, method="lower"),
    ]
    for own_ranks, own_gaps in zip(np.split(ranks, ends), np.split(gaps, ends), strict=True):
        features += _one_trajectory(own_ranks, own_gaps)
    return np.array(features, dtype=float)


def opening_coupling(values: Array) -> float:
    """How far the first two values' sum is from that of the next two, in decades of their range.

    `pso` opens with two points and their two crosses, whose sums agree if the variables' effects
    add up. Version 1 lacks this feature.
    """
    four = values[:4]
    if len(four) < 4 or not np.isfinite(four).all() or four.min() == four.max():
        return 0.0
    scaled = _scaled(four)
    first, second, third, fourth = (scaled - scaled.min()) / np.ptp(scaled)
    return float(np.log10(max(abs(first + second - third - fourth), 1 / GAP_RANGE)))


def _scaled(values: Array) -> Array:
    """Dividing by a power of two is exact, and keeps differences from overflowing."""
    return np.asarray(np.ldexp(values, -np.frexp(np.abs(values).max())[1]))


def _one_trajectory(ranks: Array, gaps: Array) -> list[float]:
    best_ranks = np.minimum.accumulate(ranks)
    features = [
        np.mean(np.diff(best_ranks) < 0),
        np.argmin(ranks) / len(ranks),
        best_ranks[-1],
        np.mean(np.abs(np.diff(ranks))),
    ]
    medians = []
    for stage in np.array_split(np.arange(len(ranks)), STAGES):
        low, median, high = np.sort(gaps[stage])[len(stage) * np.arange(1, 4) // 4]
        features += [ranks[stage].mean(), median, high - low, gaps[: stage[-1] + 1].min()]
        medians.append(median)
    return [float(feature) for feature in (*features, *np.diff(medians))]


def _log_gaps(values: Array) -> Array:
    """Decades between each value's distance from the best and the typical such distance."""
    finite = np.isfinite(values)
    gaps = np.where(values > 0, GAP_RANGE, 0.0)
    if finite.any():
        scaled = _scaled(values[finite])
        distances = scaled - scaled.min()
        positive = np.sort(distances[distances > 0])
        typical = positive[len(positive) // 2] if positive.size else 1.0
        gaps[finite] = np.minimum(distances, typical * GAP_RANGE) / typical
    return np.log10(np.maximum(gaps, 1 / GAP_RANGE))
