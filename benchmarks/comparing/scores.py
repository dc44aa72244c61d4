"""From one problem's runs to its scores, curves and running times."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probeselect.benchmarks.options import BudgetSpec
from probeselect.benchmarks.problem import Array, Problem, Recipe, target_values
from probeselect.benchmarks.recording.runs import Trace

CURVE_POINTS = 100  # 7% apart over three decades of evaluations
# A best value this far below the starting ones is zero but for rounding, and is no use as a unit.
ZERO_SHARE = 1e-8

Row = dict[str, Any]


def with_optimum(problem: Problem, runs: Collection[Trace], dimension: int) -> Problem:
    """The problem, with the best value of these runs as its optimum if it has none."""
    optimum, unit = problem.optimum, problem.unit
    if optimum is None:
        optimum = min(float(run.values.min(initial=math.inf)) for run in runs)
        early = [float(run.value_at(dimension + 1)) - optimum for run in runs]
        descents = [descent for descent in early if math.isfinite(descent)] or [0.0]
        optimum = optimum if math.isfinite(optimum) else 0.0
        unit = unit or max(abs(optimum), ZERO_SHARE * float(np.median(descents)))
    return replace(problem, optimum=optimum, unit=unit or abs(optimum) or 1.0)


def grid(budgets: Sequence[BudgetSpec]) -> Array:
    """Where curves are sampled, in the budgets' own unit. Every budget is among the points."""
    counts = [budget.count for budget in budgets]
    return np.union1d(np.geomspace(min(1, counts[-1] / 10), counts[-1], CURVE_POINTS), counts)


class Scorer:
    """Measures runs on one problem. `runs` are all of them, in case its optimum is unknown."""

    def __init__(self, recipe: Recipe, problem: Problem, runs: Collection[Trace]) -> None:
        self.recipe = recipe
        self.problem = with_optimum(problem, runs, recipe.dimension)
        self.optimum = self.problem.optimum or 0.0
        self.unit = self.problem.unit or 1.0
        self.thresholds = target_values(self.problem, self.optimum)

    def score(self, values: ArrayLike) -> Array:
        """The share of the targets that each value reaches."""
        return np.asarray((np.asarray(values)[..., None] <= self.thresholds).mean(axis=-1))

    def gap(self, values: ArrayLike) -> Array:
        return np.asarray((np.asarray(values) - self.optimum) / self.unit)

    def curve(self, runs: dict[BudgetSpec, Trace]) -> Array:
        """Values on the `grid`, each from the run with the smallest budget that reaches so far."""
        points = grid(list(runs))
        values = np.empty(len(points))
        for budget, run in reversed(runs.items()):
            within = points <= budget.count
            scale = budget.evaluations(self.recipe.dimension) / budget.count
            values[within] = run.value_at(points[within] * scale)
        return values

    def row(self, solver: str, budget: BudgetSpec, run: Trace) -> Row:
        """One line of the table of scores."""
        evaluations = budget.evaluations(self.recipe.dimension)
        best = float(run.value_at(evaluations))
        return {
            **self._labels(solver),
            "budget": str(budget),
            "evaluations": evaluations,
            "spent": min(run.spent, evaluations),
            "score": float(self.score(best)),
            "best": best,
            "gap": float(self.gap(best)),
            "chosen": str(run.chosen[-1]) if len(run.chosen) else "",
            "probe": int(run.chosen_at[0]) if len(run.chosen_at) else 0,
            "busy": run.busy,
            "claimed": run.claimed,
            "error": run.error,
        }

    def hits(self, solver: str, run: Trace) -> Iterator[Row]:
        """What the run spent on the middle target and on the last, and whether it got there."""
        targets = np.asarray(self.problem.targets)
        order = np.argsort(-targets)
        for level, index in (("middle", order[len(order) // 2]), ("last", order[-1])):
            reached = run.evaluations[run.values <= self.thresholds[index]]
            yield {
                **self._labels(solver),
                "level": level,
                "target": float(targets[index]),
                "reached": bool(len(reached)),
                "spent": int(reached[0]) if len(reached) else run.spent,
            }

    def shares(self, solver: str, run: Trace) -> Iterator[Row]:
        """The share of the run's evaluations that went to each member of a portfolio."""
        total = run.member_evaluations.sum()
        for member, count in zip(run.members, run.member_evaluations, strict=True):
            yield {**self._labels(solver), "member": str(member), "share": count / total}

    def _labels(self, solver: str) -> Row:
        recipe = self.recipe
        return {
            "solver": solver,
            "problem": recipe.name,
            "family": recipe.family,
            "dimension": recipe.dimension,
            "instance": recipe.instance,
        }
