"""The few points that a run's measures are taken from."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from probeselect.solvers.protocol import Array, Region

# Enough for a quadratic in ten variables, and few enough to compare each with each.
FIRST_POINTS, LATEST_POINTS = 40, 80

_Points = tuple[Array, Array]


@dataclass(frozen=True)
class Overview:
    """The first points, which lie far apart, the best and the latest, each with their losses."""

    region: Region
    first: tuple[_Points, ...]
    best: _Points
    latest: tuple[_Points, ...]

    def joined(self) -> _Points:
        """In the order of their evaluation, and equal wherever the objective got the same point."""
        points, losses = (
            np.concatenate([part[i] for part in (*self.first, self.best, *self.latest)])
            for i in range(2)
        )
        at = sum(len(part[1]) for part in self.first)
        kept = np.arange(len(losses)) >= len(losses) - LATEST_POINTS
        kept[: at + 1] = np.arange(at + 1) < at
        kept[at] = losses[at] < losses[kept].min(initial=math.inf)
        points, losses = points[kept], losses[kept]
        if self.region.lattice and len(points):
            points = np.where(self.region.active(points), self.region.snap(points), 0.0)
        return points, losses


class Ends:
    """Keeps the two ends of a run, at next to no cost an evaluation."""

    def __init__(self) -> None:
        self._first: list[_Points] = []
        self._latest: deque[_Points] = deque()
        self._missing, self._spare = FIRST_POINTS, -LATEST_POINTS

    def add(self, points: Array, losses: Array) -> None:
        if taken := min(self._missing, len(losses)):
            self._first.append((points[:taken], losses[:taken]))
            self._missing -= taken
            points, losses = points[taken:], losses[taken:]
        self._latest.append((points, losses))
        self._spare += len(losses)
        while self._spare >= len(self._latest[0][1]):
            self._spare -= len(self._latest.popleft()[1])

    def overview(self, region: Region, best_point: Array, best_loss: float) -> Overview:
        best = best_point[None], np.array([best_loss])
        return Overview(region, tuple(self._first), best, tuple(self._latest))
