"""Repairing points under linear and curved constraints, at any scale, on reals and integers."""

import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint, minimize

from probeselect import Integer, Real, solve
from probeselect.problem.constraints.projection import Projector
from probeselect.problem.constraints.reading import read_constraints
from probeselect.problem.constraints.repair import first_feasible, repaired
from probeselect.problem.constraints.shortest import Linear, shortest
from probeselect.problem.space.space import Space

BIT = Integer(0, 1)


class Counted:
    def __init__(self, function):
        self.function, self.calls = function, 0

    def __call__(self, x):
        self.calls += 1
        return self.function(x)


class Problem:
    """A projector, asked in the user's units."""

    def __init__(self, bounds, constraints, x0=None, catch=()):
        self.space, self.rng = Space(bounds, x0), np.random.default_rng(1)
        self.region = self.space.region(self.rng)
        self.constraints = read_constraints(constraints, self.space, catch)
        self.projector = Projector(self.constraints, self.space, self.region)

    def point(self, row):
        return self.space.to_coordinates(np.array([row], dtype=float))[0]

    def row(self, point):
        return self.space.to_rows(point[None])[0]

    def project(self, row, away_from=None):
        hint = None if away_from is None else self.point(away_from)
        return self.row(self.projector.project(self.point(row), hint))

    def projections(self, count):
        points = self.region.sample(self.rng, count, self.region.start)
        found = [self.projector.project(point) for point in points]
        assert all(point is not None and self.projector.allows(point) for point in found)
        return self.space.to_rows(np.array(found))

    def first(self):
        point, feasible = first_feasible(self.projector, self.region, self.rng)
        return self.row(point), feasible


def square(x):
    return x @ x


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 6))
def test_the_shortest_step_is_that_of_a_general_solver(seed, variables, limits):
    rng = np.random.default_rng(seed)
    slopes, units = rng.normal(size=(limits, variables)), rng.uniform(0.5, 2, variables)
    low, high = -rng.random(variables), rng.random(variables)
    equal = np.arange(limits) < rng.integers(variables)
    inside = rng.uniform(low, high)
    margins = 0.1 * rng.random(limits) * ~equal - slopes @ inside
    step = shortest(Linear(slopes, margins, equal, low, high, units))
    parts = [
        LinearConstraint(a, -m, -m if e else np.inf)
        for a, m, e in zip(slopes, margins, equal, strict=True)
    ]
    other = minimize(
        lambda s: square(s / units), inside, bounds=np.c_[low, high], constraints=parts, tol=1e-12
    )
    assert step == pytest.approx(other.x, abs=1e-4)


def test_a_sum_in_500_variables_is_recognised_once_and_projected_exactly():
    total = Counted(np.sum)
    problem = Problem([(0, 1)] * 500, NonlinearConstraint(total, 1, 1))
    rows = problem.projections(20)
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-13)
    assert total.calls < 520 + 20 * 10
    row = problem.project([0.9, 0.7, 0.2] + [0.1] * 497)
    assert row[:2] == pytest.approx([0.6, 0.4], abs=1e-7)
    assert row[2:].max() < 1e-12


def test_linear_constraints_hold_on_logarithmic_integer_and_fixed_variables_beside_a_curved_one():
    bounds = [Real(1e-6, 10, log=True), Integer(1, 100, log=True), (2, 2), (0, 1), Integer(0, 9)]
    total = LinearConstraint([1, 3, 1, 1, 5], 60.5, 60.5)
    rows = Problem(bounds, [total, NonlinearConstraint(lambda x: x[0] * x[3], 0, 0.1)]).projections(
        15
    )
    assert rows @ [1, 3, 1, 1, 5] == pytest.approx(60.5, abs=1e-12)
    assert (rows[:, 0] * rows[:, 3]).max() <= 0.1


