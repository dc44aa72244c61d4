"""The problems of one training: their runs in the store, and the scores of those."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from probeselect.benchmarks.comparing.scores import Scorer
from probeselect.benchmarks.comparing.study import Study
from probeselect.benchmarks.options import BudgetSpec, budgets_of
from probeselect.benchmarks.problem import Array, Problem, Recipe, last_target
from probeselect.benchmarks.recording.fingerprint import fingerprint, product_fingerprint
from probeselect.benchmarks.recording.runs import Trace
from probeselect.benchmarks.recording.store import Job, Record, Store

USUAL_BUDGET = "1000d"


class TrainingTask(NamedTuple):
    """A problem at one budget."""

    recipe: Recipe
    budget: int


def tasks_of(recipes: Sequence[Recipe], budgets: Sequence[BudgetSpec] | None) -> list[TrainingTask]:
    """Without `budgets`, each problem gets its own, or else the usual one."""
    return [
        TrainingTask(recipe, budget.evaluations(recipe.dimension))
        for recipe in recipes
        for budget in budgets or budgets_of(getattr(recipe, "budget", USUAL_BUDGET))
    ]


class Order(NamedTuple):
    """`record(*arguments, recipe, budget, seeds)` on each task. The `label` decides the seeds."""

    record: Callable[..., dict[str, Any]]
    arguments: tuple[Any, ...]
    tasks: Sequence[TrainingTask]
    label: str
    runs: int = 1


class Ground:
    """`failures` has a line for each run that crashed. Such a run keeps what it had found."""

    def __init__(self, store: Store, seed: int) -> None:
        self._store, self._seed = store, seed
        self._keys: dict[str, str] = {}
        self._stated: dict[str, Problem] = {}
        self._ends: dict[str, list[Trace]] = defaultdict(list)
        self.failures: list[str] = []

    def admit(self, tasks: Sequence[TrainingTask]) -> None:
        """Check problems before their first run, and drop stored runs that no longer hold."""
        new = {task.recipe.name: task.recipe for task in tasks}
        study = Study([recipe for name, recipe in new.items() if name not in self._keys], [], [])
        study.check()
        study.discard_stale(self._store)
        for recipe in study.recipes:
            problem = recipe.build()
            self._keys[recipe.name] = study.key(recipe, last_target(problem))
            # Only what scoring needs: thousands of objectives would fill the memory.
            self._stated[recipe.name] = replace(problem, objective=float, noiseless=None)

    def record(self, orders: Sequence[Order]) -> list[list[Record]]:
        """For each order, the record of each task. They are made together, to keep workers busy."""
        tasks = [task for order in orders for task in order.tasks]
        self.admit(tasks)
        jobs = [self._jobs(order) for order in orders]
        # The longest first, so that no worker is left with one at the end.
        queue = sorted(zip(tasks, chain(*jobs), strict=True), key=lambda pair: -pair[0].budget)
        if lost := self._store.record_missing(job for _, job in queue):
            name = next(task.recipe.name for task, job in queue if job.key in lost)
            raise ValueError(f"The runs on {name} were lost: {next(iter(lost.values()))}")
        records = [[self._store.get(job.key) or {} for job in own] for own in jobs]
        for task, record in zip(tasks, chain(*records), strict=True):
            self._note(task, record)
        return records

    def score(self, task: TrainingTask, values: ArrayLike) -> Array:
        """The share of the targets that each value reaches."""
        return self._scorer(task).score(values)

    def smooth_score(self, task: TrainingTask, values: ArrayLike) -> Array:
        """The score, rising evenly from one target to the next, so that any gain teaches."""
        scorer = self._scorer(task)
        steps = np.log(np.sort(scorer.problem.targets))
        with np.errstate(all="ignore"):
            gaps = np.log(np.maximum(scorer.gap(values), 0))
        return np.asarray(np.interp(gaps, steps, np.linspace(1, 0, len(steps))))

    def _scorer(self, task: TrainingTask) -> Scorer:
        name = task.recipe.name
        return Scorer(task.recipe, self._stated[name], self._ends[name])

    def _jobs(self, order: Order) -> list[Job]:
        code = fingerprint(product_fingerprint(), order.record, order.arguments)
        jobs = []
        for recipe, budget in order.tasks:
            first = zlib.crc32(f"{recipe.name} {budget} {order.label} {self._seed}".encode())
            seeds = tuple(range(first, first + order.runs))
            work = partial(order.record, *order.arguments, recipe, budget, seeds)
            jobs.append(Job(f"{self._keys[recipe.name]}/{fingerprint(code, budget, seeds)}", work))
        return jobs

    def _note(self, task: TrainingTask, record: Record) -> None:
        name = task.recipe.name
        self.failures += [f"on {name}: {error}" for error in record["error"] if error]
        if self._stated[name].optimum is None:
            times = np.array([0, task.budget + task.recipe.dimension + 1])
            ends = zip(record["early"], record["final"], strict=True)
            self._ends[name] += [Trace(times, np.array(values)) for values in ends]
