"""Constraints: the objective is evaluated at the nearest feasible point to each proposal."""

import math
import statistics

import numpy as np

from probeselect.problem.projection import Projector
from probeselect.problem.repair import repaired
from probeselect.run.lane import Batch
from probeselect.run.layers import Layer
from probeselect.solvers.protocol import Array

# The penalty at a distance of one range, as a share of the objective's change over that distance.
# Projections from far outside are crooked, and with a smaller one they leave false minima there.
PENALTY = 1.0
# The objective's slope is the median of this many. It is then fixed, or values would not compare.
SLOPE_SAMPLES = 9


class Feasible:
    """Solvers get the value at the feasible point plus a penalty on the distance moved.

    So they see a function without constraints, whose minimum is the constrained one.
    """

    def __init__(self, inner: Layer, projector: Projector, start: Array) -> None:
        self._inner, self._projector = inner, projector
        self._best_point, self._best_value = start, math.inf
        self._originals: dict[Batch, tuple[Batch, Array]] = {}
        self._slopes: list[float] = []
        self._weight = 0.0

    def ask(self, limit: int) -> Batch:
        batch = self._inner.ask(limit)
        points = repaired(self._projector, batch.points, self._best_point)
        distances = np.array(list(map(math.dist, points, batch.points)))
        moved = Batch(points, batch.source)
        self._originals[moved] = batch, distances
        return moved

    def tell(self, batch: Batch, values: Array) -> None:
        self._learn(batch.points, values)
        batch, distances = self._originals.pop(batch, (batch, np.zeros(len(values))))
        with np.errstate(all="ignore"):
            penalised = values + self._weight * distances**2
        self._inner.tell(batch, penalised)

    def _learn(self, points: Array, values: Array) -> None:
        for point, value in zip(points, values.tolist(), strict=True):
            if len(self._slopes) < SLOPE_SAMPLES:
                distance = math.dist(point, self._best_point)
                slope = abs(value - self._best_value) / distance if distance else 0
                if 0 < slope < math.inf:
                    self._slopes.append(slope)
                    self._weight = PENALTY * statistics.median_low(self._slopes)
            if value < self._best_value:
                self._best_point, self._best_value = point, value
