"""Each table is a study on the harness, at some instances of a suite."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from probeselect import solve
from probeselect.benchmarks.measuring import Bench, by_problem, lead

Rows = Iterator[dict[str, str]]

# One or two BBOB functions from each group.
MIXED_FUNCTIONS = (1, 3, 7, 8, 10, 14, 17, 21)
# The sphere, Rosenbrock, the ellipsoid, different powers, Schaffer and Gallagher.
ROUND_FUNCTIONS = (1, 8, 10, 14, 17, 21)
MOST_ROUNDS = 10_000
ASYNCHRONOUS = ("default+async", "default", "optuna", "async-cma")
STRAGGLER_FAMILIES = (*MIXED_FUNCTIONS, "growth", "survival", "minimax", "chain")
# By workers. They allow 300 to 1600 evaluations; much earlier, every score is near 0.
TIMES = {4: (180, 480), 8: (120, 300), 32: (50, 120)}
COSTLY = "optuna"  # its cost grows as the square of the evaluations


def constraints(bench: Bench, instances: Sequence[int], budgets: Sequence[int] = (50, 500)) -> Rows:
    """Mean scores, with SciPy given twice the budget, and our worst relative error."""
    problems = {"suite": "constrained", "instances": instances}
    ours = bench.rows(problems, "default", [f"{b}d" for b in budgets])
    theirs = bench.scores(problems, "constrained-de", [2 * b for b in budgets])
    for design, runs in ours.groupby("family", sort=False):
        row = {"Design": design, "d": str(runs.dimension.max())}
        for b in budgets:
            at_budget = runs[runs.budget == f"{b}d"]
            row[f"Ours, {b}d"] = f"{at_budget.score.mean():.2f}"
            row[f"SciPy, {2 * b}d"] = f"{theirs.loc[design][2 * b, 'constrained-de'].mean():.2f}"
        yield row | {f"Our worst error, {b}d": f"{at_budget.gap.max():.1e}"}


def _luckiest(objective: Any, budget: int, bounds: Any, seed: int) -> None:
    """The default's run without its answer, so that its best sample is scored."""
    solve(objective, budget, bounds, seed=seed)


def noise(bench: Bench, instances: Sequence[int], budgets: Sequence[int] = (100, 1000)) -> Rows:
    """Medians, in deviations of the noise."""
    problems = {"suite": "noisy-bowl", "dims": (2, 5, 10), "instances": instances}
    names = [f"{budget}d" for budget in budgets]
    ours, lucky = (
        bench.rows(problems, "default", names),
        bench.rows(problems, [_luckiest], names[-1]),
    )
    last = ours[ours.budget == names[-1]]
    columns = {f"True error at `x`, {name}": ours[ours.budget == name] for name in names} | {
        f"The luckiest sample's, {names[-1]}": lucky,
        f"Error of `fun`, {names[-1]}": last.assign(best=(last.claimed - last.best).abs()),
    }
    for d in problems["dims"]:
        errors = {title: runs.best[runs.dimension == d] for title, runs in columns.items()}
        yield {"d": str(d)} | {title: f"{error.median():.2g}" for title, error in errors.items()}


def mixed(bench: Bench, instances: Sequence[int], budgets: Sequence[int] = (50, 100)) -> Rows:
    """Mean scores by function, and our lead over them all."""
    problems = {"suite": "mixed", "functions": MIXED_FUNCTIONS, "instances": instances}
    scores = bench.scores(problems, {"Ours": "default", "Optuna": "optuna"}, budgets)
    for label, part in [*scores.groupby("family", sort=False), ("all", scores)]:
        row = {"Function": label}
        for b in budgets:
            row |= {f"{name}, {b}d": f"{mean:.2f}" for name, mean in part[b].mean().items()}
            whole = part is scores
            row[f"Lead, {b}d"] = lead(part[b, "Ours"], part[b, "Optuna"]) if whole else ""
        yield row


def rounds(
    bench: Bench, instances: Sequence[int], functions: Sequence[int] = ROUND_FUNCTIONS
) -> Rows:
    """Median rounds to the target with one worker and with eight; inf if it was not reached."""
    solvers = {"probeselect": "default", "pycma": "parallel-cma", "SciPy DE": "parallel-de"}
    problems = {"functions": functions, "dims": 5, "instances": instances}
    medians = []
    for suite in ("rounds-1", "rounds-8"):
        runs = bench.rows({"suite": suite, **problems}, solvers, MOST_ROUNDS)
        needed = runs.spent.where(runs.score == 1, math.inf)
        medians.append(needed.groupby([runs.family, runs.solver]).median())
    for number in functions:
        cells = {n: " → ".join(f"{m[f'f{number}', n]:.0f}" for m in medians) for n in solvers}
        yield {"Function": str(number), **cells}


def asynchronous(
    bench: Bench,
    instances: Sequence[int],
    solvers: Sequence[str] = ASYNCHRONOUS,
    full: bool = False,
) -> Rows:
    """At equal times: the workers' busy share, the score, and the first competitor's lead.

    Only the `full` table has every family, and Optuna at the later time.
    """
    families = None if full else STRAGGLER_FAMILIES
    for workers, times in TIMES.items():
        problems = {"suite": f"stragglers-{workers}", "functions": families, "instances": instances}
        for time in times:
            names = [name for name in solvers if full or time == times[0] or name != COSTLY]
            if not names:
                continue
            runs = bench.rows(problems, names, time)
            scores, busy = (by_problem(runs, column)[str(time)] for column in ("score", "busy"))
            for name in names:
                first = name == names[0]
                yield {
                    "Workers": str(workers),
                    "Time": str(time),
                    "Competitor": f"`{name}`",
                    "Busy": f"{busy[name].mean():.0%}",
                    "Score": f"{scores[name].mean():.3f}",
                    "The first's lead": "" if first else lead(scores[names[0]], scores[name]),
                }
