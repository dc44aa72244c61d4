"""A fit's errors, against those of SciPy's `curve_fit`."""

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit

from probeselect import Outputs, Real, solve
from probeselect.results import history
from probeselect.results.verdict import late

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:probeselect")


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


# Each with its true parameters, and the span of its data.
CURVES = {
    "decay": (decay, [5, 0.7, 1], (0, 6)),
    "enzyme": (lambda t, v, k: v * t / (k + t), [2e6, 3e-5], (1e-6, 2e-4)),
    "growth": (lambda t, a, k, m: a * expit(k * (t - m)), [900, 0.4, 15], (0, 30)),
    "reaction": (lambda t, a, e: a * np.exp(-e / 8.314 / t), [1e7, 5e4], (300, 380)),
    "peak": (lambda t, a, m, s, b: a * np.exp(-(((t - m) / s) ** 2)) + b, [40, 5, 2, 5], (0, 11)),
}
POSES = {
    "guess": lambda size: Real(),
    "box": lambda size: Real(0, 7 * size),
    "log": lambda size: Real(size / 30, size * 50, log=True),
}


def data(name, count=30):
    curve, sizes, span = CURVES[name]
    t = np.linspace(*span, count)
    y = curve(t, *sizes)
    return (
        curve,
        np.array(sizes),
        t,
        y + 0.01 * np.ptp(y) * np.random.default_rng(1).normal(size=count),
    )


def reference(curve, sizes, t, y):
    """In units of the sizes, since `curve_fit` is inexact on parameters that are scaled badly."""
    scaled = curve_fit(lambda t, *p: curve(t, *(p * sizes)), t, y, np.ones(len(sizes)))[1]
    return scaled * np.outer(sizes, sizes)


@pytest.mark.parametrize("digits", [17, 6])
@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("name", CURVES)
def test_errors_agree_with_curve_fits(name, pose, digits):
    curve, sizes, t, y = data(name)

    def misfit(p):
        return Outputs(residuals=[float(f"{value:.{digits}g}") for value in curve(t, *p)] - y)

    seen = []
    space, budget = list(map(POSES[pose], sizes)), 60 if name == "reaction" else 15 * len(sizes)
    follow = lambda intermediate_result: seen.append(intermediate_result)  # noqa: E731
    result = solve(misfit, budget, space, x0=1.05 * sizes, solver="model", seed=1, callback=follow)
    expected = reference(curve, sizes, t, y)
    errors = np.sqrt(expected.diagonal())
    assert result.stderr == pytest.approx(errors, rel=0.05)
    assert (abs(result.covariance - expected) <= 0.05 * np.outer(errors, errors)).all()
    for early in seen[3 * len(sizes)], seen[6 * len(sizes)]:
        assert not (abs(early.stderr / errors - 1) > 0.05).any()


def test_a_fit_that_has_not_converged_has_no_errors():
    curve, sizes, t, y = data("decay")
    result = solve(lambda p: Outputs(residuals=curve(t, *p) - y), 7, x0=3 * sizes, seed=1)
    assert not result.converged and np.isnan(result.stderr).all()
    assert "unknown" in repr(result)


@pytest.mark.parametrize("digits", [17, 7])
def test_parameters_that_the_data_cannot_separate_are_named(digits):
    _, sizes, t, y = data("decay")

    def misfit(p):
        curve = decay(t, p["dose"] * p["uptake"], p["rate"], p["base"])
        return Outputs(residuals=[float(f"{value:.{digits}g}") for value in curve] - y)

    x0 = {"dose": 2, "uptake": 2, "rate": 1, "base": 1, "unused": 1}
    result = solve(misfit, 120, x0=x0, seed=1)
    assert result.inseparable == ["dose", "uptake", "unused"]
    assert "The data cannot separate dose, uptake and unused." in result.message
    assert [result.stderr[name] for name in result.inseparable] == [np.inf] * 3
    rate = np.sqrt(reference(decay, sizes, t, y)[1, 1])
    assert result.stderr["rate"] == pytest.approx(rate, rel=0.05)


def test_a_parameter_at_a_bound_or_fixed_has_no_error():
    _, _, t, y = data("decay")
    space = [(0, 10), (0, 5), (1.2, 5), (3, 3)]
    result = solve(lambda p: Outputs(residuals=decay(t, *p[:3]) - y), 80, space, seed=1)
    expected = curve_fit(decay, t, y, [5, 1, 2], bounds=np.transpose(space[:3]))[1].diagonal()
    assert result.active == ["the lower bound of x[2]"]
    assert result.stderr == pytest.approx([*expected[:2] ** 0.5, np.nan, np.nan], 0.05, nan_ok=True)


def test_errors_are_unknown_under_active_constraints_or_without_spare_residuals():
    _, sizes, t, y = data("decay")
    held = solve(
        lambda p: Outputs(residuals=decay(t, *p) - y, constraints=p[0] - 4), 80, x0=sizes, seed=1
    )
    exact = solve(lambda p: Outputs(residuals=p**2 - [2, 3]), 40, x0=[1, 1], seed=1)
    for result, cause in (held, "constraints hold the fit"), (exact, "no more residuals than"):
        assert result.converged and np.isnan(result.stderr).all() and cause in result.message


def test_errors_where_the_history_keeps_only_the_first_outputs(monkeypatch):
    monkeypatch.setattr(history, "MAX_POINT_BYTES", 100_000)
    monkeypatch.setattr(late, "KEPT_BYTES", 1_500_000)
    curve, sizes, t, y = data("decay", 4000)
    result = solve(lambda p: Outputs(residuals=curve(t, *p) - y), 130, x0=2 * sizes, seed=1)
    assert len(result.history.outputs) < 5 and len(result.verdict.facts.late) < 50
    assert result.stderr == pytest.approx(reference(curve, sizes, t, y).diagonal() ** 0.5, rel=0.05)
