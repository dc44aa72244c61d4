"""An `Optimizer` that follows an Optuna study, and is built anew when the study's space changes."""

import bisect
import math
import zlib
from typing import Any, NamedTuple

import numpy as np

from probeselect.integrations.optuna_space import Discovery, nearest, number_at, numbers_of
from probeselect.optimizer import Optimizer
from probeselect.problem.outputs import Outputs
from probeselect.problem.space.space import START_JITTER


class _Finished(NamedTuple):
    """A trial. Its `loss` is NaN if it failed."""

    numbers: dict[str, float]
    loss: float
    constraints: dict[str, float]
    complete: bool


class StudyRun:
    """Trials are known by their numbers. Nothing is kept in the study's storage."""

    def __init__(self, budget: int, seed: int) -> None:
        self._budget, self._seed = budget, seed
        self._discovery = Discovery()
        self._finished: dict[int, _Finished] = {}
        self._losses: list[float] = []
        self._completed: set[frozenset[tuple[str, float]]] = set()
        self._constraints: set[str] = set()
        self._optimizer: Optimizer | None = None
        self._built_for: Any = None
        self._running: set[int] = set()
        self._points: dict[int, dict[str, float]] = {}
        # The trials whose points the present optimizer waits for.
        self._asked: set[int] = set()

    def has_finished(self, number: int) -> bool:
        return number in self._finished

    def begin(self, number: int) -> None:
        self._running.add(number)

    def suggest(self, study: Any, number: int, name: str, distribution: Any) -> float:
        if number not in self._points:
            self._follow(study, number)
            self._points[number] = self._ask(number)
        if name in self._points[number]:
            return nearest(distribution, self._points[number][name])
        share = np.random.default_rng([self._seed, number, zlib.crc32(name.encode())]).random()
        if not (number or hasattr(distribution, "choices")):
            # A run starts near the centre.
            share = 0.5 + START_JITTER * (2 * share - 1)
        return number_at(distribution, share)

    def _follow(self, study: Any, number: int) -> None:
        """Take in the trials that have finished since the last look."""
        sign = -1 if study.direction.name == "MAXIMIZE" else 1
        trials = study.get_trials(deepcopy=False)
        new = [t for t in trials if t.number not in self._finished and t.state.is_finished()]
        for trial in new:
            self._record(trial, sign)
        wanted = (self._discovery.space(), sorted(self._constraints)) if new else self._built_for
        optimizer, workers = self._optimizer, max(1, len(self._running))
        if optimizer and wanted == self._built_for and workers < 2 * optimizer.workers:
            for trial in new:
                self._tell(optimizer, trial.number)
        elif wanted and wanted[0]:
            # Processes that share a study and a seed must not make the same trials.
            seed = int(np.random.default_rng([self._seed, number]).integers(2**32))
            left = self._left(number)
            self._optimizer = Optimizer(left, wanted[0], seed=seed, workers=workers)
            self._built_for, self._asked = wanted, set()
            for finished in self._finished:
                self._tell(self._optimizer, finished)
        for trial in new:
            self._points.pop(trial.number, None)

    def _record(self, trial: Any, sign: int) -> None:
        complete, numbers = trial.state.name == "COMPLETE", numbers_of(trial)
        loss = math.nan if trial.value is None else sign * trial.value
        key = frozenset(numbers.items())
        # Optuna has constraints of its own from version 5.
        constraints = dict(getattr(trial, "constraints", {}))
        if complete:
            self._completed.add(key)
            self._constraints |= constraints.keys()
            if math.isfinite(loss):
                bisect.insort(self._losses, loss)
        elif self._losses and key not in self._completed:
            # A pruned trial's last value is not its final one, and must not pass for a good one.
            loss = float(np.maximum(loss, self._losses[len(self._losses) // 2]))
        else:
            loss = math.nan
        self._finished[trial.number] = _Finished(numbers, loss, constraints, complete)
        self._discovery.see(trial, complete)
        self._running.discard(trial.number)

    def _tell(self, optimizer: Optimizer, number: int) -> None:
        trial, asked = self._finished[number], self._points.get(number, {})
        value: Any = trial.loss
        if names := sorted(self._constraints):
            missing = 0.0 if trial.complete else math.nan
            value = Outputs(value, constraints=[trial.constraints.get(n, missing) for n in names])
        actual = self._discovery.middle() | asked | trial.numbers
        row = optimizer.space.to_row(actual, "a trial")
        # A trial may be enqueued outside the ranges, or be older than an edit of them.
        inside = optimizer.space.contains(row[None])[0]
        if number in self._asked:
            self._asked.remove(number)
            optimizer.tell(asked, value if inside else math.nan, actual=actual if inside else None)
        elif inside and trial.numbers:
            optimizer.add(actual, value)

    def _ask(self, number: int) -> dict[str, float]:
        """A point, which is empty while the space is unknown and once it is used up."""
        if self._optimizer is None:
            return {}
        budget = self._optimizer.run.budget
        budget.total = budget.spent + self._left(number)
        for point in self._optimizer.ask(1):
            self._asked.add(number)
            return dict(point)
        return {}

    def _left(self, number: int) -> int:
        total = self._budget
        while total <= number:
            total *= 2
        return total - number
