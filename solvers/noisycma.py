"""CMA-ES for noisy objectives, which averages once noise hides its progress."""

import math
import statistics
from collections import deque
from dataclasses import replace

import numpy as np

from probeselect.solvers.cmaes import CMAES
from probeselect.solvers.numerics.averaging import Averaging, better_centre, noise_window, spread
from probeselect.solvers.protocol import Array, Findings, Region, Signals
from probeselect.solvers.traits import Profile

# A descent has reached the noise when its values spread less than this many deviations of it.
FLOOR = 1.7
# A twin lies this share of the way to another sample: near enough for only noise to tell the two
# apart, and yet a new point.
TWIN_OFFSET = 1e-6
# The noise may change with the value, so only the latest twins measure it.
KEPT_TWINS = 7
# A cloud whose values lie this many deviations below the descent's end was not at a minimum.
ESCAPE = 4
# Another descent begins only if this many times the last one's evaluations are left.
ROOM_FOR_DESCENT = 4


class NoisyCMAES:
    """CMA-ES descends until noise hides its progress, and then `Averaging` takes as long again.

    While the budget lasts, they take turns: each further descent looks for a better basin with
    twice the population.
    """

    profile = Profile(needs=frozenset({"noisy"}))

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self._region, self._rng = region, rng
        self._window = noise_window(region.dimension)
        self._points: deque[Array] = deque(maxlen=self._window)
        self._values: deque[float] = deque(maxlen=self._window)
        self._gaps: deque[float] = deque(maxlen=KEPT_TWINS)
        self._findings: Findings | None = None
        self._descent: CMAES | None = None
        self._averaging: Averaging | None = None
        self._leader, self._level = region.start, math.inf
        self._descents = self._length = self._averaged = self._unchecked = 0
        self._left = math.inf
        self._asked = np.empty((0, region.dimension))
        self._twinned = False

    @property
    def stalled(self) -> bool:
        """Whether a descent and its averaging are over, with room for another."""
        room = self._length < self._left / ROOM_FOR_DESCENT
        return not self._descent and self._averaged >= self._length and room

    @property
    def estimate(self) -> Array:
        """Its best guess of the minimum, which need not have been evaluated."""
        if self._descent and self._values and self._recent_level() < self._level - self._noise:
            return self._centre()
        return self._averaging.estimate if self._averaging else self._leader

    def inherit(self, findings: Findings) -> None:
        self._left = findings.left
        if not self._descents:
            self._findings, self._leader = findings, findings.best_point
            self._points.extend(findings.points[-self._window :])
            self._values.extend(findings.values[-self._window :].tolist())

    def shape(self) -> None:
        """None: that of a cloud in the noise would mislead other solvers."""

    def signals(self) -> Signals:
        return Signals(min(self._values, default=math.inf))

    @property
    def _noise(self) -> float:
        # The median gap between two normal samples is 0.954 deviations.
        return statistics.median_low(self._gaps) / 0.954 if self._gaps else 0.0

    def ask(self) -> Array:
        if self.stalled or not self._descents:
            self._descent = self._new_descent()
        if self._descent:
            self._asked = self._descent.ask()
            self._twinned = self._unchecked + len(self._asked) >= self._window
        elif self._averaging:
            self._asked = self._averaging.ask(self._region.fill(self._window) - 1)
            self._twinned = True
        if not self._twinned:
            return self._asked
        other = self._points[-1] if self._points else self._asked[-1]
        twin = self._asked[0] + TWIN_OFFSET * (other - self._asked[0])
        return np.vstack([self._asked, self._region.clip(twin)])

    def tell(self, values: Array) -> None:
        self._left -= len(values)
        if self._twinned:
            gap, values = abs(values[-1] - values[0]), values[:-1]
            self._gaps.extend([float(gap)] if gap < math.inf else [])
        self._points.extend(self._asked)
        self._values.extend(values.tolist())
        if self._descent:
            self._descend(self._descent, values)
        elif self._averaging:
            self._averaging.tell(values, self._noise)
            self._averaged += len(values)
            if np.median(values) < self._level - ESCAPE * self._noise < self._level:
                self._follow_slope(values)

    def _follow_slope(self, values: Array) -> None:
        """The first descent began on too small a scale, and the grown cloud has found a slope."""
        centre, level = self._centre(), float(np.median(values))
        self._findings = Findings(centre, level, None, self._asked, values, self._asked[:0])
        self._leader, self._level, self._averaging, self._descents = centre, math.inf, None, 0

    def _new_descent(self) -> CMAES:
        # Two more than CMA-ES usually has, against the noise.
        usual = 6 + int(3 * math.log(self._region.dimension))
        population = self._region.fill(usual * 2**self._descents)
        # Mirrored samples would shrink the step where noise decides the ranks.
        solver = CMAES(self._region, self._rng, population=population, textbook=True)
        if self._descents:
            self._points.clear()
            self._values.clear()
        elif self._findings and self._findings.best_value < math.inf:
            # A shape from differences of noisy values is worthless.
            solver.inherit(replace(self._findings, shape=None))
        self._descents += 1
        self._length = self._averaged = self._unchecked = 0
        return solver

    def _descend(self, descent: CMAES, values: Array) -> None:
        descent.tell(values)
        self._length += len(values)
        self._unchecked = 0 if self._twinned else self._unchecked + len(values)
        measured = self._twinned and len(self._gaps) > 2
        drowned = measured and spread(np.array(self._values)) < FLOOR * self._noise
        if not (drowned or descent.stalled):
            return
        if self._recent_level() < self._level - self._noise:
            self._leader, self._level = self._centre(), self._recent_level()
            shape = descent.shape()
            shape = np.std(self._points, axis=0) if shape is None else shape
            self._averaging = Averaging(self._region, self._rng, self._leader, shape)
        self._descent = None if self._averaging else self._descent

    def _recent_level(self) -> float:
        return statistics.median_low(self._values)

    def _centre(self) -> Array:
        return better_centre(self._region, np.array(self._points), np.array(self._values))
