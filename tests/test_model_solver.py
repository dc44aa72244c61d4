"""The solver `model`: one trust region for residuals, constraints and plain values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares, lsq_linear

from probeselect import Integer, Outputs, Real, solve
from probeselect.solvers import SOLVERS, Findings, Region
from probeselect.solvers.numerics.model.kriging import Kriging, usual_variances
from probeselect.solvers.numerics.model.programming import ON_BALL, lowest_in_ball
from probeselect.solvers.protocol import Layout, Samples

seeds = given(st.integers(0, 10**6))
quick = settings(derandomize=True, max_examples=25, deadline=None)

TIMES = np.linspace(0, 5, 40)
TRUTH, GUESS = np.array([1e4, 3, 2e3, 0.4, 50]), np.array([3e3, 1, 5e3, 0.1, 200])
LOADS = np.array([61, 37, 19, 7, 1])
# The lightest cantilever has sides in proportion to the fourth roots of its loads.
LIGHTEST = (LOADS**0.25).sum() ** (4 / 3)
SIDES = [(0.01, 100)] * 5


def decay(p, times=TIMES):
    return p[0] * np.exp(-p[1] * times) + p[2] * np.exp(-p[3] * times) + p[4]


DATA = decay(TRUTH) + 10 * np.random.default_rng(0).normal(size=len(TIMES))
BEST_FIT = 2 * least_squares(lambda p: decay(p) - DATA, TRUTH, x_scale=TRUTH, ftol=1e-14).cost


def fit(p):
    return Outputs(residuals=decay(p) - DATA)


def cantilever(x):
    return Outputs(x.sum(), constraints=LOADS @ x**-3.0 - 1)


def chance(x):
    return np.random.default_rng(np.frombuffer(x.tobytes(), np.uint32))


def test_the_default_fits_a_badly_scaled_curve_in_ten_evaluations_a_variable():
    result = solve(fit, 50, x0=GUESS, seed=0)
    assert result.fun == pytest.approx(BEST_FIT, rel=1e-6)
    assert list(result.history.solver[:3]) == ["x0", "model", "model"]


def test_plain_objectives_are_left_to_the_other_solvers():
    assert "model" not in solve(lambda x: x @ x, 600, [(-1, 2)] * 2, seed=0).history.solver


@pytest.mark.parametrize(
    ("flaw", "tolerance"),
    [
        (lambda y, p: np.array([float(f"{v:.7g}") for v in y]), 1e-4),
        (lambda y, p: y * (1 + 1e-4 * chance(p).uniform(-1, 1, len(y))), 0.01),
        (lambda y, p: y * np.nan if chance(p).random() < 0.1 else y, 1e-6),
    ],
    ids=["seven digits", "jitter", "crashes"],
)
def test_flawed_outputs_are_fitted(flaw, tolerance):
    result = solve(lambda p: Outputs(residuals=flaw(decay(p), p) - DATA), 80, x0=GUESS, seed=0)
    assert np.sum((decay(result.x) - DATA) ** 2) == pytest.approx(BEST_FIT, rel=tolerance)


def test_random_noise_is_averaged_out():
    rng = np.random.default_rng(0)
    result = solve(
        lambda p: Outputs(residuals=decay(p) - decay(TRUTH) + rng.normal(size=len(TIMES))),
        150,
        x0=GUESS,
        seed=0,
    )
    # One evaluation's worth of data would leave a misfit of 5: one for each parameter.
    assert np.sum((decay(result.x) - decay(TRUTH)) ** 2) < 2.5


@pytest.mark.parametrize("rate", [0.5, 3])
def test_a_guess_high_on_an_exponential_wall(rate):
    times = np.linspace(0, 50, 30)

    def outputs(p):
        return Outputs(residuals=p[0] * np.exp(p[1] * times) - 2 * np.exp(0.05 * times))

    np.testing.assert_allclose(solve(outputs, 100, x0=[1, rate], seed=0).x, [2, 0.05], rtol=1e-5)


def test_constant_and_repeated_constraints_do_no_harm():
    def outputs(x):
        return Outputs(x @ x, constraints=[-1, 0, 1 - x[0]], equalities=[0, x[1], 2 * x[1]])

    assert solve(outputs, 40, [(-9, 20)] * 3, seed=0).fun == pytest.approx(1, abs=1e-6)


def test_a_design_whose_sizes_lie_far_below_their_bounds():
    result = solve(cantilever, 100, SIDES, seed=0)
    assert result.fun == pytest.approx(LIGHTEST, rel=1e-5)
    assert cantilever(result.x).constraints <= 0


@pytest.mark.parametrize("budget", [24, 27, 30])
def test_a_short_run_ends_on_its_equality(budget):
    def on_sphere(x):
        return Outputs(x @ [1, 2, 2], equalities=x @ x - 1)

    result = solve(on_sphere, budget, x0=[2, 1, -3], seed=0)
    assert result.x @ result.x == pytest.approx(1, abs=1e-5)
    assert result.fun < -2.5  # the least is -3


def test_a_fit_with_a_constraint_a_bound_and_too_few_residuals():
    def outputs(x):
        return Outputs(residuals=[x[0] + x[1] - 4, x[2] + 1], constraints=x[:2] @ x[:2] - 2)

    result = solve(outputs, 50, [(-3, 3), (-3, 3), (0, 5)], x0=[-2, 2, 3], seed=0)
    np.testing.assert_allclose(result.x, [1, 1, 0], atol=1e-3)


def test_the_edge_of_a_failing_region_is_followed():
    def outputs(x):
        return Outputs(residuals=x - 1) if x.sum() < 1 else np.nan

    result = solve(outputs, 120, [(-2, 2)] * 3, x0=[-1.5, 1, 0], solver="model", seed=0)
    assert result.fun == pytest.approx(4 / 3, rel=0.02)


def test_integers_are_rounded_and_the_reals_follow():
    def outputs(p):
        return Outputs(residuals=[p["n"] - 3.3, 10 * (p["a"] * p["n"] - 2), p["b"] - p["a"] ** 2])

    space = {"n": Integer(1, 12), "a": Real(0, 3), "b": Real(-1, 4)}
    result = solve(outputs, 50, space, solver="model", seed=0)
    assert result.x == pytest.approx({"n": 3, "a": 2 / 3, "b": 4 / 9}, abs=1e-5)


@pytest.mark.parametrize("kind", ["eq", "ineq"])
def test_cheap_constraints_shape_the_steps(kind):
    ball = {"type": kind, "fun": lambda x: 1 - x @ x}
    result = solve(lambda x: x @ [1, 2, 2, 4], 40, [(-2, 3)] * 4, constraints=ball, seed=0)
    assert result.fun == pytest.approx(-5, abs=1e-5)


def test_ten_thousand_residuals():
    times = np.linspace(0, 5, 10_000)
    data = decay(TRUTH, times)
    result = solve(lambda p: Outputs(residuals=decay(p, times) - data), 50, x0=GUESS, seed=0)
    np.testing.assert_allclose(result.x, TRUTH, rtol=1e-5)


@pytest.mark.parametrize("units", [(2.0**-40, 1, 1), (1, 2.0**31, 1), (8, 1, 2.0**-21)])
def test_the_units_of_the_outputs_change_nothing(units):
    def points(value, limit, equality):
        def outputs(x):
            return Outputs(
                value * (x @ x),
                constraints=[limit * (1 - x[0] * x[1]), x[2] - 2],
                equalities=equality * (x[2] - np.exp(-x[0])),
            )

        return solve(outputs, 22, [(-1, 4)] * 3, solver="model", noisy=False, seed=0).history.x

    np.testing.assert_array_equal(points(*units), points(1, 1, 1))


def valley(points):
    residuals = np.hstack([10 * (points[:, 1:] - 2 * points[:, :-1] ** 2), points[:, :-1] - 0.4])
    values = (residuals**2).sum(axis=1)
    return Samples(points, values, np.column_stack([values, residuals]), Layout(residuals.shape[1]))


@pytest.mark.parametrize("width", [4, 8])
def test_results_may_come_late_and_out_of_order(width):
    half, rng = np.full(4, 0.5), np.random.default_rng(0)
    solver = SOLVERS["model"](Region(-half, half, -0.8 * half, 0 * half, width), rng)
    points, out = [], []
    with np.errstate(all="ignore"):
        while not solver.stalled:
            for point in solver.propose(width - len(out)):
                out.append(len(points))
                points.append(point)
            number = out.pop(rng.integers(len(out)))
            solver.receive([number], valley(points[number][None]))
    assert len(np.unique(points, axis=0)) == len(points) < 50 * width
    assert solver.signals().converged
    np.testing.assert_allclose(solver.best_value, least_value_of_valley(), rtol=1e-6)


def least_value_of_valley():
    def residuals(x):
        return valley(x[None]).outputs[0, 1:]

    return 2 * least_squares(residuals, np.full(4, 0.3), ftol=1e-14).cost


def test_inherited_samples_spare_the_probes():
    points = 0.3 + 0.02 * np.random.default_rng(0).normal(size=(12, 4))
    samples, solver = valley(points), SOLVERS["model"](Region.cube(4), np.random.default_rng(0))
    best = points[samples.values.argmin()], samples.values.min()
    with np.errstate(all="ignore"):
        solver.inherit(Findings(*best, None, points, samples.values, points[:0], samples=samples))
        first = valley(solver.propose(1))
    assert first.values[0] < samples.values.min() / 10


@quick
@seeds
def test_the_kriging_recovers_several_quadratics(seed):
    rng = np.random.default_rng(seed)
    steps, slopes, bends = rng.normal(size=(30, 3)) / 5, rng.normal(size=(3, 2)), rng.normal(size=2)

    def outputs(steps):
        return steps @ slopes + np.outer(steps[:, 0] * steps.sum(axis=1), bends)

    kriging = Kriging(steps, usual_variances(), np.zeros(30))
    fitted, weights, _ = kriging.fit(outputs(steps), np.empty((3, 0)))
    step = rng.normal(size=3) / 5
    predicted = step @ fitted + kriging.terms(step)[0] @ weights
    np.testing.assert_allclose(predicted, outputs(step[None])[0], atol=1e-3)


@quick
@seeds
def test_the_quadratic_program_agrees_with_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    bends, slopes, room = rng.uniform(0.01, 2, 4), rng.normal(size=4), rng.uniform(0, 1, 8)
    rows = np.vstack([np.eye(4), -np.eye(4)])
    step, _, shift = lowest_in_ball(bends, slopes, rows, room, np.zeros(8), 1.0, 0.0)
    roots = np.sqrt(bends + shift)
    best = lsq_linear(np.diag(roots), -slopes / roots, (-room[4:], room[:4]), "bvls").x
    np.testing.assert_allclose(step, best, atol=1e-6)
    assert np.linalg.norm(step) <= np.exp(ON_BALL)
    assert shift < 0.21 or np.linalg.norm(step) >= np.exp(-ON_BALL)


def test_a_restart_that_would_step_onto_a_known_optimum_marks_no_basin():
    design = np.vander(TIMES, 2)
    data = design @ [1, 2] + 0.05 * np.random.default_rng(0).normal(size=len(TIMES))
    box = [(-10, 10)] * 2
    result = solve(lambda p: Outputs(residuals=design @ p - data), 100, box, solver="model", seed=1)
    values = [end.value for end in result.verdict.facts.ends]
    assert values
    assert values == pytest.approx([np.linalg.lstsq(design, data)[1][0]] * len(values))
