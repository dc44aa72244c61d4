"""The best step on a model of every output, by sequential quadratic programming."""

import math
from typing import Any, NamedTuple

import numpy as np

from probeselect.solvers.numerics.model.chart import Chart
from probeselect.solvers.numerics.model.outputs import OutputModel
from probeselect.solvers.numerics.model.programming import (
    group_size,
    least_distance,
    lowest_in_ball,
)
from probeselect.solvers.numerics.model.walls import Walls
from probeselect.solvers.protocol import Array

# The model is not exact enough to repay more iterations, or changes below this share of the step.
# With constraints each costs more, and a last correction follows.
MOST_ITERATIONS, CONSTRAINED_ITERATIONS, SETTLED = 4, 3, 0.05
# Very many constraints pin the step at a corner, where the objective's curvature hardly matters.
CROWDED_ITERATIONS = 2
# By then a move is a few hundredths of the first.
BACKTRACKS = 4
# The share of the radius that may go to reaching feasibility. The rest serves the objective.
NORMAL_SHARE = 0.8
# Aiming inside the constraints may cost this share of a step's gain.
MARGIN_COST = 0.25
# Even an exact model aims this far inside, in radii, to allow for rounding.
LEAST_MARGIN = 1e-9
# Violation is priced at this multiple of the multipliers, above which the merit is exact, and at
# no less than this share of the objective's slope.
MARKUP, PRICE_FLOOR = 2.0, 0.6


class Aim(NamedTuple):
    """A step stays within the `radius`, and `caution` standard errors inside the constraints.

    Violation costs at least the `price`. To `restore` is to seek only the nearest feasible point.
    """

    radius: float
    price: float
    caution: float
    restore: bool


class Answer(NamedTuple):
    """A step, and its `gain` at the `price` of violation that justifies it.

    It has `reached` the constraints if they can be met within the radius. `slope` is what they
    leave of the objective's slope, and `shift` is the radius's own multiplier.
    """

    step: Array
    multipliers: Array
    gain: float = 0.0
    price: float = 0.0
    reached: bool = True
    slope: float = 0.0
    shift: float = 0.0


def best_whole_step(
    model: OutputModel, chart: Chart, edge: Walls, aim: Aim, last: Answer
) -> Answer:
    """The best step within the bounds and an edge: integers are rounded, and the reals follow."""
    whole = chart.grain > 0

    def holding(held: Array) -> Answer:
        start = np.nan_to_num(held) @ chart.inverse
        wider = aim._replace(radius=math.sqrt(aim.radius**2 + start @ start))
        return Subproblem(model, chart.walls(held).joined(edge), wider, last).solve(start)

    live = whole & (chart.shadows > chart.grain / 2)
    answer = holding(np.where(whole & ~live, 0, np.nan))
    if live.any():
        answer = holding(np.where(whole, chart.points(answer.step) - chart.centre, np.nan))
        if not answer.gain > 0:
            answer = holding(np.where(whole, 0, np.nan))
    return answer


