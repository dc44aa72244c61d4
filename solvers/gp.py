"""Bayesian optimisation, for tens to hundreds of evaluations in any kind of space."""

import math
from collections.abc import Sequence

import numpy as np

from probeselect.solvers.numerics.gp.acquisition import Outlook
from probeselect.solvers.numerics.gp.breeding import combinatorial, most_promising
from probeselect.solvers.numerics.gp.memory import BEST_POINTS, Memory
from probeselect.solvers.numerics.gp.warping import Fitter
from probeselect.solvers.protocol import HORIZON, Array, Findings, Region, Samples, Signals
from probeselect.solvers.streaming import Streaming, values_at_places

# A search opens with a design of two more points than variables. Without a guess it takes this
# share of the budget, up to so many a variable: that keeps it from settling on the nearest basin.
DESIGN_SHARE, DESIGN_POINTS = 0.1, 8
# The first design stays about as near to a guess as other solvers' first steps do.
GUESS_REACH = 0.3
# The model heeds only so many of the points that are out, which bounds the cost of a step.
MOST_PENDING = 32
# Of others' points this near to each other, such as finite differences, it takes the best.
THINNING = 0.01
# Others' points count towards the design if they lie about this far apart.
DESIGN_SPACING = 0.4
# A search ends after this many failures a variable, or in all. A success halves their count.
PATIENCE, MOST_FAILURES = 6, 75
# Where the model offers nothing, as on a plateau or in a space that is used up, so many points are
# drawn before it is asked again.
BLIND_POINTS = 5
# A success gains at least this share of the search's lag behind the best known value.
CATCHING_UP = 0.1
# The close model is there to descend, so its standard errors count for this share. The wide one
# explores to the very end: in short runs, a better category is worth more than another digit.
CLOSE_BOLDNESS = 0.3