def test_linear_equalities_hold_between_variables_of_very_different_ranges():
    limits = LinearConstraint([[1, 1], [1, -1]], [1, 0], [1, 0])
    assert Problem([(-1e12, 1e12), (0, 1)], limits).projections(5) == pytest.approx(0.5, abs=1e-14)


def test_a_function_that_only_looks_linear_is_still_met():
    def bent(x):
        return x.sum() + 50 * max(0, 0.002 - x[0])

    problem = Problem([(0, 1)] * 3, NonlinearConstraint(bent, 0.6, 0.6))
    assert problem.constraints.linear.all()
    assert bent(problem.project([0.0001, 0.3, 0.3])) == pytest.approx(0.6, abs=1e-12)
    assert not problem.projector.allows(problem.point([0, 0.3, 0.3]))
    points = problem.region.sample(problem.rng, 20, problem.region.start)
    found = repaired(problem.projector, points, problem.point([0.2] * 3))
    assert [bent(row) for row in problem.space.to_rows(found)] == pytest.approx([0.6] * 20, 1e-12)


@pytest.mark.parametrize(
    ("bounds", "error"),
    [
        ((0, 10), 1e-14),
        ((0, 1e6), 1e-9),
        ((0, 1e9), 2e-7),
        ((-1e20, 1e20), 1e-14),
        ((-1e308, 1e308), 1e-14),
    ],
)
@pytest.mark.parametrize("function", [square, lambda x: np.abs(x).sum()])
def test_an_equality_holds_at_its_own_scale_in_any_box(function, bounds, error):
    problem = Problem([bounds] * 3, NonlinearConstraint(function, 1, 1))
    row, feasible = problem.first()
    assert feasible
    assert function(row) == pytest.approx(1, abs=error)
    assert not problem.projector.allows(problem.point(row * 1.0001))


@pytest.mark.parametrize("upper", [1e9, 1e20, 1e308])
def test_an_equality_is_met_to_rounding_from_a_corner_of_a_huge_box(upper):
    problem = Problem([(0, upper)] * 3, NonlinearConstraint(square, 1, 1), x0=[0, 0, 0])
    assert square(problem.first()[0]) == pytest.approx(1, abs=1e-14)


def test_a_tiny_equality_holds_in_an_ordinary_box():
    area = NonlinearConstraint(np.prod, 1e-22, 1e-22)
    problem = Problem([(0, 1)] * 2, area, x0=[3e-11, 1e-11])
    assert problem.first()[0].prod() == pytest.approx(1e-22, rel=1e-12, abs=0)


@pytest.mark.parametrize("bounds", [(0, 1e9), Integer(0, 10**12)])
def test_large_terms_that_cancel_do_not_hide_a_contradiction(bounds):
    gaps = LinearConstraint([[1, -1], [1, -1]], [1, 2], [1, 2])
    problem = Problem([bounds] * 2, gaps)
    assert problem.projector.project(problem.region.start) is None
    assert not problem.projector.allows(problem.point([5e8 + 1, 5e8]))


def test_a_batch_of_neighbours_shares_its_slopes_and_each_point_gets_the_same_answer():
    ball = Counted(square)
    problem = Problem([(-5, 5)] * 50, NonlinearConstraint(ball, 50, 50))
    unused = pickle.loads(pickle.dumps(problem.projector))
    inside = problem.point(problem.projections(1)[0])
    points, ball.calls = inside + 1e-4 * np.eye(50), 0
    found = repaired(problem.projector, points, inside)
    assert ball.calls < 50 * 15
    assert (problem.space.to_rows(found) ** 2).sum(axis=1) == pytest.approx(50, rel=1e-13)
    assert np.array_equal(unused.project(points[-1]), found[-1])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(1, 3), st.sampled_from([1, 5, 40]))
def test_integer_equalities_that_have_a_solution_are_solved(seed, variables, count, largest):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-30, 60, (count, variables))
    sums = matrix @ rng.integers(0, largest + 1, variables)
    row, feasible = Problem(
        [Integer(0, largest)] * variables, LinearConstraint(matrix, sums, sums)
    ).first()
    assert feasible
    assert np.array_equal(matrix @ row, sums)


