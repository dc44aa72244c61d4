"""When the variables' units are in doubt, and what they become."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import Goal
from probeselect.problem.space.axes import RELATIVE_STEP, TINY, Axis
from probeselect.problem.space.space import Space
from probeselect.run.lane import Batch
from probeselect.run.ledger import Budget
from probeselect.run.start.ladder import CLEAR, DEVIATIONS
from probeselect.run.start.survey import NEARLY_ZERO, Survey
from probeselect.solvers.protocol import Array

# Surveys take at most this share of the budget, and usually a few evaluations a variable.
SHARE = 0.3
# A unit changes if it is off by this factor.
WORTH_CHANGING = 4.0
# A unit is in doubt again once the best point lies this many first steps from the origin, or is
# this small a share of one: its coordinate then has too few digits.
TRAVELLED, COLLAPSED = 300.0, 1e-6
# The best point is looked at whenever the run has grown by this factor.
LOOK_SPACING = 1.5
# A fit of residuals is often over in this many evaluations a variable, so it goes first from a
# guess of ordinary size.
FIT_FIRST = 10
# The first estimates of noise are poor, so sizes are measured again if it grows by this factor.
LOUDER = 1.25
# So many of the best evaluations carry over to new coordinates.
CARRIED = 200


class Rescaling(NamedTuple):
    """New coordinates, the evaluations to carry over with the best last, and rows to try next."""

    space: Space
    evaluations: Sequence[Evaluation]
    rows: Array


class Sizer:
    """Surveys doubtful variables at the start, and again if the run belies what it found."""

    def __init__(self, axes: list[Axis], goal: Goal, budget: Budget) -> None:
        self._goal, self._budget = goal, budget
        self._watched = [index for index, axis in enumerate(axes) if self.watches(axis)]
        self._doubts = {index for index in self._watched if axes[index].doubtful}
        self._idle: set[int] = set()
        self._kept: list[Evaluation] = []
        self._survey: Survey | None = None
        self._spent = 0
        self._look_at = 0.0
        self._harmless_noise = math.inf

    @staticmethod
    def watches(axis: Axis) -> bool:
        return not axis.firm and (axis.doubtful or COLLAPSED * axis.step > 1)

    @property
    def wants_start(self) -> bool:
        """Whether it needs a first evaluation to measure from."""
        return bool(self._doubts)

    def keep(self, evaluations: Sequence[Evaluation]) -> None:
        self._kept += [e for e in evaluations if math.isfinite(e.value)]
        if len(self._kept) > 2 * CARRIED:
            self._kept = self._best()

    def hasten(self) -> None:
        """Look at the best point at the next chance."""
        self._look_at = 0.0

    @np.errstate(all="ignore")
    def review(self, space: Space, noise: float, flat: bool) -> Rescaling | None:
        """Begin, carry on or end a survey. While the objective looks `flat`, one is enough."""
        due = self._budget.spent >= self._look_at and not (flat and self._look_at)
        if due and self._kept and not self._survey:
            self._begin(space, noise)
        if not (survey := self._survey):
            return None
        survey.advance()
        if not survey.done:
            return None
        self._survey = None
        self._spent += survey.spent
        self._postpone()
        return self._conclude(space, survey)

    def take(self, limit: int) -> Batch | None:
        return self._survey.take(limit) if self._survey else None

    def _best(self) -> list[Evaluation]:
        return self._goal.best_last(self._kept)[-CARRIED:]

    def _postpone(self) -> None:
        self._look_at = LOOK_SPACING * (self._budget.spent + len(self._watched))

    def _begin(self, space: Space, noise: float) -> None:
        self._postpone()
        axes, goal, best = space.axes, self._goal, self._best()[-1]
        point = space.to_coordinates(np.frombuffer(best.row)[None])[0]
        if noise > self._harmless_noise:
            self._doubts = {index for index in self._watched if axes[index].doubtful}
        fitting = bool(goal.layout and goal.layout.residuals)
        trusting = fitting and self._budget.spent < FIT_FIRST * len(axes)
        steps = {}
        for index in self._watched:
            axis, offset = axes[index], axes[index].unit * float(point[index])
            own = max(RELATIVE_STEP * abs(axis.anchor + offset), 1.0)
            doubted = index in self._doubts and not (trusting and axis.guessed and axis.step > TINY)
            if own < COLLAPSED * axis.step:
                steps[index] = own
            elif doubted or abs(offset) > TRAVELLED * axis.step:
                steps[index] = max(axis.step, RELATIVE_STEP * abs(offset))
        if not steps:
            return
        allowance = int(SHARE * self._budget.total) - self._spent
        self._survey = Survey(axes, steps, best, point, goal, noise, allowance)
        if noise or not self._spent:
            # Noise that has not shown yet, or not in full, may pass for an effect.
            clear = CLEAR * abs(float(goal.losses([best])[0]))
            self._harmless_noise = max(clear / DEVIATIONS, LOUDER * noise)

    def _conclude(self, old: Space, survey: Survey) -> Rescaling | None:
        axes = list(old.axes)
        self._doubts -= survey.steps.keys()
        whole = []
        for index, step in survey.sizes():
            axis = axes[index]
            if step is None and index not in self._idle:
                # Another variable may be holding it at zero, so it gets a second chance.
                self._idle.add(index)
                self._doubts.add(index)
                step = survey.steps[index]
            step = step or max(survey.steps[index], axis.plain_step)
            if 1 / WORTH_CHANGING < step / axis.step < WORTH_CHANGING:
                continue
            axes[index] = axis.moved(axis.at(survey.point[index]), step)
            if axis.step < NEARLY_ZERO and axis.plain_step <= step < axis.widest_step:
                # It was meant as zero, and has yet to be measured as such.
                self._doubts.add(index)
            whole += [index] if step >= axis.widest_step else []
        if axes == old.axes:
            return None
        space = old.rescaled(axes)
        rows = old.to_rows(survey.joined()[None])
        if whole and old.x0 is None:
            # The box has proved real, so its centre is as good a start as any.
            centre = space.to_coordinates(rows)
            centre[0, whole] = [axes[index].low / 2 + axes[index].high / 2 for index in whole]
            rows = np.vstack([rows, space.to_rows(centre)])
        best = self._best()
        seen = {evaluation.row for evaluation in best}
        return Rescaling(space, best, rows[[row.tobytes() not in seen for row in rows]])
