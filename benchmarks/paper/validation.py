"""Cross-validation of one setting."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from probeselect.benchmarks.paper.data import Data, Integers
from probeselect.benchmarks.paper.design import Setting
from probeselect.benchmarks.paper.inputs import rows_of
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.store import Store
from probeselect.models.fitting import make_estimator

# Boruta's own 100 rounds of 1,000 trees would take days over the grid. It needs 8 to confirm.
BORUTA_ROUNDS = 15
BORUTA_TREES = 30
# The depth that Boruta's documentation uses.
BORUTA_DEPTH = 5


def folds_of(data: Data, setting: Setting) -> Integers:
    return data.instances if setting.held_out == "instance" else data.functions


def cross_validate(
    store: Store, data: Data, labels: Integers, setting: Setting, seed: int
) -> Integers:
    """Each case's label, as predicted by a classifier that saw nothing of its fold."""
    rows = rows_of(store, data, replace(setting, rescaled=False))
    asked = rows_of(store, data, setting) if setting.rescaled else rows
    folds = folds_of(data, setting)
    masks = [folds == fold for fold in np.unique(folds)]
    calls = [
        (setting.method, setting.trees, seed, rows[~held], labels[~held], asked[held])
        for held in masks
    ]
    predicted = np.empty_like(labels)
    for held, record in zip(masks, store.map(fit_and_predict, calls), strict=True):
        predicted[held] = record["predicted"]
    return predicted


def fit_and_predict(
    method: str, trees: int, seed: int, rows: Array, labels: Integers, asked: Array
) -> dict[str, Any]:
    from sklearn import config_context

    # Rotation Forest fits thousands of tiny PCAs, and checking their arguments is much of its time.
    unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings(action="ignore"):
        if method == "boruta":
            kept = _select_features(rows, labels, seed)
            rows, asked = rows[:, kept], asked[:, kept]
        return {"predicted": _classifier(method, trees, seed).fit(rows, labels).predict(asked)}


def _classifier(method: str, trees: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sktime.classification.feature_based import SummaryClassifier
    from sktime.classification.interval_based import TimeSeriesForestClassifier

    if method == "rotation":
        return make_estimator("rotation", seed, trees)
    if method == "interval":
        return TimeSeriesForestClassifier(n_estimators=trees, random_state=seed)
    if method == "summary":
        return SummaryClassifier(random_state=seed)
    return RandomForestClassifier(random_state=seed)


def _select_features(rows: Array, labels: Integers, seed: int) -> Integers:
    """Those that Boruta confirms or leans to; failing any, those that it ranks first."""
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(max_depth=BORUTA_DEPTH)
    boruta = BorutaPy(forest, BORUTA_TREES, max_iter=BORUTA_ROUNDS + 1, random_state=seed)
    # Confirmed features have rank 1, and tentative ones rank 2.
    return np.flatnonzero(boruta.fit(rows, labels).ranking_ <= 2)
