"""The state of a run: it numbers the points, counts the budget and tracks the best point."""

import math
from collections.abc import Sequence

import numpy as np

from probeselect.journal.entries import Evaluation
from probeselect.problem.task import Task
from probeselect.results.history import History, Recorder
from probeselect.results.result import Result
from probeselect.run.conductor import Budget
from probeselect.run.lane import Batch, stream
from probeselect.run.layers import Best, Exhausted
from probeselect.run.stack import Stack
from probeselect.run.warm import Samples
from probeselect.solvers.protocol import Array


class _Order:
    """A batch that has been handed out, and the losses that have come back for it."""

    __slots__ = ("batch", "losses", "missing")

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.missing = len(batch.points)
        self.losses = [math.inf] * self.missing


class Run:
    """Its course depends on its arguments and on the calls that it gets, and on nothing else.

    `earlier` evaluations count against the budget and join the history.
    """

    def __init__(
        self, task: Task, seed: int, width: int, budget: int, earlier: Sequence[Evaluation] = ()
    ) -> None:
        self.task, self.seed = task, seed
        self.budget = Budget(budget, len(earlier))
        self.pending: dict[int, tuple[bytes, _Order, int]] = {}
        self._held: dict[int, tuple[float, str]] = {}
        self._ordered = False
        self._exhausted = ""
        self._failures = 0
        space = task.space
        self._fixed = not len(space.free)
        self._recorder = Recorder(space.integer.tolist(), space.names)
        region = space.region(stream(seed, "start"), width)
        self.best = best = Best(region.start, b"")
        samples = self._adopt(earlier) if earlier else None
        stack = Stack(task, region, seed, self.budget, best, samples)
        self.conductor, self._layer, self._noise = stack.conductor, stack.top, stack.noise
        if not best.row:
            best.point, best.row = stack.start, space.to_rows(stack.start[None]).tobytes()

    def _adopt(self, earlier: Sequence[Evaluation]) -> Samples:
        rows = np.frombuffer(b"".join(entry.row for entry in earlier)).reshape(len(earlier), -1)
        points = self.task.space.to_coordinates(rows)
        losses = [
            self._record(entry.row, point, entry.value, entry.source, entry.error)
            for entry, point in zip(earlier, points, strict=True)
        ]
        return Samples.of(points, np.array(losses))

    @property
    def count(self) -> int:
        """How many values it has taken."""
        return len(self._recorder.values)

    @property
    def latest_source(self) -> str:
        return self._recorder.sources[-1] if self.count else ""

    @property
    def reached_target(self) -> bool:
        return self.answer.loss <= self.task.target_loss

    @property
    def answer(self) -> Best:
        """The best evaluation, or under noise a point with the mean of its repeats."""
        return self._noise.answer if self._noise else self.best

    @property
    def done(self) -> bool:
        if self.reached_target or self.count + len(self._held) >= self.budget.total:
            return True
        return bool(self._exhausted) and not self.pending

    def unanswered(self) -> list[int]:
        """The numbers of the points that still need a value."""
        return [number for number in self.pending if number not in self._held]

    def ask(self, limit: int, multiple: int, ordered: bool) -> Array:
        """Up to `limit` new rows: the solver's next batch, filled up to a multiple of `multiple`.

        They are numbered on from `budget.spent`. If `ordered`, their values take effect in that
        order however they arrive, so that the run does not depend on timing.
        """
        if self._held:
            self.release()
        self._ordered = ordered
        limit = min(limit, self.budget.left)
        rows = self._hand_out(limit)
        if not len(rows) % multiple:
            return rows
        parts, missing = [rows], min(-len(rows) % multiple, limit - len(rows))
        while missing and not self._exhausted:
            parts.append(self._hand_out(missing))
            missing -= len(parts[-1])
        return np.concatenate(parts)

    def tell(self, number: int, value: float, error: str) -> None:
        if not self._ordered:
            self._take(number, value, error)
            return
        self._held[number] = value, error
        while (oldest := next(iter(self.pending), 0)) in self._held:
            self._take(oldest, *self._held.pop(oldest))

    def release(self) -> None:
        """Take the values that are waiting for their turn."""
        for number in sorted(self._held):
            self._take(number, *self._held.pop(number))

    def result(self) -> Result:
        answer, decisions = self.answer, list(self.conductor.decisions)
        found = answer.loss < math.inf
        return Result(
            x=self.task.space.to_points(np.frombuffer(answer.row)[None])[0],
            fun=self.task.sign * answer.loss if found else math.nan,
            nfev=self.count,
            nfail=self._failures,
            success=found,
            message=self._message(),
            seed=self.seed,
            solver=decisions[-1].solver if decisions else next(iter(self.task.selector.portfolio)),
            decisions=decisions,
            history=History(self._recorder),
            noise=self._noise.deviation if self._noise else None,
            maximize=self.task.sign < 0,
        )

    def _hand_out(self, limit: int) -> Array:
        space = self.task.space
        if self._fixed and self.budget.spent:
            self._exhausted = "Every variable is fixed, so there was one point to evaluate."
        if limit <= 0 or self._exhausted:
            return np.empty((0, len(space.variables)))
        try:
            batch = self._layer.ask(limit)
        except Exhausted as reason:
            self._exhausted = str(reason)
            return self._hand_out(0)
        rows = space.to_rows(batch.points)
        order, first = _Order(batch), self.budget.spent + 1
        data, size = rows.tobytes(), 8 * len(space.variables)
        for index in range(order.missing):
            self.pending[first + index] = data[index * size : (index + 1) * size], order, index
        self.budget.spent += order.missing
        return rows

    def _take(self, number: int, value: float, error: str) -> None:
        row, order, index = self.pending.pop(number)
        batch = order.batch
        order.losses[index] = self._record(row, batch.points[index], value, batch.source, error)
        order.missing -= 1
        if not order.missing:
            self._layer.tell(batch, np.array(order.losses))

    def _record(self, row: bytes, point: Array, value: float, source: str, error: str) -> float:
        """Add an evaluation to the history, and return its loss."""
        self._recorder.add(row, value, source, error)
        if not math.isfinite(value):
            self._failures += 1
            return math.inf
        loss, best = self.task.sign * value, self.best
        if loss < best.loss:
            best.point, best.row, best.loss = point, row, loss
        return loss

    def _message(self) -> str:
        if not self.count:
            return self._exhausted or "Nothing has been evaluated yet."
        if self._failures == self.count:
            cause = self._recorder.errors.get(self.count - 1, "the objective gave no finite value.")
            return f"All {self.count} evaluations failed: {cause}"
        if self.reached_target:
            return "Reached the target."
        if self.done:
            return self._exhausted or "Used the whole budget."
        return f"Stopped after {self.count} of {self.budget.total} evaluations."
