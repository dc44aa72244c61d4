"""The pool of findings that solvers inherit from each other."""

import math
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from probeselect.problem.goal import KEPT_BYTES
from probeselect.run.measuring.overview import Ends, Overview
from probeselect.solvers import Findings, Region
from probeselect.solvers.numerics.averaging import better_centre, noise_window
from probeselect.solvers.protocol import Array, Samples

# More recent points than any surrogate is fitted to, and few enough to copy at every turn.
KEPT_POINTS = 1000
# The median of this many values has less than half the noise of one.
NEIGHBOURS = 9
# Restarts keep away from these, at a cost that grows with their number.
KEPT_BASINS = 50
# Few points may miss a direction, so each gets this share of their spread.
SHAPE_FLOOR = 0.01


class _Part(NamedTuple):
    """Proposals with their losses, and their `samples` where those say more."""

    points: Array
    values: Array
    samples: Samples | None


class Pool:
    def __init__(self, region: Region) -> None:
        self.best_point, self.best_value = region.start, math.inf
        self.shape: Array | None = None
        self.basins: deque[Array] = deque(maxlen=KEPT_BASINS)
        self._region = region
        self._parts: deque[_Part] = deque()
        self._best_sample: Samples | None = None
        self._count = 0
        # Joining a thousand small arrays at every turn would be slow, so only new ones are added.
        self._joined = np.empty((0, region.dimension)), np.empty(0)
        self._unjoined = 0
        self._warm_shape: Array | None = None
        self._ends = Ends()

    def add(self, points: Array, values: Array, samples: Samples | None) -> None:
        winner = values.argmin()
        if values[winner] < self.best_value:
            self.best_point, self.best_value = points[winner], float(values[winner])
            self._best_sample = samples and _rows(samples, [int(winner)])
        self._parts.append(_Part(points, values, samples))
        self._ends.add(points, values)
        self._count += len(values)
        self._unjoined += 1
        room = min(KEPT_POINTS, KEPT_BYTES // samples.outputs[0].nbytes) if samples else KEPT_POINTS
        while self._count - len(self._parts[0].values) >= room:
            self._count -= len(self._parts.popleft().values)

    def rescore(self, losses: Callable[[Array], Array]) -> None:
        """Work out the losses anew from the outputs. Where searches ended no longer holds."""
        samples = self.samples()
        self._parts.clear()
        self.basins.clear()
        self._count, self.best_value, self._ends = 0, math.inf, Ends()
        if samples:
            values = losses(samples.outputs)
            self.add(samples.points, values, samples._replace(values=values))

    def estimate_shape(self) -> None:
        """Take the shape from the spread of the best points, for a warm start."""
        (points, values), d = self._recent(), len(self.best_point)
        count = 2 * d + 2
        if len(values) < 2 * count:
            return
        offsets = (points[values.argsort()[:count]] - self.best_point) / count**0.5
        if offsets.any():
            floor = SHAPE_FLOOR * np.abs(offsets).max() * np.eye(d)
            self.shape = self._warm_shape = np.linalg.qr(np.vstack([offsets, floor])).R.T

    def centre(self) -> Array:
        """The middle of the better recent points, which noise moves less than the best one."""
        window = noise_window(len(self.best_point))
        points, values = (recent[-window:] for recent in self._recent())
        return better_centre(self._region, points, values) if len(values) else self.best_point

    def overview(self) -> Overview:
        return self._ends.overview(self._region, self.best_point, self.best_value)

    def level_at(self, point: Array) -> float:
        """The median loss at the recent points nearest to this one."""
        points, values = self._recent()
        nearest = np.linalg.norm(points - point, axis=1).argsort(kind="stable")[:NEIGHBOURS]
        return float(np.sort(values[nearest])[len(nearest) // 2]) if len(values) else math.inf

    def samples(self) -> Samples | None:
        """The latest evaluations, and the best one, if they have more to tell than their losses."""
        if self._best_sample is None:
            return None
        layout = self._best_sample.layout
        # Failures from before the first success have no outputs.
        parts = [p.samples for p in self._parts if p.samples and p.samples.layout == layout]
        if not any((part.values <= self.best_value).any() for part in parts):
            parts.insert(0, self._best_sample)
        points, values, outputs = (np.concatenate([part[i] for part in parts]) for i in range(3))
        return Samples(points, values, outputs, layout)

    def findings(self, noise: float, left: int) -> Findings:
        points, values = self._recent()
        basins = np.reshape(self.basins, (-1, len(self.best_point)))
        warm = self.shape is not None and self.shape is self._warm_shape
        best = self.best_point, self.best_value
        samples = self.samples() or self._plain_samples(points, values)
        return Findings(*best, self.shape, points, values, basins, warm, samples, noise, left)

    def _plain_samples(self, points: Array, values: Array) -> Samples:
        if self.best_value < values.min(initial=math.inf):
            points, values = (
                np.vstack([self.best_point, points]),
                np.append(self.best_value, values),
            )
        return Samples.plain(self._region.snap(points), values)

    def _recent(self) -> tuple[Array, Array]:
        new = list(islice(reversed(self._parts), self._unjoined))[::-1]
        points = np.concatenate([self._joined[0], *(part.points for part in new)])
        values = np.concatenate([self._joined[1], *(part.values for part in new)])
        first = len(values) - self._count
        self._joined, self._unjoined = (points[first:], values[first:]), 0
        return self._joined[0].copy(), self._joined[1].copy()


def _rows(samples: Samples, rows: list[int]) -> Samples:
    points, values, outputs, layout = samples
    return Samples(points[rows], values[rows], outputs[rows], layout)
