"""Steps to other values of the integers, which a converging solver no longer tries."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from probeselect.solvers.numerics.gaussian_process import distances, fit_process
from probeselect.solvers.protocol import Array, Findings, Region, Samples, Signals
from probeselect.solvers.streaming import Streaming
from probeselect.solvers.traits import Profile

# Without a start to trust, the first steps are random: this many for each integer variable, and
# at most this share of the budget. They keep the model from settling on the nearest basin.
RANDOM_STEPS, RANDOM_SHARE = 13, 0.16
# In a space of integers alone, the first search ends after this many failures; a success halves
# their count. Later searches begin with this share of them spent, as the easy gains are gone.
PATIENCE, WEARINESS = 100, 0.8
# A search takes at most this share of the budget left: other solvers must finish the reals.
SHARE = 0.6
# The model is fitted to this many of the best points, no two of them nearer than this.
KEPT_POINTS = 120
LEAST_DISTANCE = 0.01
# A step is bred from a few leaders, with this many candidates at each of these distances.
LEADERS, CANDIDATES = 5, 100
RADII = (0.2, 0.1, 0.05, 0.02, 0.005)
# Integers move by whole steps down to this distance; below it, the reals settle.
LEAST_WHOLE_RADIUS = 0.1


class IntegerSteps(Streaming):
    """Proposes points whose integers differ from the best one's.

    A whole step of an integer often pays only if other variables move with it, so a model of the
    best points so far chooses them all together.
    """

    profile = Profile(needs=frozenset({"integer"}))

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self.region, self._rng = region, rng
        self._whole = region.grain > 0
        self._patience = PATIENCE * self._whole.mean()
        self._nearness = np.where(
            self._whole, np.minimum(region.grain / 2, LEAST_DISTANCE), LEAST_DISTANCE
        )
        self._points, self._values = np.empty((0, region.dimension)), np.empty(0)
        self._out: dict[int, Array] = {}
        self._proposed = 0
        self._failures = 0.0
        self._random_until: float = 0 if region.guessed else RANDOM_STEPS * int(self._whole.sum())
        self._last = math.inf

    @property
    def stalled(self) -> bool:
        return bool(self._failures > self._patience or self._proposed >= self._last)

    def propose(self, count: int) -> Array:
        points = []
        for _ in range(count):
            point = None if self._proposed < self._random_until else self._step()
            if point is None:
                point = self.region.sample(self._rng, 1, self.region.start)[0]
            points.append(point)
            self._out[self._proposed] = self.region.snap(point)
            self._proposed += 1
        return np.array(points)

    def receive(self, numbers: Sequence[int], samples: Samples) -> None:
        for number, value in zip(numbers, samples.values, strict=True):
            del self._out[number]
            if number >= self._random_until:
                improved = value < self._values.min(initial=math.inf)
                self._failures = self._failures // 2 if improved else self._failures + 1
        self._sort_in(samples.points, samples.values)

    def inherit(self, findings: Findings) -> None:
        if self.stalled or not self._proposed:
            self._failures = WEARINESS * self._patience * bool(self._proposed)
            self._last = self._proposed + max(SHARE * findings.left, 1)
        if not self._proposed:
            self._random_until = min(self._random_until, RANDOM_SHARE * findings.left)
        self._sort_in(findings.points, findings.values)

    def shape(self) -> None:
        return None

    def signals(self) -> Signals:
        return Signals(float(self._values.min(initial=math.inf)), converged=False)

    def _sort_in(self, points: Array, values: Array) -> None:
        """Keep the best points, but none that has a better one with the same integers nearby."""
        best = values.argsort(kind="stable")[: 2 * KEPT_POINTS]
        points = np.concatenate([self._points, self.region.snap(points[best])])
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
        grain, taken = self.region.grain_at(best), np.vstack([self._points, *self._out.values()])
        for radius in RADII:
            parents = leaders[rng.integers(len(leaders), size=CANDIDATES)]
            lengths = np.maximum(radius, grain * (radius >= LEAST_WHOLE_RADIUS))
            moving = rng.random(parents.shape) < rng.uniform(1 / len(best), 1, (CANDIDATES, 1))
            points = parents + moving * lengths * rng.standard_normal(parents.shape)
            points = np.concatenate([leaders, self.region.snap(self.region.clip(points))])
            points = points[(points != best)[:, self._whole].any(axis=1)]
            points = points[~self._too_near(points, taken).any(axis=1)]
            if not len(points):
                return None
            leaders = points[model.promise(points).argsort()[:LEADERS]]
        return np.asarray(leaders[0])
