"""One descent of the trust region that models every output."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from probeselect.solvers.numerics.model.chart import Chart
from probeselect.solvers.numerics.model.kriging import Kriging
from probeselect.solvers.numerics.model.modeller import STEEP, Modeller
from probeselect.solvers.numerics.model.outputs import OutputModel
from probeselect.solvers.numerics.model.probing import most_telling, probe_steps
from probeselect.solvers.numerics.model.subproblem import Aim, Answer, best_whole_step
from probeselect.solvers.numerics.model.table import Columns, Merit
from probeselect.solvers.numerics.model.walls import Failures, Walls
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
# A step that ends within this share of its length from a known point has nothing new to show.
KNOWN = 1e-3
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
# While random noise hides a step's gain, the region grows until the noise has this share of the
# curvature's variance, and the descent averages this many evaluations a variable.
LOUD, AVERAGED = 0.3, 15
# A noisy value may be this many deviations better than its point.
LUCK = 3.0
# A slide down a wall goes on while the residuals fall by this factor, in strides that grow by this.
FALL, GATHER = 4.0, 1.3


@dataclass(frozen=True)
class Attempt:
    """A point to evaluate. A step has the merit to judge it by, and a probe has none.

    One that goes down a wall has the `slide` that led to it.
    """

    point: Array
    merit: Merit | None = None
    base: float = 0.0
    expected: float = 0.0
    length: float = 0.0
    slide: Array | None = None


class Descent:
    """It starts from an evaluated point, and is `done` once more evaluations would be wasted.

    `rival` holds the outputs that it has to beat. Its owner keeps `left` at the budget left, and
    `noise` at the deviation of repeated values. It is `blind` while that hides the gain at `goal`,
    the model's best point. One that has `converged` has only `merged` with an earlier search if
    that goal is a better point that it was given.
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
        self.slide: Array | None = None
        self.landed = False
        self.walls = Walls.none(d)
        self.tried = np.empty((0, d))
        self.trail: deque[Array] = deque(maxlen=int(TRAIL * d) + TRAIL_EXTRA + 2 * width - 2)
        # What the next plan starts from: the frame and its growth, and the price for a unit move.
        self.frame, self.factor, self.price = chart.frame, 1.0, 0.0
        self.stride, self.doubt, self.fit = 1.0, 0.0, 0.5
        self.count = self.averaged = self.misses = self.restorations = 0
        self.due = CASH * max(d, width)
        self.noise, self.goal = 0.0, self.point
        self.blind = self.used = self.probed = self.ending = self.done = self.converged = False
        self.merged = False

    def add(self, points: Array, rows: Array) -> None:
        """Take evaluations that it did not ask for."""
        sound = np.isfinite(rows).all(axis=1)
        misfits = self.modeller.columns.misfits
        tame = sound & (misfits(rows) <= STEEP * misfits(self.row))
        self.modeller.add(points[tame], rows[tame])
        self.tried = np.concatenate([self.tried, points[~sound]])

    def learn(self, attempt: Attempt, point: Array, row: Array) -> None:
        """Take the result of an attempt, and plan the next step."""
        if self.used:
            self._adapt()
        self.count += 1
        self.tried = np.vstack([self.tried, attempt.point])[-self.modeller.capacity :]
        sound = bool(np.isfinite(row).all())
        self.failures.note(point, sound)
        if attempt.slide is not None and sound and self._slid(attempt.slide, point, row):
            return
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
            attempts = self._opening(count, pending)
            if not attempts and not pending:
                self._plan()
        if self.model is not None:
            step, focus, length = self.step, self.point, 1.0 if self.blind else PROBE
            if step and not self._is_near(step, [a.point for a in pending if a.merit], SHRINK / 2):
                attempts.append(step)
            if step and self.fit > AHEAD:
                focus, length = step.point, PROBE * step.length / self.chart.radius
            more = count - len(attempts)
            attempts += self._probes(self.model.kriging, more, pending + attempts, focus, length)
            self.step, self.used = None, True
        return attempts

    def _opening(self, count: int, pending: list[Attempt]) -> list[Attempt]:
        """Probes until every slope is known, and a slide if they have found a wall."""
        self._recentre()
        if self.slide is None and not any(attempt.slide is not None for attempt in pending):
            self._find_walls()
            kriging = self.modeller.design(self.chart, self.row)[0]
            probes = self._probes(kriging, count, pending, self.point, PROBE)
            if probes or pending or self.landed or not (wall := self.modeller.wall(self.row)):
                return probes
            top, foot = self.chart.steps(np.array(wall))
            self.slide, self.landed = 2 * foot - top, True
        if self.slide is None:
            return []
        point, self.slide = self.chart.points(self.slide), None
        if (point == self.point).all():
            return self._opening(count, pending)
        return [Attempt(point, slide=point - self.point)]

    def _slid(self, move: Array, point: Array, row: Array) -> bool:
        """Begin again from a point that is far down the wall, and go on in that direction."""
        columns = self.modeller.columns
        if not FALL * columns.misfits(row) < columns.misfits(self.row):
            return False
        self.point, self.row, self.modeller = point, row, Modeller(columns, point, row)
        self._recentre()
        self.slide, self.landed = GATHER * move @ self.chart.inverse, False
        return True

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
        if self.blind:
            self.modeller.variances[-1] = max(self.modeller.variances[-1], LOUD / IGNORANCE)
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
        aim = self._aim(model)
        answer = best_whole_step(model, chart, edge, aim, self.answer)
        self.merit = merit = Merit(model.columns, model.unit, model.units, answer.price)
        self.goal, base = chart.points(answer.step), float(merit(self.row))
        length = float(np.linalg.norm(answer.step)) * chart.radius
        self.blind = answer.gain < merit.of_value(self.noise) and not aim.restore
        judged = not (aim.restore or self.blind)
        step = Attempt(self.goal, merit, base, answer.gain * judged, length)
        useful = aim.restore or (answer.gain > TOLERANCE * abs(base) and length > SHORTEST)
        useful = useful and not self._is_near(step, [*self.modeller.points, *self.tried], KNOWN)
        self.step = step if useful and (aim.restore or not self._should_probe()) else None
        self.probed = self.step is None
        if self.blind:
            self.averaged += 1
            self.factor = 1 / EASE if self.modeller.variances[-1] > LOUD else 1.0
        elif not useful:
            self.factor = (EASE if self.doubt > DOUBT else PLUNGE) ** (1 / chart.region.width)
        if aim.restore:
            return
        self.answer = answer
        if self.ending or self._is_over(model, merit, useful):
            self.merged |= self._is_near(step, self._lower_points(merit), KNOWN)
            outside = model.restorations(CLOSE_ENOUGH / chart.radius)
            self.done = self.ending or not (outside and self.converged)
            self.ending, self.restorations = True, RESTORATIONS

    def _aim(self, model: OutputModel) -> Aim:
        """Whether it is time to get back inside the constraints, and how far."""
        radius, width = self.chart.radius, self.chart.region.width
        needed = min(model.restorations(CLOSE_ENOUGH / radius), 2 * RESTORATIONS)
        last = self.left <= max(needed, 2) * width + SPARE
        if self.count >= self.due:
            self.due, self.restorations = 2 * self.count, RESTORATIONS
        restore = needed > 0 and self.answer.reached and (last or self.restorations > 0)
        self.restorations = self.restorations - 1 if restore else 0
        caution = LAST_CAUTION if last or restore else CAUTION
        return Aim(self.stride, self.price * radius, caution, restore)

    def _should_probe(self) -> bool:
        """Whether a lone worker learns more from a probe than from the step."""
        if self.chart.region.width > 1 or self.left <= RESTORATIONS:
            return False
        if self.blind:
            return self.count % MISSES > 0
        return self.misses >= MISSES and self.doubt > DOUBT and not self.probed

    def _is_over(self, model: OutputModel, merit: Merit, useful: bool) -> bool:
        answer, base, size = self.answer, float(merit(self.row)), reach(self.point)
        hope = math.inf
        if len(self.trail) == self.trail.maxlen:
            hope = max(float(merit(self.trail[0])) - base, abs(answer.gain))
        jitter = self.modeller.noise if self.modeller.variances[-1] > DROWNED else 0.0
        tiny = not self.chart.radius >= SHORTEST * size
        flat = hope <= max(TOLERANCE * abs(base), jitter) or (not useful and self.doubt <= DOUBT)
        if self.noise:
            flat = self.averaged > AVERAGED * len(self.point)
        self.converged = answer.reached and (flat or tiny)
        behind = base - float(merit(self.rival)) - LUCK * merit.of_value(self.noise)
        if not answer.reached:
            behind = max(behind, base - model.value(model.centre))
        if not self.misses and self.fit > 0.5 and np.linalg.norm(answer.step) < 0.5:
            # A model that has proved right has its minimum in sight, and knows what is left.
            hope = min(hope, abs(answer.gain))
        return self.converged or tiny or size > HORIZON**0.25 or hope <= DOOM * behind

    def _lower_points(self, merit: Merit) -> list[Array]:
        """Those of earlier searches, since any of its own would have become the centre."""
        base = float(merit(self.row))
        known = zip(self.modeller.points, self.modeller.rows, strict=True)
        return [point for point, row in known if merit(row) < base - TOLERANCE * abs(base)]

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
