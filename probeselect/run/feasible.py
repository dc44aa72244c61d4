"""Constraints: the objective is evaluated at the nearest feasible point to each proposal."""

import math
import statistics

import numpy as np

from probeselect.models.selector import Member
from probeselect.problem.projection import Projector
from probeselect.run.lane import Batch, Lane
from probeselect.run.layers import Layer
from probeselect.solvers.protocol import Array, Region

# The penalty at a distance of one range, as a share of the objective's change over that distance.
# Projections from far outside are crooked, and with a smaller one they leave false minima there.
PENALTY = 1.0
# The objective's slope is the median of this many. It is then fixed, or values would not compare.
SLOPE_SAMPLES = 9
# A proposal that cannot be projected is tried again this much of the way from the best point.
RETREATS = (1 / 4, 1 / 16)
BISECTIONS = 20
# The effort spent on finding a first feasible point: about a second with cheap constraints.
PROJECTED_STARTS = 30
RANDOM_POINTS = 5000
SEARCH_POINTS = 5000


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
        points, distances = batch.points.copy(), np.zeros(len(batch.points))
        violations = self._projector.violations(self._projector.margins(points))
        for index in np.flatnonzero(violations.any(axis=1)):
            points[index] = self._repair(points[index])
            distances[index] = math.dist(points[index], batch.points[index])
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

    def _repair(self, point: Array) -> Array:
        projector, inside = self._projector, self._best_point
        # An equality that holds within its tolerance needs no repair, and x0 stays exact.
        if np.array_equal(point, inside):
            return point
        for share in (1, *RETREATS):
            found = projector.project(point + (1 - share) * (inside - point))
            if found is not None:
                return found
        for _ in range(BISECTIONS):
            middle = (inside + point) / 2
            inside, point = (middle, point) if projector.allows(middle) else (inside, middle)
        return inside


def first_feasible(
    projector: Projector, region: Region, rng: np.random.Generator
) -> tuple[Array, bool]:
    """A feasible point, the start if possible, and True; or the least infeasible one and False."""
    if projector.allows(region.start) or not region.dimension:
        return region.start, projector.allows(region.start)
    if (found := projector.project(region.start)) is not None:
        return found, True
    points = region.sample(rng, RANDOM_POINTS, region.start)
    violations = projector.violations(projector.margins(points))
    units = np.array([_typical(column) for column in violations.T])
    with np.errstate(all="ignore"):
        for index in np.argsort((violations / units).sum(axis=1))[:PROJECTED_STARTS]:
            if (found := projector.project(points[index])) is not None:
                return found, True
        # Slopes mislead where constraints are rugged, or made of steps.
        lane, count = Lane("cma", Member(), region, rng), 0
        nearest, least = region.start, math.inf
        while count < SEARCH_POINTS and least > 0:
            batch = lane.take(SEARCH_POINTS)
            totals = (projector.violations(projector.margins(batch.points)) / units).sum(axis=1)
            lane.receive(batch, totals)
            count += len(totals)
            if totals.min() < least:
                nearest, least = batch.points[totals.argmin()], totals.min()
    found = projector.project(nearest)
    return (nearest, False) if found is None else (found, True)


def _typical(violations: Array) -> float:
    seen = violations[(violations > 0) & (violations < math.inf)]
    return float(np.median(seen)) if len(seen) else 1.0
