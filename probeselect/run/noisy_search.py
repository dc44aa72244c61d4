"""The solver that takes over once the objective is known to be noisy."""

import math
import statistics
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from probeselect.run.averaging import Averaging, spread
from probeselect.run.conductor import Budget
from probeselect.run.prelude import Prelude
from probeselect.solvers import SOLVERS, Findings, Region
from probeselect.solvers.protocol import Array

# It compares whole generations, and never two nearby points.
DESCENT_SOLVER = "cma"
# A descent has reached the noise when its values spread less than this many deviations of it.
FLOOR = 1.7
# A twin lies this share of the way to another sample: near enough for only noise to tell the two
# apart, and yet a new point.
TWIN_OFFSET = 1e-6
# The noise may change with the value, so only the latest twins measure it.
KEPT_TWINS = 7
# Another descent begins only if this many times the last one's evaluations are left.
ROOM_FOR_DESCENT = 4


class NoisySearch:
    """CMA-ES descends until noise hides its progress, and then `Averaging` takes as long again.

    While the budget lasts, they take turns: each further descent looks for a better basin with
    twice the population. If the first `deviation` seen is slight, a `Prelude` comes before them.
    """

    def __init__(
        self,
        region: Region,
        rng: np.random.Generator,
        findings: Findings,
        budget: Budget,
        deviation: float,
    ) -> None:
        self._region, self._rng, self._budget = region, rng, budget
        self._window = 20 + 4 * region.dimension
        self._points: deque[Array] = deque(findings.points[-self._window :], self._window)
        self._values: deque[float] = deque(findings.values[-self._window :], self._window)
        self._gaps: deque[float] = deque(maxlen=KEPT_TWINS)
        self._findings = findings
        self._averaging: Averaging | None = None
        self._leader, self._level = findings.best_point, math.inf
        self._descents = self._length = self._averaged = self._unchecked = 0
        self._asked = np.empty((0, region.dimension))
        self._twinned = False
        slight = Prelude.pays(region, findings, deviation)
        self._prelude = Prelude(region, rng, findings, deviation) if slight else None
        self._descent: Any = None if slight else self._new_descent()

    @property
    def estimate(self) -> Array:
        """Its best guess of the minimum, which need not have been evaluated."""
        if self._descent and self._values and self._recent_level() < self._level - self._noise:
            return self._centre()
        return self._averaging.estimate if self._averaging else self._leader

    @property
    def _noise(self) -> float:
        # The median gap between two normal samples is 0.954 deviations.
        return statistics.median_low(self._gaps) / 0.954 if self._gaps else 0.0

    def ask(self) -> Array:
        if self._prelude:
            return self._prelude.ask()
        room = self._length < self._budget.left / ROOM_FOR_DESCENT
        if not self._descent and self._averaged >= self._length and room:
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
        if self._prelude:
            self._follow(self._prelude, values)
            return
        if self._twinned:
            gap, values = abs(values[-1] - values[0]), values[:-1]
            self._gaps.extend([float(gap)] if gap < math.inf else [])
        self._points.extend(self._asked)
        self._values.extend(values.tolist())
        if self._descent:
            self._descend(values)
        elif self._averaging:
            self._averaging.tell(values, self._noise)
            self._averaged += len(values)

    def _follow(self, prelude: Prelude, values: Array) -> None:
        prelude.tell(values)
        self._findings = prelude.findings
        self._leader = self._findings.best_point
        if prelude.done:
            self._prelude, self._descent = None, self._new_descent()

    def _new_descent(self) -> Any:
        # Two more than CMA-ES usually has, against the noise.
        usual = 6 + int(3 * math.log(self._region.dimension))
        population = self._region.fill(usual * 2**self._descents)
        solver: Any = SOLVERS[DESCENT_SOLVER](self._region, self._rng, population=population)
        if self._descents:
            self._points.clear()
            self._values.clear()
        elif self._findings.best_value < math.inf:
            # A shape from differences of noisy values is worthless.
            solver.inherit(replace(self._findings, shape=None))
        self._descents += 1
        self._length = self._averaged = self._unchecked = 0
        return solver

    def _descend(self, values: Array) -> None:
        self._descent.tell(values)
        self._length += len(values)
        self._unchecked = 0 if self._twinned else self._unchecked + len(values)
        measured = self._twinned and len(self._gaps) > 2
        drowned = measured and spread(np.array(self._values)) < FLOOR * self._noise
        if not (drowned or self._descent.stalled):
            return
        if self._recent_level() < self._level - self._noise:
            self._leader, self._level = self._centre(), self._recent_level()
            shape = self._descent.shape()
            shape = np.std(self._points, axis=0) if shape is None else shape
            self._averaging = Averaging(self._region, self._rng, self._leader, shape)
        self._descent = None if self._averaging else self._descent

    def _recent_level(self) -> float:
        return statistics.median_low(self._values)

    def _centre(self) -> Array:
        """The mean of the better quarter of the latest points."""
        best = np.argsort(self._values, kind="stable")[: 1 + len(self._values) // 4]
        return self._region.clip(np.array(self._points)[best].mean(axis=0))
