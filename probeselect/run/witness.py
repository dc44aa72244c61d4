"""Keeps what a verdict needs beyond the history."""

import math
from array import array
from bisect import bisect_right

from probeselect.problem.constraints.tight import tight_constraints
from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import Goal
from probeselect.problem.task import Task
from probeselect.results.history import History, HistoryRecorder
from probeselect.results.verdict.facts import Facts
from probeselect.results.verdict.late import LateEvaluations
from probeselect.results.verdict.verdict import Verdict
from probeselect.run.answer.referee import Referee
from probeselect.run.search import Search


class Witness:
    def __init__(self, task: Task, goal: Goal, referee: Referee, recorder: HistoryRecorder) -> None:
        self._task, self._goal, self._referee, self._recorder = task, goal, referee, recorder
        self._late = LateEvaluations()
        self._milestones = array("d")
        self._answer: Evaluation | None = None
        self._tight: tuple[bytes, list[str]] = b"", []

    def note(self, evaluation: Evaluation, search: Search | None) -> None:
        """Follow the recorder and the referee, which have taken it."""
        answer, count = self._referee.answer, len(self._recorder.values)
        if self._recorder.is_full:
            space = search.space if search else self._task.space
            self._late.add(evaluation._replace(number=count), answer, space)
        if answer is not self._answer and answer:
            self._answer = answer
            self._milestones.extend((count, answer.value if self._usable(answer) else math.nan))

    def recall(self, milestones: list[float], nfev: int) -> None:
        """An earlier run's first `nfev` evaluations had these, which they alone do not show."""
        later = self._milestones[2 * bisect_right(self._milestones[::2], nfev) :]
        self._milestones = array("d", milestones) + later

    def verdict(self, search: Search, complete: bool) -> Verdict | None:
        """None until there is a feasible answer. It draws no conclusion yet."""
        referee, constraints, answer = self._referee, self._task.constraints, self._referee.answer
        if answer is None or not self._usable(answer):
            return None
        # The user's functions may change or go once the run is over, so this cannot wait.
        if constraints and answer.row != self._tight[0]:
            self._tight = answer.row, tight_constraints(constraints, search.space, answer.row)
        facts = Facts(
            search.space,
            History(self._recorder),
            answer,
            self._goal.sign,
            referee.loss_noise,
            referee.noisy,
            referee.deviations,
            search.searches.ends,
            len(search.searches.lineages),
            self._late.kept,
            self._tight[1],
            complete,
            self._milestones,
        )
        return Verdict(facts)

    def _usable(self, answer: Evaluation) -> bool:
        return not self._goal.rank(answer, caution=0)[0]
