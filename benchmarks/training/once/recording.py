"""From problems to training cases: what the probe saw, and what each choice would have earned.

Solvers that share nothing run as they would alone. So one run of each, the same that a benchmark
records, gives its score at every budget and after any probe. Those runs keep only improvements,
and the probe's values come from a short run of their own. The few evaluations that the loop repeats
to notice noise may fall elsewhere in a live run; nothing else differs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from probeselect import solve
from probeselect.benchmarks.comparing.competitors import solver_competitor
from probeselect.benchmarks.comparing.scores import Scorer
from probeselect.benchmarks.comparing.study import Study
from probeselect.benchmarks.options import BudgetSpec
from probeselect.benchmarks.problem import Array, Recipe
from probeselect.benchmarks.recording.runs import Trace, fresh_copies, isolated
from probeselect.benchmarks.recording.store import Job, Record, Store
from probeselect.benchmarks.recording.tracker import Finished, Tracker
from probeselect.models.probe import Probe, probe_turn
from probeselect.models.selector import Member, Progress, Turn
from probeselect.run.answer.repeats import LEAST_BUDGET

# Room for the evaluations that the loop makes itself, such as that of x0.
SPARE_EVALUATIONS = 100
NOISY = "the objective is noisy, so its recorded scores would be luck"


@dataclass(frozen=True)
class TrainingCase:
    """One problem at one budget.

    Each solver scores `earned` if it is chosen after the probe, and `alone` with the whole budget.
    """

    recipe: Recipe
    budget: BudgetSpec
    row: Array
    earned: Array
    alone: Array


def record_cases(
    recipes: Sequence[Recipe],
    portfolio: Mapping[str, Member],
    probe: Probe,
    budgets: Sequence[BudgetSpec],
    store: Store,
    *,
    seed: int,
) -> tuple[list[TrainingCase], list[str]]:
    """Record what is missing. Returns the cases, and a line for each run that failed."""
    competitors = {name: solver_competitor(name, member) for name, member in portfolio.items()}
    study = Study(recipes, list(competitors.values()), budgets, seed)
    study.check()
    study.discard_stale(store)
    probing = {name: portfolio[name] for name in probe.solvers}
    code = [competitors[name].fingerprint for name in probe.solvers]
    jobs = {}
    for recipe in recipes:
        plan = probe.plan(recipe.dimension, budgets[-1].evaluations(recipe.dimension))
        run_seed = study.run_seed(recipe)
        key = study.key(recipe, "probe", code, plan, run_seed)
        jobs[recipe.name] = Job(key, partial(_record_probe, recipe, probing, plan, run_seed))
    failed = store.record_missing(jobs.values())
    if len(failed) == len(jobs):
        raise ValueError(f"The probe failed on every problem: {next(iter(failed.values()))}")
    lost = study.record(store)

    cases, failures = [], []
    for recipe, problem, runs in study.runs(store, lost):
        key = jobs[recipe.name].key
        if key in failed:
            failures.append(f"the probe on {recipe.name}, which is left out: {failed[key]}")
            continue
        longest = {name: runs[name][budgets[-1]] for name in portfolio}
        failures += [
            f"{n} on {recipe.name}: {run.error}" for n, run in longest.items() if run.error
        ]
        scorer = Scorer(recipe, problem, longest.values())
        record = store.get(key) or {}
        for budget in budgets:
            at_budget = {name: runs[name][budget] for name in portfolio}
            cases.append(_case(scorer, budget, probe, record, at_budget))
    return cases, failures


def _case(
    scorer: Scorer, budget: BudgetSpec, probe: Probe, record: Record, runs: Mapping[str, Trace]
) -> TrainingCase:
    dimension = scorer.recipe.dimension
    total = budget.evaluations(dimension)
    plan = probe.plan(dimension, total)
    trajectories = [record[f"values of {name}"][:length] for name, length in plan.items()]
    first = int(scorer.problem.x0 is not None)
    probed = min(float(runs[name].value_at(first + length)) for name, length in plan.items())
    # A live run's last evaluation repeats its answer.
    left = total - sum(plan.values()) - (total >= LEAST_BUDGET)
    resumed = [run.value_at(left + plan.get(name, 0)) for name, run in runs.items()]
    return TrainingCase(
        scorer.recipe,
        budget,
        probe.row(trajectories, dimension, total),
        earned=scorer.score(np.minimum(resumed, probed)),
        alone=scorer.score([run.value_at(total) for run in runs.values()]),
    )


@dataclass(frozen=True)
class _Listener:
    """A selector that probes, keeps what a real one would read, and ends the run."""

    portfolio: Mapping[str, Member]
    plan: Mapping[str, int]
    heard: Record = field(default_factory=dict)
    shares: bool = False

    def check(self, dimension: int, budget: int) -> None:
        """Any run will do."""

    def next_turn(self, progress: Progress) -> Turn:
        if "noisy" in progress.traits:
            raise ValueError(NOISY)
        turn = probe_turn(self.plan, progress)
        if turn is None:
            self.heard.update({f"values of {n}": progress.trajectory(n) for n in self.plan})
            raise Finished
        return turn


def _record_probe(
    recipe: Recipe, portfolio: Mapping[str, Member], plan: Mapping[str, int], seed: int
) -> Record:
    recipe, portfolio = fresh_copies(recipe, portfolio)
    listener = _Listener(portfolio, plan)
    budget = 2 * sum(plan.values()) + SPARE_EVALUATIONS
    with isolated(seed):
        problem = recipe.build()
        if problem.noiseless is not None:
            raise ValueError(NOISY)
        if "workers" in problem.traits():
            raise ValueError("it has simulated workers, and training counts evaluations")
        tracker = Tracker(problem, budget)
        try:
            result = solve(
                tracker.evaluate,
                budget,
                problem.bounds,
                x0=problem.x0,
                constraints=problem.constraints,
                seed=seed,
                selector=listener,
            )
        except Finished:
            return listener.heard | {"witnesses": tracker.witnesses()}
        except SystemExit as error:
            raise RuntimeError(f"the run called exit({error.code})") from error
    raise ValueError(result.message)