def test_assignments_are_repaired():
    matrix = np.vstack([np.kron(np.eye(7), np.ones(7)), np.kron(np.ones(7), np.eye(7))])
    rows = Problem([BIT] * 49, LinearConstraint(matrix, 1, 1)).projections(10)
    assert (rows @ matrix.T == 1).all()


def test_switches_and_the_amounts_that_they_allow_are_repaired_together():
    limits = [
        LinearConstraint(np.hstack([-100 * np.eye(6), np.eye(6)]), ub=0),
        LinearConstraint([[1] * 6 + [0] * 6, [0] * 6 + [1] * 6], [0, 250], [3, 250]),
    ]
    on, amounts = np.hsplit(Problem([BIT] * 6 + [(0, 100)] * 6, limits).projections(10), 2)
    assert (on.sum(axis=1) == 3).all()
    assert (amounts <= 100 * on).all()
    assert amounts.sum(axis=1) == pytest.approx(250, abs=1e-10)


def test_switching_one_on_at_the_limit_switches_another_off():
    problem = Problem([BIT] * 40, LinearConstraint(np.ones(40), 0, 5))
    best, dropped = (np.arange(40) < 5) * 1.0, set()
    for index in range(5, 40):
        row = problem.project(best + np.eye(40)[index], away_from=best)
        assert (row[index], row[:5].sum(), row.sum()) == (1, 4, 5)
        dropped.add(row[:5].argmin())
    assert len(dropped) == 5
    move, start = problem.point(best + np.eye(40)[5]), problem.point(best)
    assert len({problem.projector.project(move, start, k).tobytes() for k in range(40)}) == 5


@pytest.mark.parametrize(
    ("bounds", "function", "lower", "upper"),
    [
        ([Integer(-20, 20)] * 5, square, 150, 150),
        ([Integer(1, 30)] * 3, np.prod, 360, 360),
        ([Integer(-1000, 1000)] * 8, square, 0, 100),
        ([BIT] * 30, lambda x: (np.arange(30) @ x) ** 2, 0, 10_000),
    ],
)
def test_curved_constraints_on_integers_take_few_calls(bounds, function, lower, upper):
    counted = Counted(function)
    rows = Problem(bounds, NonlinearConstraint(counted, lower, upper)).projections(8)
    assert all(lower <= function(row) <= upper for row in rows)
    assert counted.calls < 8 * 300


def test_an_integer_equality_is_optimised_with_few_calls():
    sizes, wanted = np.array([7, 11, 13, 17, 23]), np.array([9, 3, 12, 5, 8])
    excess = Counted(lambda x: sizes @ x - 500)
    options = {"constraints": {"type": "eq", "fun": excess}, "seed": 1, "target": 3}
    result = solve(lambda x: square(x - wanted), 300, [Integer(0, 15)] * 5, **options)
    assert result.fun == 3
    assert (result.history.x @ sizes == 500).all()
    assert excess.calls < 30 * result.nfev


def test_a_choice_of_five_among_forty_uses_its_budget():
    worth = np.random.default_rng(0).uniform(1, 10, 40)
    limit = LinearConstraint(np.ones(40), 0, 5)
    result = solve(lambda x: worth @ x, 200, [BIT] * 40, maximize=True, constraints=limit, seed=0)
    assert result.nfev == 200
    assert result.history.x.sum(axis=1).max() == 5
    assert result.fun > 0.85 * np.sort(worth)[-5:].sum()


def logarithm(x):
    return [math.log(x[0] - 3) - x[1], 1.0]


