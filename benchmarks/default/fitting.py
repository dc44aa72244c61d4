"""Fits the model of gains to recorded branches, and validates it on families held out."""

from dataclasses import replace
from typing import Any

import numpy as np

from probeselect.benchmarks.bootstrap import paired_bootstrap
from probeselect.benchmarks.default.branches import INPUTS
from probeselect.benchmarks.default.recording import Branches
from probeselect.benchmarks.problem import Array
from probeselect.models import Forest
from probeselect.models.adaptive.selector import SCHEDULE, Adaptive

# One branch's score is mostly luck, so leaves must average over many.
FOREST = {"n_estimators": 100, "min_samples_leaf": 15, "max_features": 0.3, "random_state": 0}
# With less, the selector dithers between solvers, and whole validation runs score lower.
MARGIN = 0.03
FOLDS = 4


def fit(branches: Branches, workers: int, about: dict[str, Any]) -> Adaptive:
    """The schedule with a model of gains, and with its validation figures added to `about`."""
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import GroupKFold, cross_val_predict

    # Measured from its contest's mean, a score is due to the choice and not to the problem.
    means = np.bincount(branches.contest, branches.score) / np.bincount(branches.contest)
    data = branches.features, branches.score - means[branches.contest]
    model = ExtraTreesRegressor(**FOREST, n_jobs=workers)
    predicted = cross_val_predict(model, *data, groups=branches.family, cv=GroupKFold(FOLDS))
    about = {**about, "validation": validate(branches, predicted)}
    return replace(
        SCHEDULE,
        gains=Forest.from_sklearn(model.fit(*data)),
        inputs=INPUTS,
        margin=MARGIN,
        about=about,
    )


def validate(branches: Branches, predicted: Array) -> dict[str, float]:
    """What following the predictions would have earned over the schedule, in one decision."""
    handicapped = predicted + MARGIN * branches.scheduled
    order = np.lexsort((-handicapped, branches.contest))
    chosen = order[np.unique(branches.contest[order], return_index=True)[1]]
    scheduled = order[branches.scheduled[order]]
    gains = branches.score[chosen] - branches.score[scheduled]
    gain, low, high = paired_bootstrap(gains, groups=branches.family[chosen])
    return {
        "gain": gain,
        "low": low,
        "high": high,
        "departures": float((chosen != scheduled).mean()),
    }
