"""One run of one plain solver, as the study records it."""

from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Recipe, last_target
from probeselect.models import Member, SingleSolver
from probeselect.optimizer import Optimizer

# In the order in which the paper joins trajectories.
POPULATIONS = {"cma": 10, "pso": 40, "de": 30}
PORTFOLIO = {
    name: Member({"population": size, "restarts": False, "textbook": True})
    for name, size in POPULATIONS.items()
}
GENERATIONS = 7
# A solver has frozen once no value has moved by a hundredth of the last target for this long.
FROZEN_CHANGE = 1e-10
FROZEN_GENERATIONS = 50


def record_solver(
    recipe: Recipe, solver: str, seed: int, budget: int, audited: bool = False
) -> dict[str, Any]:
    """A run's first generations in full, and then its improvements.

    It ends at the last target, or on freezing. An `audited` run notes when it froze and carries
    on, which shows what stopping there would have lost.
    """
    problem = recipe.build()
    target, probe = last_target(problem), GENERATIONS * POPULATIONS[solver]
    alone = SingleSolver(solver, PORTFOLIO[solver])
    optimizer = Optimizer(budget, problem.bounds, seed=seed, selector=alone, noisy=False)
    previous, still, spent, frozen_at, solved = np.empty(0), 0, 0, 0, False
    while not optimizer.done:
        points = optimizer.ask()
        values = np.array([problem.objective(point) for point in points])
        optimizer.tell(points, values)
        spent += len(values)
        same = len(values) == len(previous) and np.abs(values - previous).max() <= FROZEN_CHANGE
        previous, still = values, still + 1 if same else 0
        if still == FROZEN_GENERATIONS and not frozen_at:
            frozen_at = spent
        solved = solved or values.min() <= target
        if (solved and spent > 2 * probe) or (frozen_at and not audited):
            break
    trajectory = optimizer.result().history.fun
    improved = np.flatnonzero(np.diff(np.minimum.accumulate(trajectory), prepend=np.inf) < 0)
    return {
        "probe": trajectory[:probe],
        "evaluations": improved + 1,
        "values": trajectory[improved],
        "spent": len(trajectory),
        "frozen_at": frozen_at,
    }