class GaussianSearch(Streaming):
    """Proposes the point where a Gaussian process expects the most gain.

    On reals it also has a close model, of the points around the best one, and changes between the
    two models at each failure.

    Once stalled, it takes up any clearly better point that another solver has found. Otherwise it
    begins anew, by turns from nothing, to leave a basin or a poor category, and from the best
    points, for a closer look. A gain is clear if it is above `precision` times the present search's
    whole descent, and in a space with integers also above `integer_precision` times that.
    """

    _failures: int
    _design_size: int
    _settled: bool
    _close: bool
    _changed_at: int

    def __init__(
        self,
        region: Region,
        rng: np.random.Generator,
        *,
        precision: float = 1e-12,
        integer_precision: float = 0.0,
    ) -> None:
        self.region, self._rng = region, rng
        self._precision = max(precision, integer_precision if region.grain.any() else 0.0)
        self.estimate: Array | None = None
        self._noise = 0.0
        self._out: dict[int, Array] = {}
        self._proposed = self._blind_until = self._restarts = 0
        self._record = self._left = math.inf
        self._begin()

    @property
    def stalled(self) -> bool:
        return self._failures >= min(PATIENCE * self.region.dimension, MOST_FAILURES)

    def propose(self, count: int) -> Array:
        points = []
        for _ in range(count):
            if self.stalled:
                self._begin()
            points.append(self.region.clip(self._next_point().clip(-HORIZON, HORIZON)))
            self._out[self._proposed] = self.region.snap(points[-1])
            self._proposed += 1
            self._left -= 1
        return np.array(points)

    def relocate(self, number: int, point: Array) -> None:
        self._out[number] = point

    def receive(self, numbers: Sequence[int], samples: Samples) -> None:
        plain = values_at_places(self.region, samples)
        for index, number in enumerate(numbers):
            point, value = self._out.pop(number), samples.values[index]
            designed = number < self._first + self._design_size
            if designed and combinatorial(self.region):
                point, value = samples.points[index], plain[index]
            if not designed:
                success = self._succeeds(value)
                self._failures = self._failures // 2 if success else self._failures + 1
                self._settled &= not success
                if not success and number >= self._changed_at:
                    self._close, self._changed_at = not self._close, self._proposed
            if number >= self._first or value < self._record:
                self._add(point[None], np.array([value]))
            # A repair gives two facts: this penalised value, and the plain one where it led.
            if plain[index] < value:
                self._add(samples.points[[index]], plain[[index]])

    def heed(self, noise: float, best_value: float) -> None:
        self._noise = noise
        for fitter in self._fitters:
            fitter.noise = noise

    def inherit(self, findings: Findings) -> None:
        overtaken = findings.best_value < self._record - self._precision * self._descent
        self._record, self._left = min(self._record, findings.best_value), findings.left
        ended = self.stalled and not overtaken
        if ended or not (self._proposed or len(self._memory.values)):
            self._begin()
        self._restarts += ended
        self.heed(findings.noise, findings.best_value)
        if overtaken or (ended and self._restarts % 2 == 0):
            self._failures = 0
            self._adopt(findings)

    def shape(self) -> None:
        return None

    def signals(self) -> Signals:
        return Signals(self._memory.best_value, converged=False)

    @property
    def _descent(self) -> float:
        return 0.0 if self._typical is None else self._typical - self._memory.best_value

    def _begin(self) -> None:
        d, first = self.region.dimension, not self._proposed
        self._memory = Memory(self.region)
        self._design = np.empty((0, d))
        self._fitters = Fitter(d, self._noise), Fitter(d, self._noise)
        self._close = self._settled = False
        self._outlook: Outlook | None = None
        self._typical: float | None = None
        self._first = self._changed_at = self._proposed
        self._failures = 0
        wide = first and not self.region.guessed and self._left < math.inf
        size = max(d + 2, min(DESIGN_SHARE * self._left, DESIGN_POINTS * d) if wide else 0)
        self._design_size = int(min(size, BEST_POINTS))

    def _succeeds(self, value: float) -> bool:
        best = self._memory.best_value
        least = max(self._precision * self._descent, CATCHING_UP * (best - self._record))
        return bool(value < best and (best == math.inf or best - value > least))

    def _adopt(self, findings: Findings) -> None:
        order = findings.values.argsort(kind="stable")
        points = self.region.snap(np.vstack([findings.best_point, findings.points[order]]))
        values = np.append(findings.best_value, findings.values[order])
        grain = self.region.grain
        cell = np.where(grain > 0, np.minimum(grain / 2, THINNING), THINNING)
        cells = np.rint(np.vstack([points[:1], self._memory.points, points[1:]]) / cell) + 0.0
        firsts = np.sort(np.unique(cells, axis=0, return_index=True)[1]) - len(self._memory.points)
        kept = np.append(0, firsts[firsts > 0])[:BEST_POINTS][::-1]
        self._add(points[kept], values[kept])
        # A descent's points lie along one path, and do not stand in for a design.
        apart = len(np.unique(np.rint(points[kept] / DESIGN_SPACING) + 0.0, axis=0))
        self._design_size = max(0, self._design_size - apart)
        self._settled = findings.settled

    def _add(self, points: Array, values: Array) -> None:
        self._memory.add(points, values)
        self._record, self._outlook = min(self._record, self._memory.best_value), None

    def _next_point(self) -> Array:
        finite = self._memory.values[self._memory.values < math.inf]
        blind = self._proposed < max(self._first + self._design_size, self._blind_until)
        if blind or len(finite) < 3:
            return self._design_point()
        if self._typical is None:
            self._typical = float(np.quantile(finite, 0.25, method="higher"))
        close = self._close and not self._settled and self._memory.has_close_view
        point = self._modelled_point(close)
        if point is None and close:
            self._close, self._outlook = False, None
            point = self._modelled_point(False)
        if point is None:
            self._blind_until = self._proposed + BLIND_POINTS
        return self._design_point() if point is None else point

    def _modelled_point(self, close: bool) -> Array | None:
        try:
            if self._outlook is None:
                self._known, values = self._memory.view(close)
                self._outlook = Outlook(self.region, self._known, values, self._fitters[close])
                self._awaited = self._first
                if values[0] <= self._record or self.estimate is None:
                    self.estimate = self._known[self._outlook.leader]
            pending = [point for number, point in self._out.items() if number >= self._awaited]
            if pending:
                self._outlook.await_values(np.array(pending[-MOST_PENDING:]))
            self._awaited = self._proposed
            boldness = CLOSE_BOLDNESS if close else 1.0
            return most_promising(
                self.region, self._outlook, self._known, boldness, close, self._rng
            )
        except np.linalg.LinAlgError:
            self._outlook = None
            return None

    def _design_point(self) -> Array:
        """From a Latin hypercube."""
        region, rng = self.region, self._rng
        if not self._proposed and not len(self._memory.values):
            return region.start
        if not len(self._design):
            lower, upper = self._design_window()
            count = max(self._design_size - 1, 2)
            slots = rng.permuted(np.tile(np.arange(count), (region.dimension, 1)), axis=1).T
            self._design = lower + (upper - lower) * (slots + rng.random(slots.shape)) / count
        point, self._design = self._design[0], self._design[1:]
        return np.asarray(point)

    def _design_window(self) -> tuple[Array, Array]:
        region = self.region
        if self._proposed >= self._design_size or not region.guessed:
            return region.window(region.start, region.stretch(self._rng) if self._first else 1.0)
        reach = np.maximum(GUESS_REACH, region.grain)
        reach = reach if region.unordered is None else np.where(region.unordered, np.inf, reach)
        return region.clip(region.start - reach), region.clip(region.start + reach)
