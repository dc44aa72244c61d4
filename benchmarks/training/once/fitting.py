"""Records, cross-validates and fits a selector that decides once."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from probeselect.benchmarks.options import BudgetSpec, imported
from probeselect.benchmarks.problem import Recipe
from probeselect.benchmarks.recording.store import Store
from probeselect.benchmarks.training.once.outcome import Training
from probeselect.benchmarks.training.once.recording import TrainingCase, record_cases
from probeselect.benchmarks.training.once.validation import by_family, by_instance, validate
from probeselect.models.fitting import fit_selector, make_estimator
from probeselect.models.once import DecideOnce
from probeselect.models.probe import Probe
from probeselect.models.selector import Member
from probeselect.options import read_count

FOLDS = 5
MAX_TREES = 10_000


def train_once(
    recipes: Sequence[Recipe],
    budgets: Sequence[BudgetSpec],
    portfolio: Mapping[str, Member],
    plan: Probe,
    estimator: Any,
    store: Store,
    about: dict[str, Any],
) -> Training:
    cases, failures = record_cases(recipes, portfolio, plan, budgets, store, seed=about["seed"])
    splits = {"instances": by_instance(cases, FOLDS), "families": by_family(cases, FOLDS)}
    splits = {kind: split for kind, split in splits.items() if split.count > 1}
    parts = [s.part(fold, held_out=False) for s in splits.values() for fold in range(s.count)]
    final, *fitted = _fit_each(
        [cases, *parts], portfolio, plan, estimator, store.workers, store.progress
    )
    validation = {
        kind: validate(split, [fitted.pop(0) for _ in range(split.count)])
        for kind, split in splits.items()
    }
    means = np.mean([case.alone for case in cases], axis=0).tolist()
    alone = dict(zip(portfolio, means, strict=True))
    about = about | {
        "problems": len({case.recipe.name for case in cases}),
        "instances": _instances_by_family(cases),
        "model": " ".join(repr(estimator).split()),
        "alone": alone,
        "validation": {kind: asdict(figures) for kind, figures in validation.items()},
    }
    selector = replace(final, portfolio=portfolio, training=about)
    return Training(selector, validation, alone, failures)


def read_model(model: Any, trees: int | None, seed: int) -> Any:
    if isinstance(model, str) and ":" in model:
        model = imported(model)
        model = model() if isinstance(model, type) else model
    count = None if trees is None else read_count("trees", trees, MAX_TREES)
    return make_estimator(model, seed, count)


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