class Subproblem:
    def __init__(self, model: OutputModel, walls: Walls, aim: Aim, last: Answer) -> None:
        self.model, self.walls, self.aim = model, walls, aim
        self.count, self.shift, self.reached = len(last.multipliers), last.shift, True
        # The multipliers of the model's constraints, and then those of the walls.
        self.pulls = np.concatenate([last.multipliers, np.zeros(len(walls.room))])
        self.margins = np.zeros(self.count)
        self.price = self.floor = max(PRICE_FLOOR * model.steepness, aim.price) or 1.0
        # The model's own value at the centre is free of the luck in a noisy one.
        self.value = model.value(model.at(np.zeros(len(last.step))))
        self.violation = model.violation(model.centre)
        self.slope = math.nan

    def solve(self, step: Array) -> Answer:
        iterations = CONSTRAINED_ITERATIONS if self.count else MOST_ITERATIONS
        for _ in range(CROWDED_ITERATIONS if self.count > group_size(len(step)) else iterations):
            move = self._move(step)
            better = step + move if self.aim.restore else self._search(step, move)
            step, move = better, better - step
            if self.count:
                self._set_margins(step)
            if move @ move <= SETTLED**2 * (step @ step):
                break
        if self.count and self.reached:
            corrected = self._corrected(step)
            step = corrected if self.aim.restore or self._gain(corrected) > 0 else step
        multipliers, gain = self.pulls[: self.count], self._gain(step)
        return Answer(step, multipliers, gain, self.price, self.reached, self.slope, self.shift)

    def _gain(self, step: Array) -> float:
        outputs = self.model.at(step)
        eased = self.violation - self.model.violation(outputs)
        return self.value - self.model.value(outputs) + self.price * eased

    def _move(self, step: Array) -> Array:
        """Solve the quadratic program about a step, and update the multipliers and the price."""
        model, count, radius = self.model, self.count, self.aim.radius
        gradient, hessian, levels, normals = model.expand(step, self.pulls[:count])
        if self.aim.restore:
            gradient, hessian = step, np.eye(len(step))
        rows = np.concatenate([normals, self.walls.rows])
        room = np.concatenate([normals @ step - levels - self.margins, self.walls.room])
        kept = _working_set(rows, room, self.pulls, count)
        held = int(kept[:count].sum())
        eased_room, self.reached = _within_reach(
            rows[kept], room[kept], held, NORMAL_SHARE * radius
        )
        bends, axes = np.linalg.eigh(hessian)
        if bends[0] < 0 and len(across := rows[self.pulls > 0]):
            # Only the curvature along the active constraints matters, so stiffen it across them.
            bends, axes = np.linalg.eigh(hessian - 10 * bends[0] * across.T @ across)
        steepness = math.sqrt(gradient @ gradient)
        bends = np.maximum(bends, 1e-7 * steepness / radius + 1e-14 * max(bends[-1], 0) or 1.0)
        slopes = gradient @ axes - bends * (step @ axes)
        self.pulls, firm = np.zeros(len(room)), np.zeros(len(eased_room))
        goal, self.pulls[kept], self.shift = lowest_in_ball(
            bends, slopes, rows[kept] @ axes, eased_room, firm, radius, self.shift
        )
        move: Array = axes @ goal - step
        pull = float(np.linalg.norm(self.pulls[:count]))
        if math.isnan(self.slope):
            self.slope = min(steepness, float(np.linalg.norm(gradient + self.pulls @ rows)))
            eased = self.violation - float(np.linalg.norm(np.maximum(levels + normals @ move, 0)))
            if self.violation and eased > 0:
                rise = model.value(model.at(step + move)) - self.value
                self.floor = max(self.floor, min(MARKUP * rise / eased, 100 * max(pull, steepness)))
        if not self.reached and pull > 3 * steepness:
            # Multipliers that strain against the radius say nothing of the optimum.
            self.pulls *= 3 * steepness / pull
        self.price = max(self.floor, MARKUP * pull * (self.reached and not self.aim.restore))
        return move

    def _search(self, step: Array, move: Array) -> Array:
        """A better step along a move, or else the same one."""
        least = self._gain(step)
        if least > 0 and self.margins.max(initial=0) > 10 * LEAST_MARGIN:
            least *= 1 - 1.5 * MARGIN_COST
        for _ in range(BACKTRACKS):
            if self._gain(trial := step + move) > least:
                return trial
            if self.count and self.reached and self._gain(trial := self._corrected(trial)) > least:
                return trial
            move = move / 3
        return step

    def _corrected(self, step: Array) -> Array:
        """A step moved back inside the constraints from which their curvature has led it."""
        levels, normals = self.model.constraints(step)
        room = np.concatenate([-levels - self.margins, self.walls.room - self.walls.rows @ step])
        rows = np.concatenate([normals, self.walls.rows])
        kept = _working_set(rows, room, self.pulls, self.count)
        back, _ = least_distance(rows[kept], room[kept], np.zeros(np.count_nonzero(kept)))
        return step + back if 4 * back @ back < step @ step else step

    def _set_margins(self, step: Array) -> None:
        margins = self.aim.caution * self.model.kriging.error(step) * self.model.errors
        cost, allowed = self.pulls[: self.count] @ margins, MARGIN_COST * max(self._gain(step), 0)
        if cost > allowed and not self.aim.restore:
            margins *= allowed / cost
        self.margins = margins + LEAST_MARGIN * self.model.sloping


def _working_set(rows: Array, room: Array, pulls: Array, count: int) -> Any:
    """All rows, or of very many constraints those that bind and those that are nearest."""
    kept, most = np.ones(len(rows), dtype=bool), group_size(rows.shape[1])
    if count > most:
        slack = np.where(pulls > 0, -np.inf, room / np.linalg.norm(rows, axis=1))
        kept[slack.argsort()[most:]] = False
    return kept


def _within_reach(rows: Array, room: Array, count: int, radius: float) -> tuple[Array, bool]:
    """Ease the first `count` constraints until a step can meet them, and say if none needed it."""
    if (room[:count] >= 0).all():
        return room, True
    d = rows.shape[1]
    step, _ = least_distance(rows, room, np.zeros(len(rows)))
    if step @ step < radius**2 and (rows @ step - room).max() < 1e-12 - 1e-3 * room.min():
        return room, True
    soft = (np.arange(len(rows)) < count).astype(float)
    step, _, _ = lowest_in_ball(np.full(d, 1e-6), np.zeros(d), rows, room, soft, radius, 0.1)
    return np.maximum(room, rows @ step), False
