"""The charts of a run."""

from collections import Counter
from itertools import cycle
from typing import Any

import numpy as np

from probeselect.cli.page.chart import BOTTOM, INSET, LEFT, RIGHT, TOP, Plot
from probeselect.cli.page.scales import Scale, for_values, spanning
from probeselect.cli.page.tables import label, short
from probeselect.journal.looking import Sighting
from probeselect.problem.space.variables import Variable
from probeselect.results.history import violation
from probeselect.solvers.protocol import Array

# The busiest solvers get the colours that colour-blind readers tell apart best. Red means failure.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7b52ab", "#8c6d31", "#9bb800")
WIDE, PANEL, LANE, CHARACTER = 1000, 325, 20, 6  # pixels
# Panels tell apart this many periods of the run.
PERIODS = 3
# More sources than this get no colour or lane of their own.
MOST_SOURCES = 24
# A panel shows the whole range if the points cover this share of it.
COVERED = 0.05


class Drawing:
    """`records` are the indices of the feasible evaluations that were the best in their time."""

    def __init__(self, sighting: Sighting) -> None:
        self._result = result = sighting.result
        self._space, self._history = sighting.space, result.history
        history, self._sign = result.history, sighting.goal.sign
        self._numbers = np.arange(1.0, len(history) + 1)
        self._time = Scale(0, max(len(history), 1) + 0.5, whole=True)
        self._failed = ~np.isfinite(history.fun)
        self._values = np.where(self._failed, np.nan, history.fun)
        allowed = violation(result.outputs) if result.outputs and result.success else 0.0
        self.infeasible = history.violation > allowed
        self._losses = np.where(self.infeasible, np.nan, self._sign * self._values)
        lows = np.fmin.accumulate(np.append(np.inf, self._losses))
        self.records = np.flatnonzero(lows[1:] < lows[:-1])
        self._scale = for_values(self._values, result.fun)
        self.counts = dict(Counter(history.solver.tolist()).most_common(MOST_SOURCES))
        self.colours = dict(zip(self.counts, cycle(COLOURS)))
        self.own = {source: history.solver == source for source in self.counts}

    def progress(self) -> list[Plot]:
        """Charts over the evaluations, which share their horizontal axis."""
        best = "best sample" if self._result.noise else "best"
        chart = self._over_time(f"Values, and the {best} so far", self._values, self._scale, 280)
        chart.steps("best", self._numbers[self.records], self._values[self.records])
        chart.failures(self._numbers[self._failed])
        return [chart, *self._distances(), *self._violations(), self._lanes()]

    def panel(self, index: int, name: str) -> Plot:
        variable, result = self._space.variables[index], self._result
        x = self._history.x[:, index]
        count, here = len(x), self._space.to_row(result.x, "x")[index]
        chart = Plot(name, _scale_of(variable, x, here), self._scale, PANEL, 200)
        if variable.choices:
            x = x + np.random.default_rng(0).uniform(-0.2, 0.2, count)
        y, infeasible = self._values[:count], self.infeasible[:count]
        chart.dots("dot infeasible", x[infeasible], y[infeasible])
        for period, part in enumerate(np.array_split(np.arange(count), PERIODS)):
            part = part[~infeasible[part]]
            chart.dots(f"dot period{period}", x[part], y[part])
        chart.failures(x[self._failed[:count]])
        for kind in ("ring", "core"):
            chart.dots(kind, np.array([here]), np.array([result.fun]), title="the answer")
        return chart

    def residuals(self) -> Plot | None:
        outputs = self._result.outputs
        if outputs is None or outputs.residuals is None:
            return None
        residuals = np.asarray(outputs.residuals)
        indices, reach = np.arange(len(residuals), dtype=float), np.abs(residuals).max()
        across = Scale(-0.5, len(indices) - 0.5, whole=True)
        chart = Plot("Residuals, by index", across, spanning(-reach, reach), WIDE, 220)
        chart.level(0)
        chart.dots("dot period2", indices, residuals)
        return chart

    def _over_time(self, title: str, heights: Array, scale: Scale, height: int) -> Plot:
        chart = Plot(title, self._time, scale, WIDE, height)
        for source, own in self.own.items():
            for kind, shown in (("dot faint", self.infeasible), ("dot", ~self.infeasible)):
                shown = shown & own
                chart.dots(kind, self._numbers[shown], heights[shown], self.colours[source], source)
        return chart

    @np.errstate(all="ignore")
    def _distances(self) -> list[Plot]:
        """Convergence to a value far from zero shows only as a distance to it."""
        if len(self.records) < 3 or self._result.noise:
            return []
        best = self._losses[self.records[-1]]
        gaps = self._losses - best
        first = gaps[self.records[0]]
        if self._scale.log and abs(best) < gaps[self.records[len(self.records) // 2]]:
            return []
        scale = spanning(gaps[self.records[-2]] / 3, first, log=True)
        title = "How far the best so far was from the best of all"
        chart = Plot(title, self._time, scale, WIDE, 170)
        chart.steps("best", self._numbers[self.records], gaps[self.records])
        return [chart]

    def _violations(self) -> list[Plot]:
        if not self.infeasible.any():
            return []
        misses = np.where(self.infeasible, self._history.violation, np.nan)
        scale = spanning(np.nanmin(misses), np.nanmax(misses), log=True)
        chart = Plot("By how much the worst constraint was missed", self._time, scale, WIDE, 170)
        for source, own in self.own.items():
            chart.dots("dot", self._numbers[own], misses[own], self.colours[source], source)
        return [chart]

    def _lanes(self) -> Plot:
        sources = sorted(self.own, key=lambda source: -self.own[source].argmax())
        names = [short(source, LEFT // CHARACTER) for source in sources]
        lanes = Scale(-0.5, len(sources) - 0.5, labels=names)
        height = LANE * len(sources) + TOP + BOTTOM + 2 * INSET
        chart = Plot("Who proposed each evaluation", self._time, lanes, WIDE, height)
        for lane, source in enumerate(sources):
            chart.bars(lane, self._numbers[self.own[source]], self.colours[source], source)
        return chart


def _scale_of(variable: Variable, column: Array, here: Any) -> Scale:
    if variable.choices:
        values = variable.choices.values
        room = max((PANEL - LEFT - RIGHT) // len(values) // CHARACTER, 4)
        return Scale(-0.5, len(values) - 0.5, labels=[short(label(v), room) for v in values])
    whole = Scale(variable.lower, variable.upper, variable.log, variable.integer)
    met = np.append(column, here)
    met = met[~np.isnan(met)]
    if not len(met):
        return spanning(1, 1)
    # A few far steps, as when a variable's size is measured, would squeeze all others together.
    low, high = np.quantile(met, [0.02, 0.98], method="nearest")
    low, high = np.fmin(low, here), np.fmax(high, here)
    if np.ptp(whole.shares(np.array([low, high]))) >= COVERED:
        low, high = variable.lower, variable.upper
    elif low == high:
        low, high = met.min(), met.max()
    return spanning(low, high, variable.log, variable.integer)
