"""Points of a mixed space as vectors, whose distances mean what they should."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array, Region

# Variables in which the points hardly differ are not magnified beyond this share of the widest.
LEAST_SPREAD = 1e-2
# How far apart two categories lie, and an active variable from an inactive one, in spreads.
CATEGORY_DISTANCE, ABSENCE_DISTANCE = 1.5, 1.0


class Encoding:
    """Centred on the first of some points, and scaled to their spread. Points must be snapped.

    A category has a column for each value among those points and one for all others, and an angle
    has two. An inactive variable is 0 in its columns, and has a further one that says so.
    """

    def __init__(self, region: Region, points: Array) -> None:
        self._region, d = region, region.dimension
        unordered = np.zeros(d, dtype=bool) if region.unordered is None else region.unordered
        self._numeric = np.flatnonzero(~unordered)
        self._angles = np.flatnonzero(np.zeros(d) if region.period is None else region.period)
        active = region.active(points)
        levels = [(i, v) for i in np.flatnonzero(unordered) for v in set(points[active[:, i], i])]
        self._owners = np.array([index for index, _ in sorted(levels)], dtype=int)
        self._levels = np.array([level for _, level in sorted(levels)])
        self._kinds, self._absent = np.flatnonzero(unordered), np.flatnonzero(~active.all(axis=0))
        self._sums = (self._owners[:, None] == self._kinds).astype(float)
        self._anchor = points[active.argmax(axis=0), np.arange(d)]
        offsets = np.where(active, self._offsets(points), 0.0)
        counts = np.maximum(active.sum(axis=0), 1)
        spread = np.sqrt(
            np.maximum((offsets**2).sum(0) / counts - (offsets.sum(0) / counts) ** 2, 0)
        )
        least = np.maximum(region.grain_at(points[0]) / 2, LEAST_SPREAD * spread.max())
        lower, upper = region.window(points[0])
        self.spread = np.where(
            (counts > 2) & (least > 0), np.maximum(spread, least), (upper - lower) / 4
        )
        parts = self._numeric, self._angles, self._owners, self._kinds, self._absent
        self.belongs = np.concatenate(parts)
        self._shrink = 1 / math.sqrt(active.sum(axis=1).mean())
        self._origin = np.zeros(len(self.belongs))
        self._origin = self(points[:1], active[:1])[0]

    def __call__(self, points: Array, active: NDArray[np.bool_]) -> Array:
        offsets = self._offsets(points) * active
        bends = np.empty((len(points), 0))
        if self._region.period is not None:
            radii = self._region.period[self._angles] / (2 * math.pi)
            turns = offsets[:, self._angles] / radii
            offsets[:, self._angles] = radii * np.sin(turns)
            bends = radii * (1 - np.cos(turns)) / self.spread[self._angles]
        known = (points[:, self._owners] == self._levels) & active[:, self._owners]
        other = active[:, self._kinds] - known @ self._sums
        parts = [
            (offsets / self.spread)[:, self._numeric],
            bends,
            np.hstack([known, other]) * (CATEGORY_DISTANCE / math.sqrt(2)),
            active[:, self._absent] * ABSENCE_DISTANCE,
        ]
        return np.hstack(parts) * self._shrink - self._origin

    def _offsets(self, points: Array) -> Array:
        offsets: Array = points - self._anchor
        if self._region.period is not None:
            periods = self._region.period[self._angles]
            offsets[:, self._angles] -= periods * np.rint(offsets[:, self._angles] / periods)
        return offsets
