"""What a run measures of its objective, and what selectors and users are told of it."""

import math
import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from probeselect import Optimizer
from probeselect.models.selector import MEASURES
from probeselect.run.measuring.landscape import landscape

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
        (lambda x: coupled(x) if x[0] < 0.5 else math.nan, {"isolation": (0, 0.6)}),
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