def test_a_caught_error_is_a_violation_even_at_the_start():
    problem = Problem([(0, 5)] * 2, {"type": "ineq", "fun": logarithm}, catch=(ValueError,))
    assert not problem.projector.allows(problem.region.start)
    row, feasible = problem.first()
    assert feasible
    assert min(logarithm(row)) >= 0
    fingerprint = json.loads(json.dumps(problem.constraints.fingerprint(), allow_nan=False))
    assert ["nan", "nan"] in fingerprint["margins"]
    assert problem.constraints.matches(fingerprint)


def test_a_run_goes_on_past_errors_that_it_catches():
    options = {"constraints": {"type": "ineq", "fun": logarithm}, "catch": ValueError, "seed": 1}
    result = solve(np.sum, 300, [(0, 5)] * 2, target=4.0001, **options)
    assert result.x == pytest.approx([4, 0], abs=1e-3)


def test_any_other_error_keeps_its_type_and_names_the_constraint():
    limits = [LinearConstraint([1, 1], 0, 9), {"type": "ineq", "fun": logarithm}]
    with pytest.raises(ValueError, match=r"^constraint 1 raised at \[2\.\d+ +2\.\d+ *\]: "):
        Problem([(0, 5)] * 2, limits, catch=KeyError)
    with pytest.raises(KeyError, match="constraint 0 raised at") as raised:
        Problem({"a": (0, 1)}, {"type": "eq", "fun": lambda x: x["b"]})
    assert raised.value.args == ("b",)


def test_a_function_may_return_the_same_array_each_time():
    out = np.zeros(1)
    ring = NonlinearConstraint(lambda x: np.add(x @ x, 0, out=out), 1, 1)
    rows = Problem([(-2, 2)] * 2, ring).projections(3)
    assert (rows**2).sum(axis=1) == pytest.approx(1, abs=1e-14)


def test_fingerprints_of_the_first_format_still_match():
    limits = [LinearConstraint([1, 2], 0, 9), NonlinearConstraint(square, 4, 4)]
    recorded = {
        "equal": [False, True, False],
        "x": [[0.20486761968096934, 0.0], [4.066351196001365, 3.0], [3.0331788788359004, 2.0]],
        "margins": [
            [0.20486761968096934, -3.9580292584062535, 8.79513238031903],
            [10.066351196001365, 21.535212049221734, -1.0663511960013654],
            [7.0331788788359, 9.20017411101621, 1.9668211211640996],
        ],
    }
    assert Problem([(0, 5), Integer(0, 3)], limits).constraints.matches(recorded)
    assert not Problem([(0, 5), Integer(0, 3)], limits[:1] * 2).constraints.matches(recorded)


@pytest.mark.parametrize("enforcement", ["HIDDEN", "SOFT", "HARD", "OVERRIDE"])
def test_the_constraints_of_an_ioh_problem_are_met(enforcement):
    ioh = pytest.importorskip("ioh")
    problem, how = ioh.get_problem(1, 1, 2), getattr(ioh.ConstraintEnforcement, enforcement)
    best = problem.optimum
    edge = best.x[0] + 1
    problem.add_constraint(ioh.RealConstraint(lambda x: min(0.0, x[0] - edge), enforced=how))
    result = solve(problem, 60, seed=1)
    assert result.history.x[:, 0].min() >= edge
    assert result.fun == pytest.approx(best.y + 1, abs=1e-3)


def test_the_users_constraints_and_bounds_do_not_replace_those_of_an_ioh_problem():
    ioh = pytest.importorskip("ioh")
    problem = ioh.get_problem(1, 1, 2)
    problem.enforce_bounds(how=ioh.ConstraintEnforcement.HARD)
    problem.add_constraint(ioh.RealConstraint(lambda x: max(0.0, 2 - x[0])))
    above = LinearConstraint([0, 1], 3, np.inf)
    result = solve(problem, 60, [(-50, 50)] * 2, constraints=above, seed=1)
    assert ((result.history.x >= [2, 3]) & (result.history.x <= 5)).all()
    assert result.x == pytest.approx([2, 3], abs=1e-3)
