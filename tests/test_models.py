"""Features, probes, plain-array models and the decide-once selector."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor
from sktime.classification.sklearn import RotationForest

from probeselect import Optimizer, solve
from probeselect.models import Forest, Member, load_selector
from probeselect.models.features import opening_coupling, trajectory_features
from probeselect.models.fitting import fit_selector, make_estimator
from probeselect.models.probe import Probe
from probeselect.models.rotation import RotatedForest

quick = settings(derandomize=True, max_examples=60, deadline=None)
THREE = {"cma": Member(), "pso": Member(), "de": Member()}


def trajectories_of(values):
    return st.lists(st.lists(values, min_size=3, max_size=12).map(np.array), min_size=1, max_size=3)


def ellipsoid(x):
    return float(np.arange(1, len(x) + 1) @ (x - 1) ** 2)


@quick
@given(
    trajectories_of(st.floats(width=32, allow_nan=False, allow_infinity=False) | st.just(np.inf)),
    st.integers(-800, 800),
)
def test_a_power_of_two_leaves_features_identical(trajectories, power):
    scaled = [np.ldexp(values, power) for values in trajectories]
    assert trajectory_features(scaled).tobytes() == trajectory_features(trajectories).tobytes()
    assert opening_coupling(scaled[0]) == opening_coupling(trajectories[0])


@quick
@given(trajectories_of(st.integers(-1000, 1000).map(float)), st.integers(-(10**9), 10**9))
def test_an_exact_offset_leaves_features_identical(trajectories, offset):
    shifted = [values + offset for values in trajectories]
    assert np.array_equal(trajectory_features(shifted), trajectory_features(trajectories))


@pytest.mark.filterwarnings("error")
@quick
@given(trajectories_of(st.floats(allow_nan=False, allow_infinity=False) | st.just(np.inf)))
def test_features_are_finite_for_any_values(trajectories):
    assert np.isfinite(trajectory_features(trajectories)).all()
    assert np.isfinite(opening_coupling(trajectories[0]))


def test_features_tell_progress_from_none():
    falling, level = np.linspace(9, 1, 9), np.full(9, 5.0)
    assert not np.allclose(
        trajectory_features([falling, level]), trajectory_features([level, falling])
    )


@quick
@given(st.integers(1, 1000), st.integers(1, 10**8), st.integers(1, 6))
def test_a_probe_leaves_at_least_half_the_budget(dimension, budget, count):
    plan = Probe(list("abcdef"[:count])).plan(dimension, budget)
    assert 2 * sum(plan.values()) <= budget
    assert len(plan) == (count if budget >= 6 * count else 0)


def test_raw_inputs_join_the_trajectories_in_the_probes_order():
    trajectories = [np.array([3.0, 5.0, 1.0]), np.array([np.inf, 2.0])]
    huge = float(np.finfo(np.float32).max)
    current, best = (Probe(["de", "cma"], kind, [3, 2], 4) for kind in ("current", "best"))
    assert current.row(trajectories, 4, 100).tolist() == [3, 5, 1, huge, 2]
    assert best.row(trajectories, 4, 100).tolist() == [3, 3, 1, huge, 2]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 11)) * np.logspace(-3, 6, 11)
    rows[:, 4] = 7
    labels = (rows[:, 0] > 0).astype(int) + (rows[:, 10] + 1e3 * rows[:, 7] > 0)
    return rows[:120], labels[:120], rows


def test_a_forest_predicts_as_scikit_learn_does(table):
    known, labels, rows = table
    classifier = RandomForestClassifier(10, random_state=0).fit(known, labels)
    regressor = ExtraTreesRegressor(10, random_state=0).fit(known, np.c_[labels, known[:, 3]])
    for model, predict in ((classifier, "predict_proba"), (regressor, "predict")):
        forest = Forest.from_arrays(Forest.from_sklearn(model).to_arrays("x_"), "x_")
        assert forest.predict(rows) == pytest.approx(getattr(model, predict)(rows), abs=1e-6)
        third = getattr(model.estimators_[2], predict)(rows)
        assert forest.predict_trees(rows)[:, 2] == pytest.approx(third, abs=1e-6)


def test_a_forest_splits_neighbouring_floats_as_scikit_learn_does():
    rows = (1000 + np.arange(40)[:, None] * np.spacing(np.float32(1000))).astype(float)
    tree = DecisionTreeRegressor().fit(rows, np.arange(40))
    assert Forest.from_sklearn(tree).predict(rows)[:, 0].tolist() == list(range(40))


@pytest.mark.parametrize("groups", [{}, {"min_group": 2, "max_group": 4}])
def test_a_rotation_forest_predicts_as_sktime_does(table, groups):
    known, labels, rows = table
    model = RotationForest(12, random_state=1, **groups).fit(known, labels)
    plain = RotatedForest.from_arrays(RotatedForest.from_sktime(model).to_arrays())
    expected = model.predict_proba(rows)
    assert len(np.unique(expected)) > 5
    assert plain.predict(rows) == pytest.approx(expected, abs=1e-6)


def test_the_built_in_model_minimises_lost_score_not_errors():
    probe = Probe(["cma"], "current", [1], 2)
    # pso wins four times in five, by a hair; the fifth time, it loses everything.
    scores = np.tile([[0.9, 0.91, 0.0]] * 4 + [[0.9, 0.0, 0.0]], (10, 1))
    rows = np.zeros((50, 1))
    for model, expected in (("forest", 0), (RandomForestClassifier(3), 1)):
        selector = fit_selector(THREE, probe, rows, scores, make_estimator(model))
        assert selector.merits(rows[:1]).argmax() == expected


@pytest.mark.parametrize(
    ("dimension", "budget", "probe"),
    [(2, 1, 0), (2, 7, 0), (1, 30, 9), (200, 30, 9), (200, 400, 12), (1000, 60, 9), (2, 4500, 120)],
)
def test_classic_fits_its_probe_to_the_run(dimension, budget, probe):
    result = solve(ellipsoid, budget, [(-5, 5)] * dimension, selector="classic", seed=0)
    (decision,) = result.decisions
    assert result.nfev == budget
    assert (result.history.solver[: decision.nfev] != "repeat").sum() == probe
    assert set(decision.merits) == set(THREE)
    assert decision.solver == max(decision.merits, key=decision.merits.get)
    assert decision.solver in decision.evidence


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.0, 1e308, np.nan, np.inf])
def test_classic_decides_on_an_objective_that_says_nothing(value):
    result = solve(lambda x: value, 60, [(0, 1)] * 3, selector="classic", seed=0)
    assert np.isfinite(list(result.decisions[0].merits.values())).all()


def test_a_copied_selector_decides_alike():
    classic = load_selector("classic")
    assert load_selector("classic") is classic
    decisions = [
        solve(ellipsoid, 100, [(-5, 5)] * 3, selector=selector, seed=0).decisions
        for selector in (classic, copy.deepcopy(classic), pickle.loads(pickle.dumps(classic)))
    ]
    assert decisions[0] == decisions[1] == decisions[2]


@pytest.mark.parametrize(("turned", "choices"), [(False, {"de", "pso"}), (True, {"cma"})])
def test_classic_tells_separable_ripples_from_turned_ones(turned, choices):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0] if turned else np.eye(6)

    def rastrigin(x):
        z = axes @ (x - 1)
        return z @ z + 10 * np.sum(1 - np.cos(2 * np.pi * z))

    optimizer = Optimizer(6000, [(-5, 5)] * 6, selector="classic", seed=0)
    for _ in range(200):
        (point,) = optimizer.ask(1)
        optimizer.tell(point, rastrigin(point))
    assert optimizer.result().solver in choices
