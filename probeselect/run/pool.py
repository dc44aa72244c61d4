"""The pool of findings that solvers inherit from each other."""

import math
from collections import deque

import numpy as np

from probeselect.solvers import Findings, Region
from probeselect.solvers.protocol import Array

# More recent points than any surrogate is fitted to, and few enough to copy at every turn.
KEPT_POINTS = 1000
KEPT_BASINS = 50
SHAPE_FLOOR = 0.01


class Pool:
    def __init__(self, region: Region) -> None:
        self.best_point, self.best_value = region.start, math.inf
        self.shape: Array | None = None
        self.basins: deque[Array] = deque(maxlen=KEPT_BASINS)
        self._batches: deque[tuple[Array, Array]] = deque()
        self._count = 0
        self._warm_shape: Array | None = None

    def add(self, points: Array, values: Array) -> None:
        winner = values.argmin()
        if values[winner] < self.best_value:
            self.best_point, self.best_value = points[winner], float(values[winner])
        self._batches.append((points, values))
        self._count += len(values)
        while self._count - len(self._batches[0][1]) >= KEPT_POINTS:
            self._count -= len(self._batches.popleft()[1])

    def estimate_shape(self) -> None:
        """Take the shape from the spread of the best points, for a warm start."""
        found, d = self.findings(), len(self.best_point)
        count = 2 * d + 2
        if len(found.values) < 2 * count:
            return
        offsets = (found.points[found.values.argsort()[:count]] - self.best_point) / count**0.5
        if offsets.any():
            # Few points may miss a direction, and none must be shut out.
            floor = SHAPE_FLOOR * np.abs(offsets).max() * np.eye(d)
            self.shape = self._warm_shape = np.linalg.qr(np.vstack([offsets, floor])).R.T

    def findings(self) -> Findings:
        dimension = len(self.best_point)
        points = np.concatenate([np.empty((0, dimension)), *(p for p, _ in self._batches)])
        values = np.concatenate([np.empty(0), *(v for _, v in self._batches)])
        basins = np.reshape(self.basins, (-1, dimension))
        warm = self.shape is not None and self.shape is self._warm_shape
        return Findings(self.best_point, self.best_value, self.shape, points, values, basins, warm)
