"""Training a selector from fresh runs: record, fit, validate, save."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from probeselect.benchmarks.options import budgets_of, check_workers, imported
from probeselect.benchmarks.problem import Problem
from probeselect.benchmarks.recording.store import Store
from probeselect.benchmarks.suites import load_suite
from probeselect.benchmarks.training.outcome import Training
from probeselect.benchmarks.training.portfolio import check_room, read_portfolio, read_probe
from probeselect.benchmarks.training.recording import TrainingCase, record_cases
from probeselect.benchmarks.training.validation import by_family, by_instance, validate
from probeselect.models.fitting import fit_selector, make_estimator
from probeselect.models.once import DecideOnce
from probeselect.models.probe import Probe
from probeselect.models.selector import Member
from probeselect.options import read_count, read_seed

__all__ = ["Training", "train"]

FOLDS = 5
MAX_TREES = 10_000


def train(
    suite: str | Iterable[Problem] = "bbob",
    *,
    functions: Iterable[int | str] | int | str | None = None,
    dims: Iterable[int] | int | None = None,
    instances: Iterable[int] | int | None = None,
    mixtures: Iterable[int] | None = None,
    budget: object = "1000d",
    solvers: Any = ("cma", "pso", "de"),
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    probe: str | Iterable[str] | None = None,
    share: float | None = None,
    generations: int | None = None,
    inputs: str = "features",
    model: Any = "forest",
    trees: int | None = None,
    out: str | os.PathLike[str] | None = None,
    store: str | os.PathLike[str] | None = None,
    workers: int = -1,
    seed: int = 0,
    progress: bool = True,
) -> Training:
    """Train a selector that probes, decides once, and resumes its choice.

    Parameters
    ----------
    suite, functions, dims, instances
        The problems, as for `load_suite`: a built-in suite, `"module:attribute"` or a list.
    mixtures
        Instances of ManyAffine to train on too, in the same dimensions.
    budget
        One or several, such as `5000` or `["100d", "1000d"]`.
    solvers
        The portfolio: built-in names, your own classes or `"module:Class"`, in a list or in a
        mapping that names them.
    settings
        Keywords by solver, such as `{"cma": {"population": 10}}`.
    probe
        The solvers that probe, in order. By default, all.
    share, generations
        The probe's length: at most this share of any budget (0.15), or this many generations of
        each solver, which ties the selector to one dimension.
    inputs
        What the model reads: unit-free `"features"`, or with `generations` the raw `"best"`
        (so far) or `"current"` values.
    model, trees
        `"forest"` (predicts scores) or `"rotation"` (sktime's Rotation Forest), and their number
        of trees; or any scikit-learn or sktime classifier.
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
    recipes = load_suite(suite, functions=functions, dims=dims, instances=instances)
    sizes = sorted({recipe.dimension for recipe in recipes})
    if mixtures is not None:
        recipes += load_suite("manyaffine", dims=sizes, instances=mixtures)
    recipes = list({recipe.name: recipe for recipe in recipes}.values())
    budgets, seed = budgets_of(budget), read_seed(seed)
    portfolio = read_portfolio(solvers, settings or {}, sizes[0])
    plan = read_probe(portfolio, probe, inputs, generations, share, sizes)
    check_room(plan, sizes, budgets)
    estimator = _read_model(model, trees, seed)
    if out is not None:
        _check_writable(Path(out))
        store = store or Path(out).with_name(f"{Path(out).stem}-runs")

    with TemporaryDirectory() as scratch, Store(store or scratch, workers, progress) as runs:
        cases, failures = record_cases(recipes, portfolio, plan, budgets, runs, seed=seed)
    splits = {"instances": by_instance(cases, FOLDS), "families": by_family(cases, FOLDS)}
    splits = {kind: split for kind, split in splits.items() if split.count > 1}
    parts = [s.part(fold, held_out=False) for s in splits.values() for fold in range(s.count)]
    final, *fitted = _fit_each([cases, *parts], portfolio, plan, estimator, workers, progress)
    validation = {
        kind: validate(split, [fitted.pop(0) for _ in range(split.count)])
        for kind, split in splits.items()
    }
    means = np.mean([case.alone for case in cases], axis=0).tolist()
    alone = dict(zip(portfolio, means, strict=True))
    about = {
        "suite": suite if isinstance(suite, str) else "a list",
        "problems": len({case.recipe.name for case in cases}),
        "instances": _instances_by_family(cases),
        "dims": sizes,
        "budget": [str(one) for one in budgets],
        "model": " ".join(repr(estimator).split()),
        "seed": seed,
        "alone": alone,
        "validation": {kind: asdict(figures) for kind, figures in validation.items()},
    }
    selector = replace(final, portfolio=portfolio, training=about)
    if out is not None:
        selector.save(out)
    return Training(selector, validation, alone, failures)


def _read_model(model: Any, trees: int | None, seed: int) -> Any:
    if isinstance(model, str) and ":" in model:
        model = imported(model)
        model = model() if isinstance(model, type) else model
    count = None if trees is None else read_count("trees", trees, MAX_TREES)
    return make_estimator(model, seed, count)


def _check_writable(out: Path) -> None:
    if out.is_dir():
        raise ValueError(f"{out} is a folder. Name the selector's file, such as mine.npz.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise ValueError(f"Cannot write {out}: its folder is read-only.")


def _instances_by_family(cases: Sequence[TrainingCase]) -> dict[str, list[int]]:
    seen: dict[str, set[int]] = {}
    for case in cases:
        seen.setdefault(case.recipe.family, set()).add(int(case.recipe.instance))
    return {family: sorted(instances) for family, instances in seen.items()}


def _fit_each(
    parts: Sequence[Sequence[TrainingCase]],
    portfolio: Mapping[str, Member],
    probe: Probe,
    estimator: Any,
    workers: int,
    progress: bool,
) -> list[DecideOnce]:
    from joblib import Parallel, delayed
    from tqdm import tqdm

    fits = Parallel(workers, return_as="generator")(
        delayed(fit_selector)(
            portfolio,
            probe,
            np.array([case.row for case in part]),
            np.array([case.earned for case in part]),
            estimator,
        )
        for part in parts
    )
    return list(tqdm(fits, total=len(parts), unit="fit", disable=not progress))
