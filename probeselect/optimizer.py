"""The one run loop, turned inside out."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from probeselect.journal.entries import Ask, Evaluation
from probeselect.journal.file import Journal
from probeselect.journal.resuming import resume
from probeselect.options import (
    MAX_BUDGET,
    MAX_WORKERS,
    read_count,
    read_flag,
    read_seed,
    read_selector,
    read_target,
)
from probeselect.problem.constraints import read_constraints
from probeselect.problem.space import Space
from probeselect.problem.task import Task
from probeselect.problem.values import read_value
from probeselect.results.result import Result
from probeselect.run.conductor import Budget, Conductor
from probeselect.run.run import Run
from probeselect.run.warm import read_warm_start
from probeselect.solvers.protocol import Array


class Optimizer:
    """A run that you drive: `ask` for points, evaluate them, and `tell` their values.

    The options are those of `solve`. The same calls in the same order repeat a run. Without a
    `checkpoint` it can be pickled or copied at any point; with one, use it in a `with` block.
    A journal that was written under another `journal_name` is refused.

    Examples
    --------
    >>> optimizer = Optimizer(200, bounds=[(-5, 5)] * 2, seed=1)
    >>> while not optimizer.done:
    ...     points = optimizer.ask()
    ...     optimizer.tell(points, [sum(x**2) for x in points])
    >>> optimizer.result().nfev
    200
    """

    def __init__(
        self,
        budget: float,
        bounds: Any = None,
        *,
        x0: Any = None,
        scale: Any = None,
        seed: int | None = None,
        selector: Any = None,
        solver: Any = None,
        maximize: bool = False,
        target: float | None = None,
        constraints: Any = None,
        noisy: bool | None = None,
        warm_start: Any = None,
        workers: int = 1,
        checkpoint: str | os.PathLike[str] | None = None,
        journal_name: str | None = None,
    ) -> None:
        total = read_count("budget", budget, MAX_BUDGET)
        self.workers = read_count("workers", workers, MAX_WORKERS)
        self.space = space = Space(bounds, x0, scale)
        seed = None if seed is None else read_seed(seed)
        sign = -1.0 if read_flag("maximize", maximize) else 1.0
        target = read_target(target)
        chooser = read_selector(selector, solver)
        chooser.check(max(1, len(space.free)), total)
        limits = read_constraints(constraints, space)
        samples = None if warm_start is None else read_warm_start(warm_start, space, limits, sign)
        target_loss = -math.inf if target is None else sign * target
        noisy = read_flag("noisy", noisy)
        task = Task(space, limits, chooser, sign, target_loss, noisy, samples, journal_name)
        self._journal = None if checkpoint is None else Journal(checkpoint)
        try:
            if self._journal:
                self.run = resume(self._journal, task, seed, self.workers, total)
            else:
                self.run = Run(task, read_seed(seed), self.workers, total)
        except BaseException:
            self.close()
            raise
        # Points that an earlier process handed out, and never got values for.
        self._orphans = self.run.unanswered()
        self._numbers: dict[bytes, list[int]] = {}
        self._expect(self._orphans)

    @property
    def budget(self) -> Budget:
        return self.run.budget

    @property
    def conductor(self) -> Conductor:
        return self.run.conductor

    @property
    def done(self) -> bool:
        """Whether the target is reached, or every value that the run can use has been told."""
        return self.run.done

    def ask(self, n: int | None = None) -> Any:
        """Points to evaluate: an array of rows, or a list of dicts where variables have names.

        It gives `n` points, or by default as many as the current solver has ready, rounded up to
        fill the workers; fewer only when the budget or the space runs out. It never waits for
        earlier points to be told.
        """
        limit = MAX_BUDGET if n is None else read_count("n", n, MAX_BUDGET)
        rows = self._reissue(limit)[1] if self._orphans else None
        if rows is None or (len(rows) < limit if n else not len(rows)):
            limit -= 0 if rows is None else len(rows)
            numbers, new = self._new_rows(limit, limit if n else self.workers, ordered=False)
            self._expect(numbers)
            rows = new if rows is None else np.concatenate([rows, new])
        return self.space.to_points(rows)

    def tell(self, points: Any, values: Any) -> None:
        """Take the values of points from `ask`: any of them, in any order, or a single one."""
        if not np.iterable(values):
            single = isinstance(points, Mapping) or np.ndim(points) == 1
            points, values = [points] if single else points, [values]
        values = list(values)
        if len(points) != len(values):
            raise ValueError(f"got {len(values)} values for {len(points)} points")
        numbers = [read_value(value, point) for point, value in zip(points, values, strict=True)]
        for key, value in zip(self._pending_keys(points), numbers, strict=True):
            waiting = self._numbers[key]
            if len(waiting) == 1:
                del self._numbers[key]
            self.answer(waiting.pop(0), value)

    def result(self) -> Result:
        """The run so far."""
        return self.run.result()

    def close(self) -> None:
        """Sync the journal, if there is one, and let other runs open it."""
        if self._journal:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def next_round(self, limit: int) -> tuple[Sequence[int], Any]:
        """For `solve`: numbered points, each of which gets an `answer` before the next round."""
        if self._orphans:
            numbers, rows = self._reissue(MAX_BUDGET)
        else:
            numbers, rows = self._new_rows(limit, self.workers, ordered=self.workers > 1)
        return numbers, self.space.to_points(rows)

    def answer(self, number: int, value: float, error: str = "") -> None:
        """For `solve`: take the value of a numbered point."""
        try:
            if self._journal:
                row, order, _ = self.run.pending[number]
                self._journal.write(Evaluation(number, order.batch.source, value, row, error))
        finally:
            self.run.tell(number, value, error)

    def _new_rows(self, limit: int, multiple: int, ordered: bool) -> tuple[Sequence[int], Array]:
        budget = self.run.budget
        if self._journal and budget.left > 0:
            self._journal.write(Ask(budget.total, limit, multiple, ordered))
        first = budget.spent + 1
        rows = self.run.ask(limit, multiple, ordered)
        return range(first, first + len(rows)), rows

    def _reissue(self, limit: int) -> tuple[Sequence[int], Array]:
        """Hand out orphans again, as far as the budget, which may have been lowered, allows."""
        unanswered = set(self.run.unanswered())
        orphans = [number for number in self._orphans if number in unanswered]
        orphans = orphans[: max(0, len(orphans) + min(0, self.budget.left))]
        numbers, self._orphans = orphans[:limit], orphans[limit:]
        rows = np.frombuffer(b"".join(self.run.pending[number][0] for number in numbers))
        return numbers, rows.reshape(-1, len(self.space.variables))

    def _expect(self, numbers: Sequence[int]) -> None:
        pending = self.run.pending
        for number in numbers:
            self._numbers.setdefault(pending[number][0], []).append(number)

    def _pending_keys(self, points: Any) -> list[bytes]:
        """Check every point before any is taken, so that a mistake loses nothing."""
        if isinstance(points, np.ndarray) and points.ndim == 2:
            keys = [row.tobytes() for row in points.astype(float, copy=False)]
        else:
            keys = [self.space.to_row(point, "a told point").tobytes() for point in points]
        claimed: dict[bytes, int] = {}
        for index, key in enumerate(keys):
            claimed[key] = claimed.get(key, 0) + 1
            if claimed[key] > len(self._numbers.get(key, ())):
                raise ValueError(
                    f"the point {points[index]!r} is not waiting for a value: tell each point "
                    "once, exactly as ask gave it"
                )
        return keys
