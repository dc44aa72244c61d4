"""Points of a mixed space as vectors, whose distances mean what they should."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array, Region

# Variables in which the points hardly differ are not magnified beyond this share of the widest.
LEAST_SPREAD = 1e-2
# How far apart two categories lie, and an active variable from an inactive one, in spreads.
CATEGORY_DISTANCE, ABSENCE_DISTANCE = 1.5, 1.0


def level_counts(region: Region) -> NDArray[np.intp]:
    """Of each category, and of each integer that is only a switch. It is 0 for other variables."""
    with np.errstate(all="ignore"):
        counts = (region.upper - region.lower) / region.grain
    kinds = np.isclose(counts, 2) | (False if region.unordered is None else region.unordered)
    return np.rint(np.where(kinds, counts, 0)).astype(np.intp)


class Encoding:
    """Centred on the first of some points, and scaled to their spread. Points must be snapped.

    The first columns are the `numeric` variables, in spreads times `shrink`. A category has a
    column for each value among those points and one for all others, and an angle has two. An
    inactive variable is 0 in its columns, and has a further one that says so.
    """

    def __init__(self, region: Region, points: Array) -> None:
        self._region, d = region, region.dimension
        unordered = np.zeros(d, dtype=bool) if region.unordered is None else region.unordered
        (self.numeric,), (self._kinds,) = (~unordered).nonzero(), unordered.nonzero()
        (self._angles,) = (np.zeros(d) if region.period is None else region.period).nonzero()
        active = region.active(points)
        levels = sorted((i, v) for i in self._kinds for v in set(points[active[:, i], i].tolist()))
        self._owners = np.array([index for index, _ in levels], dtype=int)
        self._levels = np.array([level for _, level in levels])
        self._sums = (self._owners[:, None] == self._kinds).astype(float)
        counts = active.sum(axis=0)
        (self._absent,) = (counts < len(points)).nonzero()
        self._anchor = points[active.argmax(axis=0), np.arange(d)]
        offsets, shares = self._offsets(points) * active, 1 / np.maximum(counts, 1)
        spread = np.sqrt(np.abs((offsets**2).sum(0) * shares - (offsets.sum(0) * shares) ** 2))
        self.grain = region.grain_at(points[0]) if region.grain.any() else region.grain
        least = np.maximum(self.grain / 2, LEAST_SPREAD * spread.max())
        self.spread = np.maximum(spread, least)
        if (unknown := (counts <= 2) | (least == 0)).any():
            lower, upper = region.window(points[0])
            self.spread[unknown] = (upper - lower)[unknown] / 4
        parts = self.numeric, self._angles, self._owners, self._kinds, self._absent
        self.belongs = np.concatenate(parts)
        self.shrink = math.sqrt(len(points) / counts.sum())
        self._origin = np.zeros(len(self.belongs))
        if len(self._kinds) or len(self._absent):
            self._origin = self(points[:1])[0]

    def __call__(self, points: Array) -> Array:
        offsets = self._offsets(points)
        if len(self.belongs) == len(self.numeric):
            return np.asarray(offsets * (self.shrink / self.spread))
        active = self._region.active(points)
        offsets *= active
        bends = np.empty((len(points), 0))
        if self._region.period is not None:
            radii = self._region.period[self._angles] / (2 * math.pi)
            turns = offsets[:, self._angles] / radii
            offsets[:, self._angles] = radii * np.sin(turns)
            bends = radii * (1 - np.cos(turns)) / self.spread[self._angles]
        known = (points[:, self._owners] == self._levels) & active[:, self._owners]
        other = active[:, self._kinds] - known @ self._sums
        parts = [
            (offsets / self.spread)[:, self.numeric],
            bends,
            known * (CATEGORY_DISTANCE / math.sqrt(2)),
            other * (CATEGORY_DISTANCE / math.sqrt(2)),
            active[:, self._absent] * ABSENCE_DISTANCE,
        ]
        return np.concatenate(parts, axis=1) * self.shrink - self._origin

    def _offsets(self, points: Array) -> Array:
        offsets: Array = points - self._anchor
        if self._region.period is not None:
            periods = self._region.period[self._angles]
            offsets[:, self._angles] -= periods * np.rint(offsets[:, self._angles] / periods)
        return offsets
