"""The state of a run: it hands out points, takes their evaluations and gives the result."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from probeselect.problem.evaluation import ADDED, Evaluation
from probeselect.problem.goal import Goal
from probeselect.problem.task import Task
from probeselect.results.history import History, HistoryRecorder
from probeselect.results.result import Result
from probeselect.results.verdict.verdict import Verdict
from probeselect.run.answer.moved import take_moved_repeat
from probeselect.run.answer.referee import REPEAT, Referee
from probeselect.run.answer.repeats import Repeats
from probeselect.run.beside import Beside
from probeselect.run.known import Complete, Exhausted
from probeselect.run.ledger import Ledger
from probeselect.run.measuring.record import Measuring
from probeselect.run.memo import Memo, recall
from probeselect.run.search import Search
from probeselect.run.stopping import Stopping
from probeselect.run.witness import Witness


class Run:
    """Its course depends on its arguments and on the calls that it gets, and on nothing else.

    `earlier` evaluations count against the budget and join the history. The `memo` is that of the
    run that made them.
    """

    def __init__(
        self,
        task: Task,
        seed: int,
        width: int,
        budget: int,
        earlier: Iterable[Evaluation] = (),
        memo: Memo | None = None,
    ) -> None:
        self.task, self.seed = task, seed
        self.goal = Goal(task.maximize, task.target, memo and memo.penalties)
        self.ledger = Ledger(budget)
        self.budget = self.ledger.budget
        beside = Beside(task.space)
        self.referee = Referee(self.goal, bool(task.noisy), beside)
        self._recorder = HistoryRecorder(task.space)
        self._complete = False
        self._witness = Witness(task, self.goal, self.referee, self._recorder)
        self._stopping = None if task.tol is None else Stopping(task.tol)
        self._measuring = Measuring(self.referee)
        self._exhausted = ""
        self._added: list[Evaluation] = []
        self.additions: Counter[tuple[bytes, float | None]] = Counter()
        kept = self.goal.best_last(self._adopt(earlier))
        # With the same streams, new searches would only retrace the earlier ones.
        seed += self.count << 64
        self.search = Search(
            task, seed, width, self.goal, self.ledger, kept, self._measuring, beside
        )
        if memo and kept:
            recall(memo, self.search, self.goal, History(self._recorder), self._recorder.outputs)
            self.referee.recall(memo.leader)
            self._witness.recall(*memo.milestones)
        # Points that the earlier run left out, for which no solver waits.
        self._strays = {self.ledger.hand_out(*out) for out in memo.out.values()} if memo else set()
        checks = task.noisy is not False and len(task.space.free)
        self._repeats = Repeats(self.referee, self.budget, self.search.estimate) if checks else None
        self._reviews = 0
        self._heed()
        self._consider_stopping()

    @property
    def count(self) -> int:
        """How many evaluations have taken effect."""
        return len(self._recorder.values)

    @property
    def latest_source(self) -> str:
        return self._recorder.sources[-1] if self.count else ""

    @property
    def doubts_answer(self) -> bool:
        """Whether it wants a repeat of the answer before it ends, and has the budget for one."""
        return bool(self._repeats and self._repeats.doubts_answer) and (
            self.budget.left > 0 or bool(self.ledger.pending)
        )

    @property
    def confirming(self) -> bool:
        """Whether the next point is a last repeat, which should follow all values that are out."""
        if self._repeats is None:
            return False
        return self.budget.left == 1 or self.referee.reached_target

    @property
    def done(self) -> bool:
        referee, ledger = self.referee, self.ledger
        if self.count + len(ledger.held) >= self.budget.total:
            return True
        if referee.reached_target:
            return referee.is_sure_of_target or not self.doubts_answer
        if self._stopping and self._stopping.is_met:
            return True
        return bool(self._exhausted) and not ledger.pending and not self.doubts_answer

    def ask(self, limit: int, multiple: int, ordered: bool) -> list[bytes]:
        """Up to `limit` new rows: the solver's next batch, filled up to a multiple of `multiple`.

        They are numbered on from `budget.spent`. If `ordered`, their values take effect in that
        order however they arrive, so that the run does not depend on timing.
        """
        if self.ledger.held:
            self.release()
        if self._added:
            # They go together, so that the run does not depend on how they were grouped.
            self.search.add(self._added)
            self._added = []
            self._heed()
        self.ledger.ordered = ordered
        if self.ledger.pending and self.search.region.width > 1:
            self.search.conductor.notice(frozenset({"staggered"}))
        if self._repeats:
            self._repeats.closing = min(multiple, self.search.region.width)
        limit = min(limit, self.budget.left)
        rows = self._hand_out(limit, multiple)
        while rows and (missing := min(-len(rows) % multiple, limit - len(rows))):
            if not (more := self._hand_out(missing, missing)):
                break
            rows += more
        return rows

    def tell(self, evaluation: Evaluation) -> None:
        """Take a pending point's evaluation, which the goal has checked."""
        if self.ledger.ordered:
            for due in self.ledger.in_order(evaluation):
                self._take(due)
        else:
            del self.ledger.pending[evaluation.number]
            self._take(evaluation)

    def add(self, evaluation: Evaluation) -> None:
        """Take one that was made elsewhere, which the goal has checked. It costs no budget."""
        self.goal.admit(evaluation)
        self._count_added(evaluation)
        self._recorder.add(evaluation)
        self._measuring.count(evaluation)
        self.referee.take(evaluation)
        self._witness.note(evaluation, self.search)
        self._added.append(evaluation)
        self._consider_stopping()

    def release(self) -> None:
        """Take the values that are waiting for their turn."""
        for evaluation in self.ledger.release():
            self._take(evaluation)

    def best_point(self) -> Any:
        """That of the answer, or the start while there is none."""
        space, answer = self.task.space, self.referee.answer
        row = answer.row if answer else space.to_rows(self.search.region.start[None]).tobytes()
        return space.to_point(row)

    def result(self) -> Result:
        answer = self.referee.answer
        verdict = self._verdict()
        feasible = verdict is not None
        roughness = self.referee.roughness
        decisions = list(self.search.conductor.decisions)
        return Result(
            x=self.best_point(),
            fun=answer.value if answer else math.nan,
            nfev=self.count,
            nfail=self._recorder.failures,
            success=feasible,
            ending=self._message(feasible),
            seed=self.seed,
            solver=decisions[-1].solver if decisions else next(iter(self.task.selector.portfolio)),
            decisions=decisions,
            history=verdict.facts.history if verdict else History(self._recorder),
            verdict=verdict,
            noise=self.referee.deviation,
            maximize=self.task.maximize,
            outputs=answer.outputs if answer else None,
            roughness=roughness.describe() if roughness and not self.referee.noisy else "",
            measured=self._measuring.read(self.search.conductor.pool),
        )

    def _verdict(self) -> Verdict | None:
        complete = self._complete and bool(self._exhausted) and not self.ledger.pending
        return self._witness.verdict(self.search, complete)

    def _count_added(self, evaluation: Evaluation) -> None:
        self.budget.add()
        self.additions[evaluation.identity] += 1

    def _adopt(self, earlier: Iterable[Evaluation]) -> Iterator[Evaluation]:
        for evaluation in earlier:
            self.goal.admit(evaluation)
            if evaluation.source == ADDED:
                self._count_added(evaluation)
            else:
                self.budget.spent += 1
            self._recorder.add(evaluation)
            self._measuring.count(evaluation)
            self.referee.adopt(evaluation._replace(number=self.count))
            self._witness.note(evaluation, None)
            yield evaluation

    def _hand_out(self, limit: int, wanted: int) -> list[bytes]:
        repeats = self._repeats
        if limit <= 0:
            return []
        if repeats and (rows := repeats.due(limit, ending=bool(self._exhausted))):
            for row in rows:
                self.ledger.hand_out(row, REPEAT)
            return rows
        if self._exhausted:
            return []
        try:
            rows = self.search.ask(min(limit, repeats.allowance()) if repeats else limit, wanted)
        except Exhausted as reason:
            self._exhausted, self._complete = str(reason), isinstance(reason, Complete)
            return [] if self.ledger.pending else self._hand_out(limit, wanted)
        if repeats:
            repeats.follow(rows[-1])
        return rows

    def _take(self, evaluation: Evaluation) -> None:
        if self.goal.layout is None:
            self.goal.admit(evaluation)
        had_errors = self.referee.has_errors
        self._recorder.add(evaluation)
        self._measuring.count(evaluation)
        if stray := evaluation.number in self._strays:
            self.referee.adopt(evaluation)
            self._added.append(evaluation)
        elif evaluation.asked and evaluation.source == REPEAT:
            take_moved_repeat(self.referee, evaluation)
        else:
            self.referee.take(evaluation)
        if evaluation.source != REPEAT and not stray:
            self.search.tell(evaluation)
        if had_errors or self.referee.has_errors or self._reviews != self.search.reviews:
            self._heed()
        self._witness.note(evaluation, self.search)
        self._consider_stopping()

    def _consider_stopping(self) -> None:
        if self._stopping:
            self._stopping.follow(self.count, self.referee.answer, self._verdict)

    def _heed(self) -> None:
        """Let the referee and the search each know what the other has found out."""
        referee, search = self.referee, self.search
        if self._reviews != search.reviews:
            self._reviews = search.reviews
            referee.rank_again(self._recorder.outputs.values())
        search.heed(referee.traits, referee.loss_noise)
        if "loud" in referee.traits and search.region.dimension and self.count:
            self._exhausted = ""

    def _message(self, feasible: bool) -> str:
        count, recorder = self.count, self._recorder
        if not count:
            return self._exhausted or "Nothing has been evaluated yet."
        if recorder.failures == count:
            cause = recorder.errors.get(count - 1, "the objective gave no finite value.")
            return f"All {count} evaluations failed: {cause}"
        if not feasible:
            return f"Found no feasible point in {count} evaluations: x is the least infeasible."
        if self.referee.reached_target:
            return "Reached the target."
        if self._stopping and self._stopping.is_met and count < self.budget.total:
            return f"Found nothing better by more than tol={self._stopping.tol:g}."
        if self.done:
            return self._exhausted or "Used the whole budget."
        return f"Stopped after {count} of {self.budget.total} evaluations."
