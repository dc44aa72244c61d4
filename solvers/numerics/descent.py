"""One descent of the trust region that models every output."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from probeselect.solvers.numerics.chart import Chart
from probeselect.solvers.numerics.kriging import Kriging
from probeselect.solvers.numerics.modeller import Modeller
from probeselect.solvers.numerics.outputs import OutputModel
from probeselect.solvers.numerics.probing import most_telling, probe_steps
from probeselect.solvers.numerics.subproblem import Aim, Answer, best_whole_step
from probeselect.solvers.numerics.table import Columns, Merit
from probeselect.solvers.numerics.walls import Failures, Walls
from probeselect.solvers.protocol import HORIZON, Array
from probeselect.solvers.restarting import reach

# A step that gains this share of what was expected widens the region. Below POOR it has failed,
# and below AWFUL no doubt about the slopes can excuse it.
GOOD, POOR, AWFUL = 0.7, 0.1, -10.0
# The radius follows the step's length by these factors, but falls by no more than EASE after a
# success or an excused failure, and PLUNGE otherwise.
GROW, SHRINK, EASE, PLUNGE = 2.0, 0.6, 0.75, 0.4
# Slopes are in doubt, or unknown, when their error is this many times the curvature.
DOUBT, IGNORANCE = 0.7, 30.0
# A failed step mends the model where it matters, so a probe waits for this many in a row.
MISSES = 5
# The length of a probe in radii: short enough to give a slope, and long enough for rough values.
PROBE = 0.3
# Further workers probe around the step, not the centre, while steps gain this share of their due.
AHEAD = 0.3
# A gain below this share of the value, or a step below this length, is mostly rounding.
TOLERANCE, SHORTEST = 1e-9, 1e-12
# A descent is doomed if it gains this share of its distance from the best in TRAIL evaluations a
# variable, and a few more.
DOOM, TRAIL, TRAIL_EXTRA = 0.02, 2.0, 6
# Noise with this many times the variance of the curvature leaves nothing to learn in the region.
DROWNED = 1e3
# A price of violation that is no longer needed falls by this factor a step.
FORGET = 0.6
# Getting back inside the constraints may take this many steps. A run can end at any time, so that
# is done after CASH evaluations a variable and at each doubling, as well as at the end.
RESTORATIONS, CASH = 3, 6
# Steps aim this many standard errors inside the constraints, and those last steps more.
CAUTION, LAST_CAUTION = 1.0, 2.0
# An equality that is missed by this distance holds for any user.
CLOSE_ENOUGH = 1e-8
# The run keeps back about this much of the budget, to confirm its answer.
SPARE = 1


@dataclass(frozen=True)
class Attempt:
    """A point to evaluate. A step has the merit to judge it by, and a probe has none."""

    point: Array
    merit: Merit | None = None
    base: float = 0.0
    expected: float = 0.0
    length: float = 0.0


class Descent:
    """It starts from an evaluated point, and is `done` once more evaluations would be wasted.

    `rival` holds the outputs that it has to beat. Its owner keeps `left` at the budget left.
    """

    def __init__(
        self, chart: Chart, row: Array, columns: Columns, rival: Array, rng: np.random.Generator
    ) -> None:
        d, width = len(chart.centre), chart.region.width
        self.chart, self.rival, self.rng, self.left = chart, rival, rng, math.inf
        self.point, self.row = chart.centre, row
        self.modeller = Modeller(columns, self.point, row)
        self.failures = Failures(d)
        self.model: OutputModel | None = None
        self.merit: Merit | None = None
        self.answer = Answer(np.zeros(d), np.zeros(len(columns.roomy)))
        self.step: Attempt | None = None
        self.walls = Walls.none(d)
        self.tried = np.empty((0, d))
        self.trail: deque[Array] = deque(maxlen=int(TRAIL * d) + TRAIL_EXTRA + 2 * width - 2)
        # What the next plan starts from: the frame and its growth, and the price for a unit move.
        self.frame, self.factor, self.price = chart.frame, 1.0, 0.0
        self.stride, self.doubt, self.fit = 1.0, 0.0, 0.5
        self.count = self.misses = self.restorations = 0
        self.due = CASH * max(d, width)
        self.used = self.idle = self.probed = self.ending = self.done = self.converged = False

    def add(self, points: Array, rows: Array) -> None:
        """Take evaluations that it did not ask for."""
        sound = np.isfinite(rows).all(axis=1)
        self.modeller.add(points[sound], rows[sound])
        self.tried = np.concatenate([self.tried, points[~sound]])

    def learn(self, attempt: Attempt, point: Array, row: Array) -> None:
        """Take the result of an attempt, and plan the next step."""
        if self.used:
            self._adapt()
        self.count += 1
        self.tried = np.vstack([self.tried, attempt.point])[-self.modeller.capacity :]
        sound = bool(np.isfinite(row).all())
        self.failures.note(point, sound)
        if sound:
            self.modeller.add(point[None], row[None])
            self._judge(attempt, row)
            if self.merit and self.merit(row) < self.merit(self.row):
                self.point, self.row = point, row
        elif self.failures.persistent:
            self.factor *= SHRINK ** (1 / self.chart.region.width)
        elif attempt.merit:
            self.stride = SHRINK * min(attempt.length / self.chart.radius, 1)
        if self.model:
            self.trail.append(self.row)
            self._plan()

    def propose(self, count: int, pending: list[Attempt]) -> list[Attempt]:
        """Up to `count` attempts, which are none only if it waits or has nothing left to try."""
        attempts: list[Attempt] = []
        if self.model is None:
            self._recentre()
            self._find_walls()
            kriging = self.modeller.design(self.chart, self.row)[0]
            attempts = self._probes(kriging, count, pending, self.point, PROBE)
            if not attempts and not pending:
                self._plan()
        if self.model is not None:
            step, focus, length = self.step, self.point, PROBE
            if step and not self._is_near(step, [a.point for a in pending if a.merit], SHRINK / 2):
                attempts.append(step)
            if step and self.fit > AHEAD:
                focus, length = step.point, PROBE * step.length / self.chart.radius
            more = count - len(attempts)
            attempts += self._probes(self.model.kriging, more, pending + attempts, focus, length)
            self.step, self.used = None, True
        return attempts

    def _judge(self, attempt: Attempt, row: Array) -> None:
        if attempt.merit is None or not attempt.expected:
            return
        ratio = (attempt.base - float(attempt.merit(row))) / attempt.expected
        length, self.stride = attempt.length / self.chart.radius, 1.0
        self.fit += ((min(ratio, 1) if ratio > 0 else 0) - self.fit) / 5
        self.misses = 0 if ratio > POOR else self.misses + 1
        if ratio > POOR:
            self.factor = max((GROW if ratio > GOOD else 1) * length, EASE)
        elif ratio > AWFUL and self.doubt > DOUBT:
            self.factor = EASE
        else:
            self.factor = max(SHRINK * min(length, 1), PLUNGE)

    def _adapt(self) -> None:
        """Learn from a model once it has been used, however many results have gone into it."""
        assert self.model is not None
        importance = self.model.importance(self.answer.multipliers)
        self.modeller.adapt(self.model, importance)
        self.frame = self.chart.reshaped(self.model.difficulty(importance, self.answer.slope))
        self.price, self.used = FORGET * self.answer.price / self.chart.radius, False

    def _recentre(self) -> None:
        self.chart = self.chart.moved(self.point, self.frame * self.factor)
        self.frame, self.factor = self.chart.frame, 1.0

    def _find_walls(self) -> Walls:
        """Set the walls that probes keep to. Returns the one that a step must keep to as well."""
        edge = self.failures.edge(self.chart.steps, self.modeller.points)
        self.walls = edge.joined(self.modeller.columns.cheap_walls(self.chart, self.row))
        return edge

    def _plan(self) -> None:
        self._recentre()
        self.chart, model = self.modeller.fit(self.chart, self.row, self.answer.multipliers)
        chart, self.model, self.frame = self.chart, model, self.chart.frame
        edge, blur, d = self._find_walls(), model.kriging.blur, len(self.point)
        steps = probe_steps(chart, self.walls, np.zeros(d), 1.0, blur.T[-1:], opening=False)
        self.doubt = float(np.linalg.norm(steps @ blur, axis=1).max())
        outside = min(model.restorations(CLOSE_ENOUGH / chart.radius), 2 * RESTORATIONS)
        last = self.left <= max(outside, 2) * chart.region.width + SPARE
        if self.count >= self.due:
            self.due, self.restorations = 2 * self.count, RESTORATIONS
        restore = outside > 0 and self.answer.reached and (last or self.restorations > 0)
        self.restorations = self.restorations - 1 if restore else 0
        caution = LAST_CAUTION if last or restore else CAUTION
        aim = Aim(self.stride, self.price * chart.radius, caution, restore)
        answer = best_whole_step(model, chart, edge, aim, self.answer)
        self.answer = self.answer if restore else answer
        self.merit = merit = Merit(model.columns, model.unit, model.units, answer.price)
        point, length = chart.points(answer.step), float(np.linalg.norm(answer.step)) * chart.radius
        step = Attempt(point, merit, float(merit(self.row)), answer.gain * (not restore), length)
        useful = restore or (answer.gain > TOLERANCE * abs(step.base) and length > SHORTEST)
        useful = useful and not self._is_near(step, [*self.modeller.points, *self.tried], 1e-3)
        self.idle = not useful
        if not useful:
            self.factor = (EASE if self.doubt > DOUBT else PLUNGE) ** (1 / chart.region.width)
        wary = self.misses >= MISSES and self.doubt > DOUBT and not (last or restore or self.probed)
        self.step = step if useful and not (wary and chart.region.width == 1) else None
        self.probed = self.step is None
        if not restore and (self.ending or self._is_over(model, merit, abs(answer.gain))):
            self.done = self.ending or not (outside and self.converged)
            self.ending, self.restorations = True, RESTORATIONS

    def _is_over(self, model: OutputModel, merit: Merit, expected: float) -> bool:
        base, size = float(merit(self.row)), reach(self.point)
        hope = math.inf
        if len(self.trail) == self.trail.maxlen:
            hope = max(float(merit(self.trail[0])) - base, expected)
        noise = self.modeller.noise if self.modeller.variances[-1] > DROWNED else 0.0
        self.converged = self.answer.reached and (
            (self.idle and self.doubt <= DOUBT)
            or hope <= max(TOLERANCE * abs(base), noise)
            or self.chart.radius < SHORTEST * size
        )
        behind = base - float(merit(self.rival))
        if not self.answer.reached:
            behind = max(behind, base - model.value(model.centre))
        near_end = not self.misses and self.fit > 0.5 and self.answer.step @ self.answer.step < 0.25
        hope = min(hope, expected) if near_end else hope
        lost = not SHORTEST * size <= self.chart.radius or size > HORIZON**0.25
        return self.converged or lost or hope <= DOOM * behind

    def _is_near(self, step: Attempt, points: list[Array], share: float) -> bool:
        steps = self.chart.steps(np.array([step.point, *points]))
        gaps = ((steps[1:] - steps[0]) ** 2).sum(axis=1)
        return bool((gaps <= (share * step.length / self.chart.radius) ** 2).any())

    def _probes(
        self, kriging: Kriging, count: int, out: list[Attempt], around: Array, length: float
    ) -> list[Attempt]:
        if not count:
            return []
        chart, d, opening = self.chart, len(around), self.model is None
        focus = chart.steps(around)
        directions = np.empty((0, d))
        if not opening:
            directions = np.vstack([kriging.blur.T[-count:], self.rng.normal(size=(count - 1, d))])
        steps = probe_steps(chart, self.walls, focus, length, directions, opening)
        waiting = chart.steps(np.reshape([attempt.point for attempt in out], (-1, d))) - focus
        known = chart.steps(np.concatenate([self.modeller.points, self.tried])) - focus
        # Away from the centre, the curvature blurs the slopes as well.
        blur = np.hstack([kriging.blur, np.linalg.norm(focus) * np.eye(d)])
        chosen = most_telling(steps, blur, waiting, known, count, IGNORANCE * length * opening)
        return [Attempt(point) for point in chart.points(focus + chosen)]
