"""How the trust region opens, takes over, and meets steep walls."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect.solvers import SOLVERS, Findings, Region
from probeselect.solvers.numerics.flattening import Flattening
from probeselect.solvers.numerics.interpolation import interpolate
from probeselect.solvers.numerics.opening import uncovered

D = 4
ROOT = np.random.default_rng(0).normal(size=(D, D)) + 2 * np.eye(D)


def bowl(points):
    return (((points - 0.1) @ ROOT) ** 2).sum(axis=-1)


def trust(width=1):
    half = np.full(D, 0.5)
    return SOLVERS["trust"](
        Region(-half, half, np.zeros(D), np.zeros(D), width), np.random.default_rng(0)
    )


def findings(points):
    values = np.concatenate([bowl(point[None]) for point in points])  # rounded as when asked
    return Findings(points[values.argmin()], values.min(), None, points, values, points[:0])


def steps(solver, count, objective=bowl):
    points = []
    with np.errstate(all="ignore"):
        for _ in range(count):
            points.append(solver.ask())
            solver.tell(objective(points[-1]))
    return np.concatenate(points)


@pytest.mark.parametrize("width", [1, 3])
def test_the_first_point_after_taking_over_is_the_minimum_of_the_inherited_ones(width):
    solver, points = trust(width), 0.1 + np.random.default_rng(1).normal(0, 0.05, (40, D))
    solver.inherit(findings(points))
    first = solver.ask() if width == 1 else solver.propose(width)
    assert bowl(first[0]) < bowl(points).min() / 100


def test_only_the_axes_that_known_points_miss_are_explored():
    in_a_plane = np.random.default_rng(0).normal(size=(10, D)) * [1, 0, 1, 0]
    assert uncovered(in_a_plane) == [1, 3]
    assert uncovered(1000 * np.eye(D)) == uncovered(np.empty((0, D))) == [0, 1, 2, 3]


def test_the_opening_goes_downhill_with_one_point_an_axis():
    points = steps(trust(), 1 + D, lambda points: -points.sum(axis=1))
    np.testing.assert_allclose(points[-1], points[1, 0])
    assert points[1, 0] > 0


def test_a_pause_changes_nothing():
    paused = trust()
    first = steps(paused, 14)
    paused.inherit(findings(first))
    np.testing.assert_array_equal(steps(paused, 10), steps(trust(), 24)[14:])


def test_a_resumed_descent_learns_from_the_worse_points_of_others():
    alone, told = trust(), trust()
    own = steps(told, 10)
    others = findings(own).best_point + np.random.default_rng(1).normal(0, 0.15, (30, D))
    told.inherit(findings(np.vstack([own, others[bowl(others) > bowl(own).min()]])))
    assert told.searches == 1
    assert bowl(steps(told, 4)).min() < bowl(steps(alone, 14)).min() / 100


@pytest.mark.parametrize(("wall", "power"), [(lambda q: q, 0), (lambda q: np.expm1(q / 8), 1)])
def test_values_are_flattened_only_on_a_wall(wall, power):
    moves = np.random.default_rng(0).normal(size=(60, D))
    with np.errstate(all="ignore"):
        model = interpolate(moves, wall(bowl(moves + 0.1)), np.zeros((D, D)), np.eye(D))
    assert model.flattening.power == power


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sampled_from([0.5, 1.0]), st.floats(1e-3, 1e3))
def test_a_flattening_has_the_slope_that_its_likelihood_assumes(power, knee):
    rises, view = knee * np.array([1e-3, 1, 100]), Flattening(power, knee).view
    slopes = (view(rises * 1.0001) - view(rises)) / (rises * 0.0001)
    np.testing.assert_allclose(slopes, (1 + rises / knee) ** -power, rtol=1e-3)
