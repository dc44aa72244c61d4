"""Integers, constraints and noise."""

import math

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen

from probeselect import Integer, Optimizer, Outputs, Real, solve
from probeselect.run import known
from probeselect.solvers import SOLVERS

pytestmark = pytest.mark.filterwarnings("error")

# These budgets would take gp a minute. The contract and its own tests hold it to the like.
CHOICES = {"default": {}, **{name: {"solver": name} for name in SOLVERS if name != "gp"}}
every_solver = pytest.mark.parametrize("choice", CHOICES.values(), ids=CHOICES)
DISC = NonlinearConstraint(lambda x: x @ x, -np.inf, 1)


def bowl(x):
    return float(((x - 1.5) ** 2).sum())


def distinct(result):
    """How many points were evaluated, given that only a check for noise repeats one."""
    history = result.history
    points = history.x[history.solver != "repeat"]
    assert len(np.unique(points, axis=0)) == len(points) >= result.nfev - 6
    return len(points)


def with_noise(f, deviation, seed=0):
    rng = np.random.default_rng(seed)
    return lambda x: f(x) + deviation * rng.standard_normal()


def test_named_variables_reach_the_objective_and_the_result_in_their_own_types():
    def f(x):
        assert (type(x["rate"]), type(x["depth"])) == (float, int)
        return (math.log10(x["rate"]) + 4) ** 2 + (x["depth"] - 7) ** 2 + (x["mix"] - 0.3) ** 2

    space = {"rate": Real(1e-6, 1, log=True), "depth": Integer(1, 12), "mix": (0, 1)}
    result = solve(f, 300, space, seed=1)
    assert f(result.x) == result.fun < 1e-4
    assert distinct(result) < result.nfev == 300


@every_solver
def test_a_small_space_is_gone_through_once_and_the_run_ends(choice):
    result = solve(bowl, 1000, [Integer(-3, 3), Integer(1, 6, log=True)], seed=1, **choice)
    assert distinct(result) == 42
    assert result.x.dtype.kind == "i"
    assert (result.success, result.ending) == (True, "Evaluated every point of the space.")


@every_solver
def test_no_point_of_a_large_integer_space_is_evaluated_twice(choice):
    result = solve(lambda x: bowl(x - 0.5), 80, [Integer(-20, 20), Integer(0)], seed=1, **choice)
    assert distinct(result) < result.nfev == 80
    assert result.fun <= (0 if not choice else 5)


def test_integers_move_along_a_valley_that_they_share_with_a_real_variable():
    def valley(x):
        return 1e3 * (x[0] - x[1] / 7 - x[2] / 3) ** 2 + (x[1] - 17) ** 2 + (x[2] - 2) ** 2

    for seed in range(12):
        space = [(0, 10), Integer(0, 20), Integer(0, 20)]
        result = solve(valley, 150, space, seed=seed, target=1e-12)
        assert result.x[1:].tolist() == [17, 2]


def test_points_that_are_being_evaluated_are_not_handed_out_again():
    optimizer = Optimizer(100, [Integer(0, 4)] * 2, x0=[1, 1], seed=1, noisy=False)
    points = optimizer.ask(100)
    assert len(np.unique(points, axis=0)) == len(points) == 25
    assert not optimizer.done
    optimizer.tell(points[::-1], [bowl(x) for x in points[::-1]])
    assert optimizer.done


def test_the_memory_of_points_is_bounded(monkeypatch):
    monkeypatch.setattr(known, "REMEMBERED_BYTES", 2500)
    result = solve(bowl, 100, [Integer(0, 4)] * 2, seed=1)
    assert result.nfev == 100 > len(np.unique(result.history.x, axis=0))


@every_solver
def test_an_active_constraint_is_met_and_the_objective_sees_feasible_points_only(choice):
    best = -math.sqrt(5)
    options = {"constraints": DISC, "target": best * (1 - 1e-5), "x0": [2, 2], "seed": 1, **choice}
    result = solve(lambda x: x[0] + 2 * x[1], 1000, [(-2, 3)] * 2, **options)
    assert result.fun == pytest.approx(best, rel=1e-5)
    assert all(x @ x <= 1 for x in result.history.x)


