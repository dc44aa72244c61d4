"""The selectors at work on BBOB instances that they were not trained on.

Each problem is solved five times with the same seed: by `classic`, which pays for its probe, by the
default, and by each of classic's three solvers alone.
"""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import ioh
import numpy as np

from probeselect import Result, solve

SOLVERS = ("cma", "pso", "de")
INSTANCE = 1
SEED = 1
PRECISION = 1e-8
SEPARABLE_COUPLED_RUGGED = (3, 10, 17)


def cells(values: Iterable[object], style: str = "") -> str:
    return "".join(f"{value:>8{style}}" for value in values)


def outcome(result: Result, optimum: float) -> str:
    gap = result.fun - optimum
    return f"{result.nfev}" if gap <= PRECISION else f"({gap:.0e})"


def show(functions: Iterable[int], dimension: int, budget: int) -> None:
    print(f"\n{dimension} variables, budget {budget}")
    print(f"{'':22}{'distance after the probe':>24}{'':8}{'selectors':>16}{'solvers alone':>24}")
    print(f"{'':22}{cells([*SOLVERS, 'choice', 'classic', 'default', *SOLVERS])}")
    choices: Counter[str] = Counter()
    solved = np.zeros(2 + len(SOLVERS), dtype=int)
    for function in functions:
        problem = ioh.get_problem(function, INSTANCE, dimension)
        optimum = problem.optimum.y
        run = partial(solve, problem, budget, seed=SEED, target=optimum + PRECISION)
        classic = run(selector="classic")
        results = [classic, run(), *(run(solver=solver) for solver in SOLVERS)]
        solved += [result.fun - optimum <= PRECISION for result in results]
        choices[classic.solver] += 1
        probe = slice(classic.decisions[0].nfev if classic.decisions else None)
        gaps, sources = classic.history.fun[probe] - optimum, classic.history.solver[probe]
        probed = cells([gaps[sources == solver].min(initial=np.inf) for solver in SOLVERS], ".0e")
        outcomes = cells([classic.solver, *(outcome(result, optimum) for result in results)])
        print(f"f{function:<3}{problem.meta_data.name:18.18}{probed}{outcomes}")
    print(f"{'solved':54}{cells(solved)}")
    tally = ", ".join(f"{solver} on {count}" for solver, count in choices.most_common())
    print(f"classic chose {tally}.")


if __name__ == "__main__":
    print(f"BBOB, instance {INSTANCE}: the evaluations that it took to come within {PRECISION}")
    print("of the optimum, or in brackets the distance that was left.")
    show(range(1, 25), dimension=2, budget=600)
    show(SEPARABLE_COUPLED_RUGGED, dimension=5, budget=4000)
