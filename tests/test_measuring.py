"""What a run measures of its objective, and what selectors and users are told of it."""

import math
import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen

from probeselect import Integer, Optimizer, solve
from probeselect.models.selector import MEASURES
from probeselect.run.measuring.landscape import landscape
from probeselect.solvers import SOLVERS, Region

pytestmark = pytest.mark.filterwarnings("error")

BOX = [(-5, 5)] * 4
MIXING = np.random.default_rng(0).normal(size=(4, 4))


def chance(x):
    return zlib.crc32(np.asarray(x, dtype=float).tobytes()) / 2**32


def separable(x):
    return float(np.arange(1, 5) @ (x - 1.2345) ** 2)


def coupled(x):
    return float(np.sum((MIXING @ (x - 1.2345)) ** 2))


def rugged(x):
    return float(np.sum(np.sin(7 * x + np.roll(x, 1))))


def driven(f, count, watch=lambda optimizer: None, bounds=BOX, **options):
    optimizer = Optimizer(1000, bounds, seed=1, **{"solver": "cma", **options})
    while optimizer.run.count < count:
        points = optimizer.ask()
        optimizer.tell(points, [f(x) for x in points])
        watch(optimizer)
    return optimizer


def measured(optimizer):
    return dict(optimizer.run.search.conductor.progress.measured)


def test_nothing_is_known_before_the_first_value():
    found = measured(Optimizer(100, BOX, seed=1))
    assert list(found) == list(MEASURES)
    assert all(map(math.isnan, found.values()))


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (separable, {"coupling": (0, 0), "wide_misfit": (0, 1e-6), "funnel": (0.8, 1)}),
        (separable, {"digits": (16, 16), "jitter": (0, 0), "noise": (0, 0), "ties": (0, 0)}),
        (coupled, {"coupling": (0.3, 1), "local_misfit": (0, 1e-6), "failures": (0, 0)}),
        (rugged, {"wide_misfit": (0.5, 1), "funnel": (-1, 0.6)}),
        (lambda x: math.exp(separable(x) / 10), {"skew": (0.8, 1)}),
        (lambda x: separable(x) // 30, {"ties": (0.7, 1), "recent_ties": (0.7, 1)}),
        (lambda x: float(f"{100 + coupled(x):.4e}"), {"digits": (5, 5), "rounding": (1e-6, 1e-4)}),
        (lambda x: coupled(x) + 100 + chance(x) / 10, {"jitter": (1e-6, 1e-3), "noise": (0, 0)}),
        (
            lambda x: coupled(x) if chance(x) > 0.1 else math.nan,
            {"failures": (0.05, 0.2), "isolation": (0.7, 1)},
        ),
        (lambda x: coupled(x) if x[0] < 0.5 else math.nan, {"isolation": (0, 0.7)}),
    ],
)
def test_measures_tell_objectives_apart(f, expected):
    found = measured(driven(f, 160))
    assert not {n: found[n] for n, (low, high) in expected.items() if not low <= found[n] <= high}


def test_noise_is_a_level_and_hides_more_as_the_search_closes_in():
    def at(deviation, count):
        rng = np.random.default_rng(0)
        return measured(driven(lambda x: separable(x) + deviation * rng.normal(), count))

    assert at(1e-2, 40)["noise"] == pytest.approx(100 * at(1e-4, 40)["noise"], rel=0.1)
    assert at(1e-2, 40)["blur"] < 0.01 < 0.1 < at(1e-2, 400)["blur"]


@pytest.mark.parametrize(("f", "coupling"), [(separable, 0), (lambda x: x.sum() ** 2, 1)])
def test_four_crossed_points_show_whether_variables_interact(f, coupling):
    points = np.array([[0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1]], dtype=float)
    found = landscape(points, np.array([f(x) for x in points]))
    assert found["coupling"] == pytest.approx(coupling, abs=1e-9)


def test_hills_lie_between_the_points_of_a_rugged_objective_only():
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (100, 2))
    assert landscape(points, (points**2).sum(axis=1))["hills"] == 0
    assert landscape(points, np.sin(70 * points).sum(axis=1))["hills"] > 0.3


@pytest.mark.parametrize("factor", [2.0**-300, 2.0**300])
def test_measures_have_no_units(factor):
    def f(x):
        return coupled(x) + rugged(x) + chance(x) / 100

    scaled = measured(driven(lambda x: factor * f(x), 80))
    assert scaled == pytest.approx(measured(driven(f, 80)), nan_ok=True)


