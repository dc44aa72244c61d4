"""What the paper leaves open: the score of a run that probes, chooses and resumes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from probeselect.benchmarks.bootstrap import paired_bootstrap
from probeselect.benchmarks.comparing.scores import Scorer
from probeselect.benchmarks.paper.data import SOLVERS, Data, Integers
from probeselect.benchmarks.problem import Array, Recipe, last_target
from probeselect.benchmarks.recording.runs import Trace
from probeselect.benchmarks.recording.store import Store
from probeselect.models import Selector
from probeselect.solving import solve

BUDGETS = (1000, 2500, 10_000, 100_000)
# Longer runs cost minutes, and replay gives the same values.
LIVE_BUDGETS = BUDGETS[:2]


def run_live(recipe: Recipe, seed: int, selector: Selector) -> dict[str, Any]:
    """The best value at each of `LIVE_BUDGETS`, in a real run."""
    problem = recipe.build()
    result = solve(
        problem.objective,
        LIVE_BUDGETS[-1],
        problem.bounds,
        seed=seed,
        selector=selector,
        noisy=False,
        target=last_target(problem),
    )
    return {"values": [result.history.fun[:budget].min() for budget in LIVE_BUDGETS]}


def replay(data: Data, choices: Integers, budget: int) -> Array:
    """Each case's best value had all three probed, and its choice had the rest of the budget.

    A solver's points do not depend on the others, so its recorded run is what it would do.
    """
    probed = np.hstack(list(data.probes.values()))
    resumed = [
        data.runs[solver][case].value_at(budget - probed.shape[1] + data.probes[solver].shape[1])
        for case, solver in enumerate(np.array(SOLVERS)[choices])
    ]
    return np.asarray(np.minimum(probed.min(axis=1), resumed))


def warm_start_table(
    store: Store, data: Data, selector: Selector, choosers: Mapping[str, Integers]
) -> pd.DataFrame:
    """Mean scores at equal total budgets, and the gain over the best single solver.

    Its interval resamples functions. Each of `choosers` is a choice for each case, to replay.
    """
    scorers = [Scorer(case.recipe, case.recipe.build(), [Trace()]) for case in data.cases]
    records = store.map(run_live, [(case.recipe, case.seed, selector) for case in data.cases])
    live = dict(zip(LIVE_BUDGETS, np.array([r["values"] for r in records]).T, strict=True))
    rows = []
    for budget in (budget for budget in BUDGETS if budget <= data.budget):
        values = {solver: data.values_at(solver, budget) for solver in SOLVERS}
        values |= {"selector paper, live": live[budget]} if budget in live else {}
        values |= {name: replay(data, choices, budget) for name, choices in choosers.items()}
        scores = {
            name: np.array([s.score(value) for s, value in zip(scorers, found, strict=True)])
            for name, found in values.items()
        }
        best_single = max((scores[solver] for solver in SOLVERS), key=np.mean)
        for name, score in scores.items():
            gain = paired_bootstrap(score - best_single, groups=data.functions)
            rows.append((budget, name, score.mean(), *gain))
    return pd.DataFrame(rows, columns=["budget", "run", "score", "gain", "low", "high"]).round(3)
