"""Integer variables: a point that has been evaluated is not evaluated again."""

import hashlib
import math
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np

from probeselect.problem.projection import Projector
from probeselect.problem.space import Space
from probeselect.run.lane import Batch
from probeselect.run.layers import Exhausted, Layer
from probeselect.solvers.protocol import Array, Region

NEIGHBOUR = "neighbour"
# About 100 MB. Beyond it, the oldest points are forgotten.
REMEMBERED_POINTS = 500_000
# Known points that solvers may propose in a row: enough for one to notice that it has stalled.
MOST_REPEATS = 256
# A neighbour's distance starts at one step and grows by this factor with each miss.
WIDENING = 1.2
FIRST_RADIUS = 0.01
# Misses after which a space that is small enough to list is gone through in order.
MISSES_BEFORE_LISTING = 30
MOST_MISSES = 500


@dataclass(eq=False)
class _Job:
    """A solver's batch, whose `missing` values are still being evaluated."""

    batch: Batch
    values: Array
    missing: int = 0


class Integers:
    """Answers known points from memory, and finds a new one when solvers only repeat themselves."""

    def __init__(
        self,
        inner: Layer,
        space: Space,
        region: Region,
        rng: np.random.Generator,
        projector: Projector | None,
    ) -> None:
        self._inner, self._space, self._region = inner, space, region
        self._rng, self._projector = rng, projector
        self._known: OrderedDict[bytes, float] = OrderedDict()
        self._awaited: dict[bytes, list[tuple[_Job, int]]] = {}
        self._best_point, self._best_value = region.start, math.inf
        self._patience = MOST_REPEATS
        self._listed = 0
        self._sizes = [v.upper - v.lower + 1 for v in space.variables]
        countable = space.integer[space.free].all()
        self._listable = countable and math.prod(self._sizes) <= 2 * REMEMBERED_POINTS

    def ask(self, limit: int) -> Batch:
        repeats = 0
        while repeats < self._patience:
            batch = self._inner.ask(limit)
            job, new = self._sort_out(batch)
            if new:
                self._patience = min(2 * self._patience, MOST_REPEATS)
                return Batch(batch.points[new], batch.source)
            if job.missing:
                break
            self._inner.tell(batch, job.values)
            repeats += len(batch.points)
        self._patience = max(1, self._patience // 2)
        batch = Batch(self._new_point()[None], NEIGHBOUR)
        self._sort_out(batch)
        return batch

    def tell(self, batch: Batch, values: Array) -> None:
        winner = values.argmin()
        if values[winner] < self._best_value:
            self._best_point, self._best_value = batch.points[winner], values[winner]
        keys = self._keys(batch.points)
        unasked = [index for index, key in enumerate(keys) if key not in self._awaited]
        if unasked:
            self._inner.tell(Batch(batch.points[unasked], batch.source), values[unasked])
        for key, value in zip(keys, values.tolist(), strict=True):
            self._known[key] = value
            for job, index in self._awaited.pop(key, ()):
                job.values[index] = value
                job.missing -= 1
                if not job.missing:
                    self._inner.tell(job.batch, job.values)
        while len(self._known) > REMEMBERED_POINTS:
            self._known.popitem(last=False)

    def _sort_out(self, batch: Batch) -> tuple[_Job, list[int]]:
        """Fill in the known values, and return which points are new."""
        job, new = _Job(batch, np.empty(len(batch.points))), []
        for index, key in enumerate(self._keys(batch.points)):
            if key in self._known:
                job.values[index] = self._known[key]
                continue
            if key not in self._awaited:
                new.append(index)
            self._awaited.setdefault(key, []).append((job, index))
            job.missing += 1
        return job, new

    def _keys(self, points: Array) -> list[bytes]:
        rows = self._space.to_rows(points)
        return [hashlib.blake2b(row.tobytes(), digest_size=16).digest() for row in rows]

    def _is_new(self, point: Array) -> bool:
        key = self._keys(point[None])[0]
        return key not in self._known and key not in self._awaited

    def _new_point(self) -> Array:
        for misses in range(MISSES_BEFORE_LISTING if self._listable else MOST_MISSES):
            point: Array | None = self._near_best(FIRST_RADIUS * WIDENING**misses)
            if self._projector and point is not None:
                point = self._projector.project(point)
            if point is not None and self._is_new(point):
                return point
        feasible = "feasible " if self._projector else ""
        if not self._listable:
            raise Exhausted(f"Found no further {feasible}point to evaluate.")
        sizes = [int(size) for size in self._sizes]
        while self._listed < math.prod(sizes):
            row = self._space.lower + _digits(self._listed, sizes)
            listed: Array = self._space.to_coordinates(row[None])[0]
            self._listed += 1
            if self._is_new(listed) and (not self._projector or self._projector.allows(listed)):
                return listed
        raise Exhausted(f"Evaluated every {feasible}point of the space.")

    def _near_best(self, radius: float) -> Array:
        """The best point with a few variables moved, each integer by at least one step."""
        rng, point = self._rng, self._best_point.copy()
        if radius > 1:
            return np.asarray(self._region.sample(rng, 1, point)[0])
        moved = rng.permutation(len(point))[: rng.geometric(0.5)]
        steps = radius * rng.standard_normal(len(moved))
        point = self._space.snap(point)
        point[moved] += np.copysign(np.maximum(abs(steps), self._space.grain(point)[moved]), steps)
        return self._region.clip(point)


def _digits(number: int, sizes: list[int]) -> list[int]:
    digits = []
    for size in sizes:
        number, digit = divmod(number, size)
        digits.append(digit)
    return digits
