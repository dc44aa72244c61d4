"""One run of a competitor on a problem, kept as the improvements that it made."""

import math
import random
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.recording.fingerprint import fingerprint
from probeselect.benchmarks.recording.store import Record
from probeselect.benchmarks.recording.workers import describe
from probeselect.benchmarks.suites.user import UserRecipe
from probeselect.problem.values import read_value

RUN_FORMAT = 1  # raise it when a change to this file alters what a run records
SAMPLE_POINTS = 16  # enough to land in each region of a problem with penalties or holes

_one_run_at_a_time = threading.Lock()


class Finished(BaseException):
    """Raised by the objective to end a run. Not an `Exception`, which optimisers may swallow."""


@dataclass(frozen=True)
class Run:
    """After `evaluations[i]` evaluations, the run's answer had the value `values[i]`.

    A selector's run also has its decisions, and the evaluations of each member of its portfolio.
    """

    evaluations: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    values: Array = field(default_factory=lambda: np.zeros(0))
    spent: int = 0
    budget: int = 0
    chosen_at: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    chosen: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, dtype=str))
    members: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, dtype=str))
    member_evaluations: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    stopped_at_target: bool = False
    error: str = ""

    @classmethod
    def of(cls, record: Record) -> Self:
        parts: dict[str, Any] = {k: v if v.ndim else v.item() for k, v in record.items()}
        return cls(**parts)

    def value_at(self, evaluations: ArrayLike) -> Array:
        """The answer's value after that many evaluations: inf before the first finite one."""
        count = np.searchsorted(self.evaluations, np.asarray(evaluations), side="right")
        return np.append(np.inf, self.values)[count]

    def until(self, budget: int) -> Self:
        """The run as it stood at a budget, so that results do not depend on what else is stored."""
        if self.spent <= budget:
            return self
        kept = self.evaluations <= budget
        return type(self)(self.evaluations[kept], self.values[kept], spent=budget, budget=budget)

    def covers(self, budget: int, target: float) -> bool:
        """Whether running again could add nothing up to this budget and target."""
        if self.stopped_at_target:
            return self.spent >= budget or bool(self.values[-1] <= target)
        return self.budget >= budget and not self.error


class Tracker:
    """The objective as a competitor gets it: it counts, notes improvements and ends the run."""

    def __init__(self, problem: Problem, budget: int) -> None:
        self._problem = problem
        self.bounds = None if problem.bounds is None else np.array(problem.bounds, dtype=float)
        self.x0 = None if problem.x0 is None else np.array(problem.x0, dtype=float)
        self.budget = budget
        self.target = last_target(problem)
        self.spent = 0
        self.best = math.inf
        self.answers: dict[int, float] = {}
        self.decisions: list[tuple[int, str]] = []
        self.members: Counter[str] = Counter()

    def evaluate(self, x: ArrayLike) -> float:
        if self.spent >= self.budget:
            raise Finished
        self.spent += 1
        value = read_value(self._problem.objective(np.array(x, dtype=float)), x)
        if -math.inf < value < self.best and self._inside(x):
            self.best = self.answers[self.spent] = value
            self.answer(x)
        return value

    def objective(self, x: ArrayLike) -> float:
        """`evaluate`, for competitors that have no target of their own to stop at."""
        if self.best <= self.target:
            raise Finished
        return self.evaluate(x)

    def answer(self, x: ArrayLike) -> None:
        """Under noise, a run is judged by the true value at its answer, not by a lucky sample."""
        if self._problem.noiseless is not None and self._inside(x):
            value = float(self._problem.noiseless(np.array(x, dtype=float)))
            self.answers[self.spent] = value if math.isfinite(value) else math.inf

    def _inside(self, x: ArrayLike) -> bool:
        if self._problem.bounds is None:
            return True
        low, high = np.asarray(self._problem.bounds, dtype=float).T
        return bool(((low <= x) & (high >= x)).all())


Play = Callable[[Tracker, int], None]


def record_run(play: Play, recipe: Recipe, budget: int, seed: int) -> dict[str, Any]:
    """Run a competitor, and return the fields of its `Run`. A crash keeps what came before it."""
    play, recipe = fresh_copies(play, recipe)
    error = ""
    with isolated(seed):
        tracker = Tracker(recipe.build(), budget)
        try:
            play(tracker, seed)
        except Finished:
            pass
        except (Exception, SystemExit) as crash:
            error = describe(crash)
    run = Run(
        evaluations=np.array(list(tracker.answers), dtype=np.int64),
        values=np.array(list(tracker.answers.values()), dtype=float),
        spent=tracker.spent,
        budget=budget,
        chosen_at=np.array([nfev for nfev, _ in tracker.decisions], dtype=np.int64),
        chosen=np.array([solver for _, solver in tracker.decisions], dtype=str),
        members=np.array(list(tracker.members), dtype=str),
        member_evaluations=np.array(list(tracker.members.values()), dtype=np.int64),
        stopped_at_target=tracker.best <= tracker.target,
        error=error,
    )
    return vars(run)


def last_target(problem: Problem) -> float:
    """The value past which a run can gain no score: -inf under noise or without an optimum."""
    if problem.optimum is None or problem.noiseless is not None:
        return -math.inf
    return float(target_values(problem, problem.optimum).min())


def target_values(problem: Problem, optimum: float) -> Array:
    """The problem's targets as values of its objective, given its optimum or a stand-in."""
    return optimum + (problem.unit or abs(optimum) or 1.0) * np.asarray(problem.targets)


def problem_fingerprint(recipe: Recipe) -> str:
    """What a competitor can see of a problem, so a corrected optimum keeps the recorded runs.

    A user's objective may be costly, and counts by its code and data. A built-in one counts by
    its values at fixed points, so that its runs outlive edits to the rest of its suite.
    """
    problem = recipe.build()
    bounds = None if problem.bounds is None else np.array(problem.bounds, dtype=float)
    x0 = None if problem.x0 is None else np.array(problem.x0, dtype=float)
    functions = [problem.objective, *([problem.noiseless] if problem.noiseless else [])]
    if isinstance(recipe, UserRecipe):
        return fingerprint(recipe.name, bounds, x0, functions)
    shares = np.random.default_rng(0).random((SAMPLE_POINTS, recipe.dimension))
    if bounds is not None and np.isfinite(bounds).all():
        points = bounds[:, 0] + shares * (bounds[:, 1] - bounds[:, 0])
    else:
        points = (0.5 + shares) * (1.0 if x0 is None else x0)
    with np.errstate(all="ignore"):
        values = [f"{function(point):.12g}" for function in functions for point in points]
    return fingerprint(recipe.name, bounds, x0, values)


def fresh_copies(*things: object) -> Any:
    """A worker gets a fresh copy of any state that the user's closures hold, so every run must."""
    import cloudpickle

    return cloudpickle.loads(cloudpickle.dumps(things))


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Seed the global generators, which pycma and users' code draw from, and silence warnings."""
    with _one_run_at_a_time, warnings.catch_warnings(action="ignore"):
        before = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])  # noqa: NPY002
