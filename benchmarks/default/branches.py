"""Finds out what each choice earns, by branching a saved run at its decisions."""

import pickle
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probeselect.benchmarks.default.lessons import Lesson
from probeselect.benchmarks.problem import Array, Problem, last_target, target_values
from probeselect.models.adaptive.features import (
    FAR_HORIZON,
    feature_names,
    feature_rows,
    horizon,
    lookahead,
)
from probeselect.models.adaptive.selector import Adaptive
from probeselect.models.selector import Progress, Turn
from probeselect.optimizer import Optimizer
from probeselect.run.conductor import Conductor
from probeselect.solvers import SOLVERS
from probeselect.solvers.traits import TRAITS

# One branch serves several budgets: it is scored at these shares of its length.
CHECKPOINTS = (0.2, 0.5, 1.0)
# Now and then the trunk takes a random turn, to reach states that departures lead to.
EXPLORATION = 0.2
# The longest wait for a stall, in evaluations a variable.
STALL_PATIENCE = 150
# Solvers with a small share in the schedule rarely win, and get a branch with this chance on top.
OUTSIDER_CHANCE = 0.2
# The lessons are plain functions of reals, on which the schedule has no use for these slow solvers.
LEARNED = [name for name in SOLVERS if name not in ("model", "gp")]
INPUTS = tuple(feature_names(LEARNED, TRAITS))


@dataclass(frozen=True)
class Forced(Adaptive):
    """Makes one given choice, and follows the schedule from there."""

    turn: int = 0
    solver: str = ""

    def next_turn(self, progress: Progress) -> Turn:
        turn = super().next_turn(progress)
        return replace(turn, solver=self.solver) if len(progress.outcomes) == self.turn else turn


def record_branches(selector: Adaptive, lesson: Lesson) -> dict[str, Any]:
    """Branch a run at the first decision or stall after each moment, until the problem is solved.

    There is a row for each branch and checkpoint: its `features`, the `score` that it earned, its
    `solver`, whether the schedule would have chosen that (`scheduled`), and its `contest`, which
    it shares with the rows that it competes against.
    """
    recipe, moments, seed = lesson.recipe, lesson.moments, lesson.recipe.instance
    problem, rng = recipe.build(), np.random.default_rng(seed)
    # The schedule does not plan by budget, so a large one lets every branch run its length.
    budget = moments[-1] * 10 + 10 * FAR_HORIZON * recipe.dimension
    trunk = Optimizer(
        budget, problem.bounds, x0=problem.x0, seed=seed, selector=selector, noisy=False
    )
    rows = []
    for moment in moments:
        _run_turn(trunk, problem)
        while _is_early(_conductor(trunk).progress, moment, lesson) and not _solved(trunk, problem):
            if rng.random() < EXPLORATION and not lesson.at_stalls:
                choice = str(rng.choice(_candidates(selector, _conductor(trunk).progress)))
                _conductor(trunk).selector = _forced(selector, _conductor(trunk).progress, choice)
            _run_turn(trunk, problem)
        too_late = lesson.at_stalls and _conductor(trunk).progress.spent > 2 * moment + _patience(
            lesson
        )
        if _solved(trunk, problem) or too_late:
            break
        rows += _contests(selector, trunk, problem, rng)
    names = ("features", "score", "solver", "scheduled", "contest")
    return {name: np.array([row[i] for row in rows]) for i, name in enumerate(names)}


def _conductor(optimizer: Optimizer) -> Conductor:
    """A run gets a new one when it finds that a variable has another size."""
    return optimizer.run.search.conductor


def _candidates(selector: Adaptive, progress: Progress) -> list[str]:
    return [name for name in selector.schedule.usable(progress) if name in LEARNED]


def _is_early(progress: Progress, moment: int, lesson: Lesson) -> bool:
    stalled = progress.outcomes[-1].stalled and len(progress.outcomes) > 1
    waiting = lesson.at_stalls and not stalled and progress.spent < moment + _patience(lesson)
    return progress.spent < moment or waiting


def _patience(lesson: Lesson) -> int:
    return STALL_PATIENCE * lesson.recipe.dimension


def _forced(selector: Adaptive, progress: Progress, solver: str) -> Forced:
    return Forced(selector.portfolio, selector.schedule, turn=len(progress.outcomes), solver=solver)


def _solved(optimizer: Optimizer, problem: Problem) -> bool:
    return _conductor(optimizer).pool.best_value <= last_target(problem)


def _run_turn(optimizer: Optimizer, problem: Problem) -> None:
    """Up to the next decision that has a finished turn behind it."""
    last = _conductor(optimizer).progress.outcomes[-1:]
    while not optimizer.done:
        _step(optimizer, problem)
        outcomes = _conductor(optimizer).progress.outcomes
        if outcomes and not any(outcome is outcomes[-1] for outcome in last):
            return


def _step(optimizer: Optimizer, problem: Problem) -> list[float]:
    points = optimizer.ask()
    values = [problem.objective(point) for point in points]
    optimizer.tell(points, values)
    return values


def _contests(
    selector: Adaptive, trunk: Optimizer, problem: Problem, rng: np.random.Generator
) -> list[tuple[Any, ...]]:
    progress, schedule = _conductor(trunk).progress, selector.schedule
    d, scheduled = progress.dimension, schedule.choose(progress)
    length = lookahead(progress)
    solvers = [
        name
        for name in dict.fromkeys([*_candidates(selector, progress), scheduled])
        if name in (scheduled, progress.outcomes[-1].solver)
        or rng.random() < schedule.slots[name].share + OUTSIDER_CHANCE
    ]
    described = feature_rows(progress, INPUTS, solvers, scheduled)
    saved, rows = pickle.dumps(trunk), []
    for solver, features in zip(solvers, described, strict=True):
        branch = pickle.loads(saved)
        _conductor(branch).selector = _forced(selector, progress, solver)
        scores = _score_curve(branch, problem, length)
        for share in CHECKPOINTS:
            end = int(share * length)
            # The mean over the later half is steadier than the score at the very end.
            score = scores[end // 2 : end].mean()
            contest = progress.spent + share / 2
            row = np.array([horizon(end, d), *features[1:]], dtype=np.float32)
            rows.append((row, score, solver, solver == scheduled, contest))
    return rows


def _score_curve(optimizer: Optimizer, problem: Problem, length: int) -> Array:
    """The score after each further evaluation, rising smoothly from one target to the next."""
    assert problem.optimum is not None
    values = [_conductor(optimizer).pool.best_value]
    while len(values) < length and not _solved(optimizer, problem):
        values += _step(optimizer, problem)
    best = np.fmin.accumulate(np.pad(values, (0, length), mode="edge")[:length])
    gaps = np.log(target_values(problem, problem.optimum) - problem.optimum)
    reached = np.log(np.maximum(best - problem.optimum, np.exp(gaps.min())))
    return np.asarray(np.maximum((gaps.max() - reached) / np.ptp(gaps), 0.0))
