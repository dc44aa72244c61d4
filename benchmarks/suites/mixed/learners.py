"""Tuning scikit-learn's models on its own small data sets. A problem is one of a few splits."""

import json
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from probeselect import Categorical, Integer, Real
from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.request import seeded
from probeselect.benchmarks.suites.tracks import track_targets
from probeselect.solvers.libraries import library

Point = dict[str, Any]
BEST_KNOWN = Path(__file__).with_name("best_known.json")
SPLITS = 3
LAST_TARGET = 1e-3  # of the gap: the least errors are only the best that a search found
# So few rows and iterations keep an evaluation at a few milliseconds.
TRAINING_ROWS, TEST_ROWS, ITERATIONS = 100, 200, 3000

SVR: Point = {
    "kernel": Categorical(["linear", "poly", "rbf", "sigmoid"]),
    "C": Real(1e-3, 1e3, log=True),
    "epsilon": Real(1e-3, 3, log=True),
    "gamma": Real(1e-4, 10, log=True, when={"kernel": ["poly", "rbf", "sigmoid"]}),
    "degree": Integer(2, 5, when={"kernel": "poly"}),
    "coef0": Real(-2, 2, when={"kernel": ["poly", "sigmoid"]}),
}
FEATURES: Point = {
    "components": Integer(2, 40),
    "whiten": Categorical([False, True]),
    "kernel": Categorical(["linear", "rbf", "laplacian", "cosine"]),
    "gamma": Real(1e-4, 10, log=True, when={"kernel": ["rbf", "laplacian"]}),
    "alpha": Real(1e-6, 100, log=True),
}
TREE: Point = {
    "criterion": Categorical(["squared_error", "absolute_error"]),
    "splitter": Categorical(["best", "random"]),
    "max_depth": Integer(1, 12),
    "min_samples_leaf": Integer(1, 40, log=True),
    "max_features": Real(0.1, 1, step=0.1),
    "ccp_alpha": Real(1e-5, 0.3, log=True),
}
CLASSIFIER: Point = {
    "model": Categorical(["neighbours", "logistic", "discriminant"]),
    "n_neighbors": Integer(1, 60, log=True, when={"model": "neighbours"}),
    "weights": Categorical(["uniform", "distance"], when={"model": "neighbours"}),
    "C": Real(1e-4, 1e4, log=True, when={"model": "logistic"}),
    "shrinkage": Real(0, 1, when={"model": "discriminant"}),
    "columns": Integer(1, 30),
}


@cache
def references() -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = json.loads(BEST_KNOWN.read_bytes())["problems"]
    return found


def learning(task: Callable[[int], Problem], recipe: Recipe) -> Problem:
    return task(int(seeded(recipe.name).integers(SPLITS)))


def _task(name: str, split: int, data: str, space: Point, predict: Callable[..., Any]) -> Problem:
    """The mean squared error on held-out rows. A class counts as a column of zeros and ones."""
    inputs, labels = getattr(library("sklearn.datasets"), f"load_{data}")(return_X_y=True)
    inputs = library("sklearn.preprocessing").scale(inputs)
    if data == "digits":
        labels = np.eye(10)[labels]
    elif data == "diabetes":
        labels = (labels - labels.mean()) / labels.std()
    order = np.random.default_rng(split).permutation(len(labels))
    train, test = order[:TRAINING_ROWS], order[-TEST_ROWS:]

    def objective(x: Point) -> float:
        with warnings.catch_warnings(action="ignore"):  # poor settings do not converge
            predicted = predict(dict(x), inputs[train], labels[train], inputs[test])
        return float(np.mean((predicted - labels[test]) ** 2))

    known = references().get(f"{name}/{split}", {})
    optimum, unit, targets = known.get("value"), known.get("gap"), track_targets(LAST_TARGET)
    return Problem("", objective, space, optimum=optimum, unit=unit, targets=targets)


def svr(split: int) -> Problem:
    def predict(x: Point, train: Any, labels: Any, test: Any) -> Any:
        return library("sklearn.svm").SVR(**x, max_iter=ITERATIONS).fit(train, labels).predict(test)

    return _task("svr", split, "diabetes", SVR, predict)


def features(split: int) -> Problem:
    def predict(x: Point, train: Any, labels: Any, test: Any) -> Any:
        pca = library("sklearn.decomposition").PCA(x.pop("components"), whiten=x.pop("whiten"))
        model = library("sklearn.kernel_ridge").KernelRidge(**x)
        return model.fit(pca.fit_transform(train), labels).predict(pca.transform(test))

    return _task("features", split, "digits", FEATURES, predict)


def tree(split: int) -> Problem:
    def predict(x: Point, train: Any, labels: Any, test: Any) -> Any:
        model = library("sklearn.tree").DecisionTreeRegressor(**x, random_state=0)
        return model.fit(train, labels).predict(test)

    return _task("tree", split, "diabetes", TREE, predict)


def classifier(split: int) -> Problem:
    def predict(x: Point, train: Any, labels: Any, test: Any) -> Any:
        kind, columns = x.pop("model"), x.pop("columns")
        if kind == "neighbours":
            model = library("sklearn.neighbors").KNeighborsClassifier(**x)
        elif kind == "logistic":
            model = library("sklearn.linear_model").LogisticRegression(**x, solver="liblinear")
        else:
            model = library("sklearn.discriminant_analysis").LinearDiscriminantAnalysis("lsqr", **x)
        return model.fit(train[:, :columns], labels).predict_proba(test[:, :columns])[:, 1]

    return _task("classifier", split, "breast_cancer", CLASSIFIER, predict)


TASKS = (svr, features, tree, classifier)
