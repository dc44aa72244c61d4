"""A run's verdicts at several moments, each beside the truth."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from probeselect import Result, solve
from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.verdicts.truth import Surroundings
from probeselect.problem.outputs import layout_of

# A gain or a gap is clear if it is this many times the problem's last target.
CLEARLY = 10.0
# Another optimum is worse than the global one by this share of the problem's gap at least.
ELSEWHERE = 1e-3
# The share by which a standard error may differ.
AGREEMENT = 0.05


def results(problem: Problem, moments: list[int], seed: int, **options: Any) -> list[Result]:
    """One run, as it stands after each of these numbers of evaluations."""
    taken = []

    def take(intermediate_result: Result) -> None:
        if intermediate_result.nfev in moments:
            taken.append(intermediate_result)

    bounds, x0 = problem.as_arrays()
    solve(problem.objective, max(moments), bounds, x0=x0, seed=seed, callback=take, **options)
    return taken


@np.errstate(all="ignore")
def truth(problem: Problem, result: Result) -> dict[str, Any]:
    """The `gap` to the optimum and the `gain` of a polish, in last targets, and the errors."""
    assert result.verdict and problem.optimum is not None
    around = Surroundings(problem, result.verdict.facts.space, result.x)
    last = (problem.unit or 1.0) * float(problem.targets.min())
    gap = (around.value - problem.optimum) / last
    # Noise hides what lies far below it, and the verdict claims no more.
    hidden = (result.noise or 0.0) / last
    overdetermined = layout_of(result.outputs).residuals > len(result.x)
    return {
        "gap": gap,
        "gain": around.polish() / last if gap > CLEARLY else 0.0,
        "clear": max(CLEARLY, hidden),
        "far": max(CLEARLY, hidden, ELSEWHERE * (problem.unit or 1.0) / last),
        "errors": around.standard_errors() if overdetermined else None,
    }


def compared(result: Result, true: dict[str, Any]) -> dict[str, Any]:
    """What a row of the table counts."""
    converged, solved = result.converged is True, true["gap"] <= 1
    several = converged and result.optima[0].searches > 1
    row = {
        "converged": converged,
        "hasty": converged and true["gain"] > true["clear"],
        "solved": solved,
        "denied": solved and result.converged is False,
        "unsure": solved and result.converged is None,
        "several": several,
        "local": several and true["gap"] > true["far"],
    }
    if converged and true["errors"] is not None and not result.active:
        given, withheld = np.isfinite(result.stderr), np.isnan(result.stderr)
        off = given & ~np.isclose(result.stderr, true["errors"], rtol=AGREEMENT, atol=0)
        row |= {"parameters": len(given), "given": given.sum()}
        row |= {"withheld": withheld.sum(), "off": off.sum()}
    return {name: int(count) for name, count in row.items()}


def cases(
    recipe: Recipe, budgets: tuple[int, ...], seed: int, **options: Any
) -> Iterator[dict[str, Any]]:
    """A row for each budget, in evaluations a variable, at which there is a feasible answer."""
    problem = recipe.build()
    for result in results(problem, [b * recipe.dimension for b in budgets], seed, **options):
        if result.success:
            yield compared(result, truth(problem, result))
