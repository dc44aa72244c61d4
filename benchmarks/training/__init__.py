"""Training a selector from fresh runs: record, fit, validate, save."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from probeselect.benchmarks.options import BudgetSpec, budgets_of, check_workers
from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.recording.store import Store
from probeselect.benchmarks.suites import load_suite
from probeselect.benchmarks.training.adaptive.ground import USUAL_BUDGET, Ground, tasks_of
from probeselect.benchmarks.training.adaptive.outcome import AdaptiveTraining
from probeselect.benchmarks.training.adaptive.rounds import RUNS_A_VISIT, Course, train_adaptive
from probeselect.benchmarks.training.adaptive.starting import first_policy, read_base
from probeselect.benchmarks.training.adaptive.validation import hold_out
from probeselect.benchmarks.training.once.fitting import read_model, train_once
from probeselect.benchmarks.training.once.outcome import Training
from probeselect.benchmarks.training.once.probe import check_room, read_probe
from probeselect.benchmarks.training.portfolio import read_portfolio
from probeselect.options import read_count, read_seed, unknown

__all__ = ["AdaptiveTraining", "Training", "train"]

KINDS = ("adaptive", "once")
ROUNDS, MOST_ROUNDS = 5, 1000
# By default the problems share about this many runs, and one has no more than `USUAL_RUNS`.
ALL_RUNS, USUAL_RUNS, MOST_RUNS = 800, 20, 100_000

Trainer = Callable[[Store, dict[str, Any]], AdaptiveTraining | Training]


def train(
    suite: str | Iterable[Problem] = "bbob",
    *,
    functions: Iterable[int | str] | int | str | None = None,
    dims: Iterable[int] | int | None = None,
    instances: Iterable[int] | int | None = None,
    mixtures: Iterable[int] | None = None,
    budget: object = None,
    kind: str | None = None,
    solvers: Any = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    base: Any = None,
    rounds: int | None = None,
    runs: int | None = None,
    validation: str | Iterable[Problem] | None = None,
    probe: str | Iterable[str] | None = None,
    share: float | None = None,
    generations: int | None = None,
    inputs: str | None = None,
    model: Any = None,
    trees: int | None = None,
    out: str | os.PathLike[str] | None = None,
    store: str | os.PathLike[str] | None = None,
    workers: int = -1,
    seed: int = 0,
    progress: bool = True,
) -> AdaptiveTraining | Training:
    """Adapt the default selector to some problems, or train one that probes and decides once.

    Parameters
    ----------
    suite, functions, dims, instances
        The problems, as for `load_suite`: a built-in suite, `"module:attribute"` or a list.
    mixtures
        Instances of ManyAffine to train on too, in the same dimensions.
    budget
        One or several, such as `5000` or `["100d", "1000d"]`. By default `"1000d"`, and in the
        `blend` suites each problem's own.
    kind
        `"adaptive"` or `"once"`. By default adaptive, unless an option of the other is given.
    solvers
        Built-in names, your own classes or `"module:Class"`, in a list or in a mapping that names
        them. They join an adaptive portfolio, and are tried more often than the rest of it. For
        `"once"` they are the whole portfolio, which by default is `cma`, `pso` and `de`.
    settings
        Keywords by solver, such as `{"cma": {"population": 10}}`.
    base
        Adaptive: the selector to start from and to beat. `"default"`, `"schedule"`, or your own.
    rounds, runs
        Adaptive: how often the selector is fitted, and the runs in all on a problem at a budget.
    validation
        Adaptive: a suite to validate on, in place of a third of the problems.
    probe
        Once: the solvers that probe, in order. By default, all.
    share, generations
        Once: the probe's length. At most this share of any budget (0.15), or this many generations
        of each solver, which ties the selector to one dimension.
    inputs
        Once: what the model reads. Unit-free `"features"`, or with `generations` the raw `"best"`
        (so far) or `"current"` values.
    model, trees
        Once: `"forest"` (predicts scores) or `"rotation"` (sktime's Rotation Forest), and their
        number of trees; or any scikit-learn or sktime classifier.
    out
        Where to save the selector.
    store
        The folder of recorded runs, which `benchmark` can share. Only missing runs are made.
        By default `mine-runs` beside `out="mine.npz"`, and without `out` none is kept.
    workers, seed, progress
        joblib's `n_jobs`, which does not change the result; the seed of the runs and the model;
        and whether to show progress bars.
    """
    if isinstance(suite, str) and suite.partition("-")[0] == "applied":
        raise ValueError("The applied suite is kept for testing. Train on generated instead.")
    check_workers(workers)
    adaptive = _given(base=base, rounds=rounds, runs=runs, validation=validation)
    once = _given(
        probe=probe, share=share, generations=generations, inputs=inputs, model=model, trees=trees
    )
    kind = _read_kind(kind, {"adaptive": adaptive, "once": once})
    recipes = load_suite(suite, functions=functions, dims=dims, instances=instances)
    sizes = sorted({recipe.dimension for recipe in recipes})
    if mixtures is not None:
        recipes += load_suite("manyaffine", dims=sizes, instances=mixtures)
    recipes = list({recipe.name: recipe for recipe in recipes}.values())
    budgets, seed = None if budget is None else budgets_of(budget), read_seed(seed)
    read = (
        partial(_read_adaptive, **adaptive) if kind == "adaptive" else partial(_read_once, **once)
    )
    trainer = read(recipes, budgets, solvers, settings or {}, seed)
    if out is not None:
        _check_writable(Path(out))
        store = store or Path(out).with_name(f"{Path(out).stem}-runs")
    about = {
        "suite": suite if isinstance(suite, str) else "a list",
        "problems": len(recipes),
        "dims": sizes,
        "budget": [str(one) for one in budgets or ()],
        "seed": seed,
    }
    with TemporaryDirectory() as scratch, Store(store or scratch, workers, progress) as recorded:
        training = trainer(recorded, about)
    if out is not None:
        training.selector.save(out)
    return training


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _read_kind(kind: str | None, options: Mapping[str, Mapping[str, Any]]) -> str:
    kind = ("once" if options["once"] else "adaptive") if kind is None else kind
    if kind not in KINDS:
        raise ValueError(unknown("kind", str(kind), KINDS))
    for other, given in options.items():
        if other != kind and given:
            raise ValueError(
                f"{next(iter(given))} is an option of kind={other!r}, and this training is of "
                f"kind={kind!r}."
            )
    return kind


def _read_adaptive(
    recipes: Sequence[Recipe],
    budgets: Sequence[BudgetSpec] | None,
    solvers: Any,
    settings: Mapping[str, Mapping[str, Any]],
    seed: int,
    base: Any = "default",
    rounds: int = ROUNDS,
    runs: int | None = None,
    validation: str | Iterable[Problem] | None = None,
) -> Trainer:
    if validation is None:
        kind, taught, held = hold_out(recipes)
    else:
        taught, held = list(recipes), load_suite(validation)
        if both := {r.name for r in taught} & {r.name for r in held}:
            raise ValueError(f"{min(both)} is among the problems both to train and to validate on.")
        kind = "instances" if {r.family for r in taught} & {r.family for r in held} else "families"
    tasks, held_tasks = tasks_of(taught, budgets), tasks_of(held, budgets)
    name, selector = read_base(base)
    policy, named = first_policy(selector, solvers or (), settings, recipes[0].dimension)
    usual = min(max(ALL_RUNS // len(tasks), RUNS_A_VISIT), USUAL_RUNS)
    counts = (
        read_count("rounds", rounds, MOST_ROUNDS),
        read_count("runs", usual if runs is None else runs, MOST_RUNS),
    )
    course = Course(name, selector, policy, named, tasks, held_tasks, kind, *counts, seed)
    return lambda store, about: train_adaptive(course, Ground(store, seed), about)


def _read_once(
    recipes: Sequence[Recipe],
    budgets: Sequence[BudgetSpec] | None,
    solvers: Any,
    settings: Mapping[str, Mapping[str, Any]],
    seed: int,
    probe: str | Iterable[str] | None = None,
    share: float | None = None,
    generations: int | None = None,
    inputs: str = "features",
    model: Any = "forest",
    trees: int | None = None,
) -> Trainer:
    budgets, sizes = budgets or budgets_of(USUAL_BUDGET), sorted({r.dimension for r in recipes})
    portfolio = read_portfolio("cma,pso,de" if solvers is None else solvers, settings, sizes[0])
    plan = read_probe(portfolio, probe, inputs, generations, share, sizes)
    check_room(plan, sizes, budgets)
    return partial(train_once, recipes, budgets, portfolio, plan, read_model(model, trees, seed))


def _check_writable(out: Path) -> None:
    if out.is_dir():
        raise ValueError(f"{out} is a folder. Name the selector's file, such as mine.npz.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise ValueError(f"Cannot write {out}: its folder is read-only.")