def test_the_shape_does_not_depend_on_an_offset():
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (60, 4))
    losses = np.array([coupled(10 * x) + rugged(10 * x) for x in points])
    expected = pytest.approx(landscape(points, losses), nan_ok=True, abs=1e-6)
    assert landscape(points, losses + 1e4) == expected


def test_looking_changes_nothing_and_a_copy_measures_the_same():
    watched, alone = driven(coupled, 200, measured), driven(coupled, 200)
    copy = pickle.loads(pickle.dumps(alone))
    np.testing.assert_equal(measured(watched), measured(alone))
    np.testing.assert_equal(measured(copy), measured(alone))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 30), st.integers(1, 4))
def test_any_points_and_losses_give_measures_in_range(data, count, d):
    fill = st.nothing()
    points = data.draw(arrays(float, (count, d), elements=st.floats(-1e100, 1e100), fill=fill))
    losses = st.floats(allow_nan=False, min_value=-1.7e308)
    found = landscape(points, data.draw(arrays(float, count, elements=losses, fill=fill)))
    for name, value in found.items():
        least = -1 if name in ("funnel", "skew") else 0
        assert math.isnan(value) or least <= value <= 1, name


@pytest.mark.parametrize(
    ("f", "words"),
    [
        (separable, "is close to a quadratic and is a sum over its variables."),
        (coupled, "is close to a quadratic."),
        (lambda x: separable(x) // 30, "has plateaus."),
        (lambda x: coupled(x) if chance(x) > 0.1 else math.nan, "failed, at isolated points."),
    ],
)
def test_explain_says_what_is_out_of_the_ordinary(f, words):
    assert words in driven(f, 160).result().explain()


def test_explain_is_silent_on_an_ordinary_objective():
    assert "objective" not in driven(rosen, 160).result().explain()


def test_a_result_keeps_the_measures_of_its_moment():
    results = []
    driven(coupled, 80, lambda optimizer: results.append((optimizer.result(), measured(optimizer))))
    for result, found in results:
        np.testing.assert_equal(dict(result.measured), found)


def printed(f):
    return lambda x: float(f"{20 + f(x):.5e}")


def jittery(f):
    return lambda x: (20 + f(x)) * (1 + 1e-5 * chance(x))


@pytest.mark.parametrize("flawed", [printed, jittery])
def test_a_named_solver_sets_its_differences_by_the_errors(flawed):
    result = solve(flawed(rosen), 500, [(-2, 3)] * 4, x0=[2] * 4, solver="bfgs", seed=1)
    assert rosen(result.x) < 1e-2


@pytest.mark.parametrize(("flawed", "remark"), [(printed, "6 digits"), (jittery, "jitter")])
@pytest.mark.parametrize(
    "options",
    [
        {"bounds": [Integer(-5, 5), *BOX[1:]]},
        {"bounds": BOX, "constraints": NonlinearConstraint(lambda x: x @ x, 0, 4)},
        {"bounds": BOX, "constraints": LinearConstraint([[1, 2, 3, 4]], 1, 1)},
    ],
)
def test_errors_are_measured_among_integers_and_constraints(flawed, remark, options):
    assert remark in solve(flawed(coupled), 30, solver="cma", seed=1, **options).roughness
    assert not solve(coupled, 30, solver="cma", seed=1, **options).roughness


def test_round_values_at_round_points_are_not_taken_for_rounded_ones():
    optimizer = driven(lambda x: (x - 1) @ (x - 1), 8, x0=[0] * 4, solver="trust", noisy=False)
    assert len(set(optimizer.result().history.fun)) >= 3
    assert not optimizer.run.search.conductor.traits


def test_jitter_is_measured_again_where_it_falls_faster_than_the_values():
    def f(x):
        return 1e3 + separable(x) * (1 + 1e-3 * chance(x))

    early, late = (driven(f, count).run.referee.loss_noise for count in (40, 600))
    assert 0 < late < early / 100


def test_a_population_stops_once_its_values_drown_in_the_errors():
    def evaluations(error):
        solver, count = SOLVERS["cma"](Region.cube(3), np.random.default_rng(0)), 0
        solver.heed(error, 1.0)
        while not (count and solver.stalled):
            points = solver.ask()
            solver.tell(1 + (points**2).sum(axis=1))
            count += len(points)
        assert solver.best_value - 1 < max(10 * error, 1e-12)
        return count

    assert evaluations(1e-3) < evaluations(1e-8) < evaluations(0.0)
