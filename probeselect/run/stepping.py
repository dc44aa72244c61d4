"""Steps to other values of the integers, which a converging solver no longer tries."""

import math
from typing import Any

import numpy as np

from probeselect.problem.space import Space
from probeselect.run.conductor import Budget
from probeselect.run.lane import Batch
from probeselect.run.layers import Layer
from probeselect.solvers.numerics.gaussian_process import distances, fit_process
from probeselect.solvers.protocol import Array, Region

STEP = "integer step"
# Without a start to trust, the first steps are random: this many for each integer variable, and
# at most this share of the budget. They keep the model from settling on the nearest basin.
RANDOM_STEPS, RANDOM_SHARE = 13, 0.16
# In a space of integers alone, steps come one evaluation further apart for this many failures.
PATIENCE = 66
# The model is fitted to this many of the best points, no two of them nearer than this.
KEPT_POINTS = 120
LEAST_DISTANCE = 0.01
# A step is bred from a few leaders, with this many candidates at each of these distances.
LEADERS, CANDIDATES = 5, 100
RADII = (0.2, 0.1, 0.05, 0.02, 0.005)
# Integers move by whole steps down to this distance; below it, the reals settle.
LEAST_WHOLE_RADIUS = 0.1


class Stepping:
    """Between the solvers' batches, proposes points whose integers differ from the best one's.

    A whole step of an integer often pays only if other variables move with it, so a model of the
    best points so far chooses them all together.
    """

    def __init__(
        self,
        inner: Layer,
        space: Space,
        region: Region,
        rng: np.random.Generator,
        budget: Budget,
        started: bool,
    ) -> None:
        self._inner, self._space, self._region = inner, space, region
        self._rng, self._budget = rng, budget
        self._whole = region.grain > 0
        self._patience = PATIENCE * self._whole.mean()
        self._nearness = np.where(
            self._whole, np.minimum(region.grain / 2, LEAST_DISTANCE), LEAST_DISTANCE
        )
        self._points, self._values = np.empty((0, region.dimension)), np.empty(0)
        self._unsorted: list[tuple[Array, Array]] = []
        self._best_value = math.inf
        self._failures = 0
        self._awaited: Batch | None = None
        self._moment = 2 * region.dimension + 4
        self._random_until = 0 if started else RANDOM_STEPS * int(self._whole.sum())

    def ask(self, limit: int) -> Batch:
        spent = self._budget.spent
        if self._moment <= spent < min(self._random_until, RANDOM_SHARE * self._budget.total):
            self._moment = spent + 1
            return Batch(self._region.sample(self._rng, 1, self._region.start), STEP)
        if self._moment <= spent and self._awaited is None:
            # The second half of the budget is mostly the solvers', to finish the real variables.
            late = 2 * spent > self._budget.total
            self._moment = spent + 1 + late + int(self._failures / self._patience)
            with np.errstate(all="ignore"):
                self._sort_in()
                point = self._step()
            if point is not None:
                self._awaited = Batch(point[None], STEP)
                return self._awaited
            self._failures += 1
        return self._inner.ask(limit)

    def tell(self, batch: Batch, values: Array) -> None:
        if batch is self._awaited:
            self._awaited = None
        if batch.source == STEP:
            improved = values[0] < self._best_value
            self._failures = self._failures // 2 if improved else self._failures + 1
        self._best_value = min(self._best_value, values.min())
        self._unsorted.append((batch.points, values))
        self._inner.tell(batch, values)

    def _sort_in(self) -> None:
        """Keep the best points, but none that has a better one with the same integers nearby."""
        if not self._unsorted:
            return
        points, values = map(np.concatenate, zip(*self._unsorted, strict=True))
        self._unsorted.clear()
        best = values.argsort(kind="stable")[: 2 * KEPT_POINTS]
        points = np.concatenate([self._points, self._space.snap(points[best])])
        values = np.concatenate([self._values, values[best]])
        order = values.argsort(kind="stable")[: np.isfinite(values).sum()]
        points, values = points[order], values[order]
        kept = np.flatnonzero(~np.tril(self._too_near(points, points), -1).any(axis=1))
        self._points, self._values = points[kept[:KEPT_POINTS]], values[kept[:KEPT_POINTS]]

    def _too_near(self, first: Array, second: Array) -> Any:
        return distances(first / self._nearness, second / self._nearness) < 1

    def _step(self) -> Array | None:
        model = fit_process(self._points, self._values) if len(self._values) >= LEADERS else None
        if model is None:
            return None
        best, leaders, rng = self._points[0], self._points[:LEADERS], self._rng
        grain = self._space.grain(best)
        for radius in RADII:
            parents = leaders[rng.integers(len(leaders), size=CANDIDATES)]
            lengths = np.maximum(radius, grain * (radius >= LEAST_WHOLE_RADIUS))
            moving = rng.random(parents.shape) < rng.uniform(1 / len(best), 1, (CANDIDATES, 1))
            points = parents + moving * lengths * rng.standard_normal(parents.shape)
            points = np.concatenate([leaders, self._space.snap(self._region.clip(points))])
            points = points[(points != best)[:, self._whole].any(axis=1)]
            points = points[~self._too_near(points, self._points).any(axis=1)]
            if not len(points):
                return None
            leaders = points[model.promise(points).argsort()[:LEADERS]]
        return np.asarray(leaders[0])