def test_an_equality_beside_an_inequality_and_a_bound():
    """Hock and Schittkowski's problem 71."""
    constraints = [
        {"type": "ineq", "fun": lambda x, least: x.prod() - least, "args": (25,)},
        {"type": "eq", "fun": lambda x: x @ x - 40},
    ]
    options = {"constraints": constraints, "seed": 1, "target": 17.0141}
    result = solve(lambda x: x[0] * x[3] * x[:3].sum() + x[2], 2000, [(1, 5)] * 4, **options)
    assert result.fun == pytest.approx(17.0140173, rel=1e-5)
    assert (result.history.x**2).sum(axis=1) == pytest.approx(40, abs=1e-7)


def test_the_units_of_constraints_do_not_matter():
    def run(unit):
        constraints = [DISC, {"type": "ineq", "fun": lambda x: unit * (x[0] - x[1] - 0.5)}]
        return solve(bowl, 60, [(-2, 2)] * 2, constraints=constraints, seed=1).history.x

    assert np.array_equal(run(1), run(2.0**-60))


def test_constraints_take_named_variables_and_may_be_undefined_in_places():
    constraint = {"type": "ineq", "fun": lambda x: np.log(x["a"] - 3) - x["b"]}
    space = {"a": (0, 5), "b": (0, 5)}
    options = {"constraints": constraint, "seed": 1, "target": 4.00004}
    assert solve(lambda x: x["a"] + x["b"], 1000, space, **options).fun == pytest.approx(4, 1e-5)


def test_a_constraint_without_slopes_is_still_met():
    constraint = {"type": "ineq", "fun": lambda x: 1 if x[0] > 3 else -1}
    result = solve(bowl, 2000, [(-5, 5)] * 2, constraints=constraint, seed=1, target=2.26)
    assert result.history.x[:, 0].min() > 3
    assert result.fun <= 2.26


def test_every_feasible_integer_point_is_evaluated_once():
    total = LinearConstraint(np.ones(3), 6, 6)
    result = solve(bowl, 100, [Integer(0, 6)] * 3, constraints=total, seed=1)
    assert distinct(result) == math.comb(8, 2)
    assert set(result.history.x.sum(axis=1)) == {6}


def test_mixed_variables_under_a_constraint():
    area = NonlinearConstraint(np.prod, 50, np.inf)
    options = {"constraints": area, "seed": 1, "target": 14.1429}
    result = solve(np.sum, 1000, [Integer(1, 30), (0, 10)], **options)
    assert result.x == pytest.approx([7, 50 / 7], rel=1e-5)


@pytest.mark.parametrize("bounds", [[(2, 3)] * 2, [Integer(2, 3)] * 2, [(2, 2)] * 2])
def test_without_a_feasible_point_nothing_is_evaluated(bounds):
    result = solve(pytest.fail, 1e6, bounds, constraints=DISC, seed=1, batch=True)
    assert (result.success, result.nfev) == (False, 0)
    assert "no point that meets the constraints" in result.message
    assert result.x == pytest.approx([2, 2], abs=0.01)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (bowl, "must be a NonlinearConstraint"),
        ({"type": "ineq", "func": bowl}, "did you mean 'fun'"),
        ({"type": ">=", "fun": bowl}, '"eq" or "ineq"'),
        ({"type": "ineq", "fun": lambda x: x[0] > 0}, "must return one or more numbers"),
        ({"type": "ineq", "fun": lambda x: None}, "must return one or more numbers"),
        (LinearConstraint([1, 1, 1], 0, 1), "3 columns for 2 variables"),
        (NonlinearConstraint(bowl, 1, 0), "no number lies between"),
        (NonlinearConstraint(bowl, [0, 0], [1, 1]), "limits do not fit"),
    ],
)
def test_a_bad_constraint_is_refused(constraint, message):
    with pytest.raises(ValueError, match=message):
        solve(pytest.fail, 10, [(0, 1)] * 2, constraints=constraint)


def test_noise_is_noticed_and_the_selector_turns_to_a_solver_that_averages():
    result = solve(with_noise(bowl, 0.5), 3000, [(-5, 5)] * 3, seed=1)
    assert bowl(result.x) < 0.1 * 0.5
    assert result.history.fun.min() < -1
    assert any(decision.solver.startswith("noisy-") for decision in result.decisions)
    noticed = next(d for d in result.decisions if d.merits["noisy-trust"] > -1)
    assert noticed.nfev < 60
    assert noticed.merits["bfgs"] == noticed.merits["trust"] == -1
    assert not {"bfgs", "hop", "line", "trust"} & set(result.history.solver[noticed.nfev :])
    assert "noisy" in result.explain()


