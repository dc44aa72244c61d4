"""The problem as a competitor gets it: counted, timed, and watched for improvements."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Array, Problem, last_target
from probeselect.benchmarks.recording.clock import Clock
from probeselect.problem.constraints.reading import read_constraints
from probeselect.problem.outputs import Outputs
from probeselect.problem.values import read_value

# A violation of 1 costs this many first values: above the multipliers of limits of unit size.
PENALTY = 100.0
NO_VIOLATIONS: Array = np.zeros(0)


class Finished(BaseException):
    """Raised by the objective to end a run. Not an `Exception`, which optimisers may swallow."""


def _flat(*parts: Any) -> list[Array]:
    return [np.asarray(() if part is None else part, dtype=float).ravel() for part in parts]


def value_and_violations(reply: Any, x: Any) -> tuple[float, Array]:
    """What an objective returned, as a value and how far each of its limits is passed."""
    if not isinstance(reply, Outputs):
        return read_value(reply, x), NO_VIOLATIONS
    residuals, constraints, equalities = _flat(reply.residuals, reply.constraints, reply.equalities)
    value = float(residuals @ residuals) if reply.fun is None else read_value(reply.fun, x)
    violations = np.concatenate([np.maximum(constraints, 0), np.abs(equalities)])
    return math.nan if np.isnan(violations).any() else value, violations


def signature(problem: Problem, x: Any) -> Array:
    """Evaluate a point, for numbers that change with the problem, its flaws aside or not."""
    return np.array([*_summary(problem.objective(copy(x)), x), *_true_summary(problem, x)])


def _true_summary(problem: Problem, x: Any) -> list[float]:
    return _summary(problem.noiseless(copy(x)), x) if problem.noiseless else []


def _summary(reply: Any, x: Any) -> list[float]:
    """The value and the sum of the limits, with 0 for a failure."""
    limits = _flat(reply.constraints, reply.equalities) if isinstance(reply, Outputs) else []
    numbers = value_and_violations(reply, x)[0], sum(float(part.sum()) for part in limits)
    return [number if math.isfinite(number) else 0.0 for number in numbers]


class Tracker:
    """Counts, notes the improvements and ends the run. Its public members are the competitor's.

    `budget` and `spent` are in units of time, each an evaluation unless the problem has workers.
    Then a competitor calls `submit` and `collect`, or `round`.
    """

    def __init__(self, problem: Problem, budget: int, seed: int = 0) -> None:
        self._problem, self.plain = problem, problem.plain
        self.space, self.traits = problem.space(), problem.traits()
        self.bounds, self.x0 = problem.as_arrays()
        self.constraints, self.tolerance = problem.constraints, problem.tolerance
        self._cheap = read_constraints(problem.constraints, self.space)
        self.workers = problem.workers
        self.clock = Clock(problem.workers, problem.durations, seed)
        self.budget = budget
        self.target = last_target(problem)
        self.spent = 0
        self.best = math.inf
        self._weight = self.claimed = math.nan
        self.answers: dict[int, float] = {}
        self._witnessed: list[tuple[Any, Any]] = []
        self.decisions: list[tuple[int, str]] = []
        self.members: Counter[str] = Counter()

    @property
    def solved(self) -> bool:
        return self.best <= self.target

    def evaluate(self, x: Any) -> Any:
        """One evaluation, and what the objective returned: a number or `Outputs`."""
        if self.spent >= self.budget:
            raise Finished
        self.spent += 1
        return self._call(x)

    def outputs(self, x: Any) -> Any:
        """`evaluate`, for competitors that have no target of their own to stop at."""
        if self.best <= self.target:
            raise Finished
        return self.evaluate(x)

    def objective(self, x: Any) -> float:
        """`outputs`, for competitors that take only a number."""
        return self.number(self.outputs(x))

    def number(self, reply: Any) -> float:
        """The value, plus an exact penalty on any limits that are passed."""
        if not isinstance(reply, Outputs):
            return float(reply)
        value, violations = value_and_violations(reply, None)
        if not math.isfinite(self._weight):
            self._weight = PENALTY * (abs(value) or 1.0)
        return value + self._weight * float(violations.sum()) if violations.any() else value

    def excess(self, x: Any) -> Array:
        """For each cheap constraint, how far the point is beyond its tolerance. It is free."""
        assert self._cheap is not None
        margins = self._cheap.margins(self.space.to_plain(self.space.to_row(x, "a point")[None]))[0]
        violations = np.where(self._cheap.equal, np.abs(margins), -margins)
        return np.asarray(violations - np.min(self.tolerance))

    def submit(self, x: Any, label: Any = None) -> None:
        """Give a point to the next free worker. `clock.free` of them are free now."""
        self.clock.submit((copy(x), label))

    def collect(self) -> list[tuple[Any, Any]]:
        """Wait until evaluations end, and give each one's label with what it returned."""
        if self.solved or self.spent >= self.budget:
            raise Finished
        ended = self.clock.advance(self.budget)
        self.spent = self.clock.now
        if not ended:
            raise Finished
        return [(label, self._call(x)) for x, label in ended]

    def round(self, points: Iterable[Any]) -> list[Any]:
        """Evaluate points on all the workers, and wait for the last."""
        queue = list(points)
        for index, x in enumerate(queue):
            self.submit(x, index)
        replies: dict[int, Any] = {}
        while len(replies) < len(queue):
            replies.update(self.collect())
        return [replies[index] for index in range(len(queue))]

    def answer(self, x: Any, claimed: float = math.nan) -> None:
        """A flawed problem is scored by the truth at the run's answer, not by a lucky sample."""
        if self._problem.noiseless is not None and self._allowed(x):
            value, violations = self._truth(x)
            sound = math.isfinite(value) and self._within(violations)
            self.answers[self.spent], self.claimed = value if sound else math.inf, claimed

    def witnesses(self) -> Array:
        """For the first evaluation and the best, the point's row and then its signature."""
        rows = [
            [*self.space.to_row(x, "a point"), *summary, *_true_summary(self._problem, x)]
            for x, summary in self._witnessed
        ]
        return np.array(rows, dtype=float)

    def _call(self, x: Any) -> Any:
        reply = self._problem.objective(self._fresh(x))
        value, violations = value_and_violations(reply, x)
        if not self._witnessed and self._allowed(x):
            self._witnessed.append((self._fresh(x), _summary(reply, x)))
        if -math.inf < value < self.best and self._allowed(x):
            truth = value
            if self._problem.noiseless is not None:
                truth, violations = self._truth(x)
            if self._within(violations):
                self.best = value
                self._witnessed[1:] = [(self._fresh(x), _summary(reply, x))]
                self.answers[self.spent] = truth if math.isfinite(truth) else math.inf
        return reply if isinstance(reply, Outputs) else value

    def _truth(self, x: Any) -> tuple[float, Array]:
        assert self._problem.noiseless is not None
        return value_and_violations(self._problem.noiseless(self._fresh(x)), x)

    def _fresh(self, x: Any) -> Any:
        return np.array(x, dtype=float) if self.plain else copy(x)

    def _allowed(self, x: Any) -> bool:
        """Whether the point lies in the space, and keeps the cheap constraints."""
        try:
            self.space.checked_row(x, "a point")
        except ValueError:
            return False
        return self._cheap is None or bool((self.excess(x) <= 0).all())

    def _within(self, violations: Array) -> bool:
        return not len(violations) or bool((violations <= self.tolerance).all())


Play = Callable[[Tracker, int], None]
