"""A trust region on a model of every output: residuals, constraints or one value."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from probeselect.solvers.numerics.model.chart import Chart
from probeselect.solvers.numerics.model.descent import LUCK, Attempt, Descent
from probeselect.solvers.numerics.model.table import Columns
from probeselect.solvers.numerics.model.warp import Warp
from probeselect.solvers.protocol import Array, Findings, Region, Samples, Signals
from probeselect.solvers.restarting import BREAKDOWN, reach
from probeselect.solvers.streaming import Streaming
from probeselect.solvers.traits import Profile

# A wide first step sees past small ripples. One that takes over starts no narrower than this.
FIRST_RADIUS, LEAST_RADIUS = 0.35, 0.03
# This share of the restarts hop from the best point: about this far, or by a factor of e in
# variables that keep their sign. The rest go anywhere.
HOPS, HOP = 0.35, 0.3
# Earlier evaluations within this many radii of a new start spare it some probes.
REUSED = 2.0
# More points than the findings hold, so that it knows its own among them.
REMEMBERED = 2000
# Above this, a step takes seconds.
LARGEST = 500


class OutputTrustRegion(Streaming):
    """A series of descents: from the best point if another solver found it, or else afresh.

    Under noise, `estimate` is the model's minimum near the best point.
    """

    profile = Profile(largest=LARGEST, setup=1.0, reads_outputs=True)

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self.region, self.rng = region, rng
        self.columns: Columns | None = None
        self.descent: Descent | None = None
        self.pending: dict[int, Attempt] = {}
        self.proposed = 0
        self.visited: deque[bytes] = deque(maxlen=REMEMBERED)
        self.best_point, self.best_row = region.start, np.empty(0)
        self.best_value = self.search_value = self.left = math.inf
        # The evaluations that the next descent may reuse, and those that it may start from.
        self.known: list[tuple[Array, Array]] = []
        self.starts: list[tuple[float, Array, Array]] = []
        self.stalled = False
        self.noise = 0.0
        self.estimate: Array | None = None

    def propose(self, count: int) -> Array:
        if self.stalled:
            self._abandon()
        if self.starts:
            self._descend(*min(self.starts, key=lambda start: start[0]), FIRST_RADIUS)
        attempts = []
        if self.descent:
            try:
                attempts = self.descent.propose(count, list(self.pending.values()))
            except BREAKDOWN:
                self._abandon()
            if not attempts and not self.pending:
                self._abandon()
        if not self.descent:
            attempts = [Attempt(self._start(self.proposed + n)) for n in range(count)]
        self.pending.update(enumerate(attempts, self.proposed))
        self.proposed += len(attempts)
        self.left -= len(attempts)
        return np.reshape([attempt.point for attempt in attempts], (-1, self.region.dimension))

    def receive(self, numbers: Sequence[int], samples: Samples) -> None:
        rows = self._rows(samples)
        for number, point, value, row in zip(
            numbers, samples.points, samples.values.tolist(), rows, strict=True
        ):
            self.visited.append(point.tobytes())
            if value < self.best_value:
                self.best_point, self.best_value, self.best_row = point, value, row
            # A point that is no longer pending belongs to a descent that has been abandoned.
            if (attempt := self.pending.pop(number, None)) is None or self.stalled:
                continue
            self.search_value = min(self.search_value, value)
            if self.descent:
                self.descent.left, self.descent.noise = self.left, self.noise
                try:
                    self.descent.learn(attempt, point, row)
                    self.stalled = self.descent.done
                except BREAKDOWN:
                    self.stalled = True
                if self.descent.blind and self.search_value < self.best_value + LUCK * self.noise:
                    self.estimate = self.descent.goal
            elif value < math.inf and np.isfinite(row).all():
                self.starts.append((value, point, row))
                self.known.append((point[None], row[None]))

    def heed(self, noise: float, best_value: float) -> None:
        self.noise = noise

    def inherit(self, findings: Findings) -> None:
        # A descent that knew of no noise has shrunk its region in vain.
        misled = findings.noise > 0 == self.noise
        self.left, self.noise = findings.left, findings.noise
        samples = findings.samples or Samples.plain(
            findings.best_point[None], np.array([findings.best_value])
        )
        if not (samples.values < np.inf).any():
            return
        rows, best = self._rows(samples), samples.values.argmin()
        self.best_point, self.best_row = samples.points[best], rows[best].copy()
        self.best_value = float(samples.values[best])
        overtaken = misled or self.best_point.tobytes() not in self.visited
        if overtaken or self.stalled:
            self._abandon()
            self.known = [(samples.points, rows)]
        if overtaken and np.isfinite(self.best_row).all():
            self.visited.append(self.best_point.tobytes())
            radius = min(
                max(findings.stride, LEAST_RADIUS, misled * FIRST_RADIUS / 2), FIRST_RADIUS
            )
            self._descend(self.best_value, self.best_point, self.best_row, radius)

    def shape(self) -> Array | None:
        descent = self.descent
        if not (descent and descent.model):
            return None
        flat = np.zeros(self.region.dimension)
        bends, axes = np.linalg.eigh(descent.model.expand(flat, descent.answer.multipliers)[1])
        bends = np.abs(bends) + 1e-8 * np.abs(bends).max()
        return descent.chart.frame @ axes * np.sqrt(bends.min() / bends) if bends.all() else None

    def signals(self) -> Signals:
        if not self.descent:
            return Signals(self.search_value, converged=False)
        lengths, fit = np.linalg.norm(self.descent.chart.frame, axis=0).tolist(), self.descent.fit
        longest, converged = max(lengths), self.descent.converged and not self.descent.merged
        return Signals(self.search_value, longest, longest / min(lengths), fit, converged)

    def _rows(self, samples: Samples) -> Array:
        """The first evaluation that succeeds shows what outputs there are."""
        if self.columns is None and (samples.values < np.inf).any():
            self.columns = Columns(samples.layout, self.region.limits)
        return self.columns.rows(samples) if self.columns else samples.outputs

    def _abandon(self) -> None:
        if self.descent:
            self.known = [(self.descent.modeller.points, self.descent.modeller.rows)]
        self.descent, self.stalled, self.search_value = None, False, math.inf
        self.pending, self.starts = {}, []

    def _start(self, number: int) -> Array:
        region, rng, best = self.region, self.rng, self.best_point
        if not number and not self.visited:
            point = region.start
        elif self.best_value < math.inf and rng.random() < HOPS:
            warp = Warp.of(region)
            warp = warp if warp.bent.any() else warp.toggled()
            sizes = np.where(warp.bent, warp.sizes(best), HOP * reach(best))
            point = warp.points(best, sizes * rng.standard_normal(region.dimension))
        else:
            # On open sides, the best point may have run far off into a dead end.
            around = best if rng.random() < 0.5 else region.start
            point = region.sample(rng, 1, around, region.stretch(rng) if self.visited else 1.0)[0]
        return region.snap(region.clip(point))

    def _descend(self, value: float, point: Array, row: Array, radius: float) -> None:
        assert self.columns is not None
        frame = np.diag(np.maximum(radius * reach(point), self.region.grain_at(point)))
        chart = Chart(self.region, Warp.of(self.region), point, frame)
        rival = row if value <= self.best_value else self.best_row
        self.descent = Descent(chart, row, self.columns, rival, self.rng)
        self.descent.left, self.search_value = self.left, value
        for points, rows in self.known:
            lengths = np.linalg.norm(chart.steps(points), axis=1)
            near = (lengths > 0) & (lengths < REUSED)
            self.descent.add(points[near], rows[near])
        self.known, self.starts = [], []