@every_solver
def test_under_noise_the_named_solver_runs_and_the_answer_is_honest(choice):
    result = solve(with_noise(bowl, 0.5), 1000, [(-5, 5)] * 3, seed=1, **choice)
    assert result.noise == pytest.approx(0.5, rel=0.5)
    assert result.fun == pytest.approx(bowl(result.x), abs=0.35)
    assert not choice or set(result.history.solver) == {choice["solver"], "repeat"}


def test_a_noisy_run_that_is_stopped_early_reports_a_mean_of_repeats():
    def stop(intermediate_result):
        return intermediate_result.nfev == 700

    result = solve(with_noise(bowl, 1), 1e6, [(-5, 5)] * 2, seed=1, callback=stop, target=-2.5)
    history = result.history
    repeats = history.fun[(history.x == result.x).all(axis=1) & (history.solver == "repeat")]
    assert (result.nfev, len(repeats) >= 2) == (700, True)
    assert result.fun == pytest.approx(repeats.mean())


def test_noise_with_integers_constraints_and_batches():
    noisy = with_noise(bowl, 0.1)
    limit = LinearConstraint([0, 1, 1], -np.inf, 2)
    space = [Integer(-5, 1), (-5, 5), (-5, 5)]
    options = {"constraints": limit, "batch": True, "seed": 1}
    result = solve(lambda xs: [noisy(x) for x in xs], 1000, space, **options)
    assert bowl(result.x) == pytest.approx(0.75, abs=0.03)
    assert result.fun == pytest.approx(0.75, abs=0.08)
    assert result.history.x[:, 1:].sum(axis=1).max() <= 2


def test_declared_noise_lets_integer_points_be_repeated():
    f = with_noise(lambda x: bowl(x - 0.5), 1)
    result = solve(f, 1000, [Integer(-5, 5)] * 2, noisy=True, seed=1)
    assert result.x.tolist() == [2, 2]
    assert abs(result.fun) < 0.6


@pytest.mark.parametrize("bounds", [[(-5, 5)] * 2, [(-5, 5), Integer(-5, 5)]])
@pytest.mark.parametrize(
    "f",
    [
        with_noise(bowl, 1e-16),
        lambda x: bowl(x) + 5 * (x[0] > 1),
        lambda x: bowl(x) + hash(tuple(x)) % 1000 / 1000,
    ],
    ids=["rounding", "cliff", "rough"],
)
def test_what_is_not_noise_costs_a_few_repeats_and_no_more(f, bounds):
    result = solve(f, 1100, bounds, seed=1, solver="cma")
    assert result.noise == 0
    assert 1 <= np.sum(result.history.solver == "repeat") <= 8
    assert result.fun == result.history.fun.min()


def test_repeats_do_not_change_the_other_points_and_can_be_turned_off():
    checked, unchecked = (
        solve(bowl, 200, [(-5, 5)] * 2, seed=1, solver="cma", noisy=noisy)
        for noisy in (None, False)
    )
    points = checked.history.x[checked.history.solver != "repeat"]
    assert np.array_equal(points, unchecked.history.x[: len(points)])
    assert unchecked.noise is None
    assert "repeat" not in solve(bowl, 9, [(-5, 5)] * 2).history.solver


@pytest.mark.parametrize("deviation", [1e-9, 1e-6])
def test_slight_noise_does_not_spoil_a_curved_valley(deviation):
    rng = np.random.default_rng(0)
    result = solve(lambda x: rosen(x) + deviation * rng.normal(), 500, [(-5, 5)] * 3, seed=0)
    assert result.noise == pytest.approx(deviation, rel=0.6)
    assert rosen(result.x) < 30 * deviation


def test_an_objective_with_an_argument_for_each_name_is_refused():
    with pytest.raises(ValueError, match="one argument: an array, or a dict"):
        solve(lambda a, b: a + b, 10, {"a": (0, 1), "b": (0, 1)})


def test_a_knapsack_whose_limit_comes_out_of_the_objective_is_filled_well():
    worth, weight = np.random.default_rng(0).integers(1, 20, (2, 12))
    every = np.array(list(np.ndindex(*[2] * 12)))
    best = (every @ worth)[every @ weight <= 50].max()

    def packed(x):
        return Outputs(-float(x @ worth), constraints=x @ weight / 50 - 1)

    assert -solve(packed, 80, [Integer(0, 1)] * 12, seed=0).fun >= 0.95 * best
