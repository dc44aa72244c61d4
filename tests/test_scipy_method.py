"""The protocol of a method of SciPy's `minimize`."""

import numpy as np
import pytest
from scipy.optimize import (
    Bounds,
    LinearConstraint,
    OptimizeResult,
    OptimizeWarning,
    basinhopping,
    minimize,
)

from probeselect import Integer, scipy_method


def bowl(x):
    return ((x - 2) ** 2).sum()


def minimized(x0=(0.5, 0.5, 0.5), options=None, **keywords):
    options = {"maxfev": 100, "seed": 1} | (options or {})
    return minimize(bowl, x0, method=scipy_method, options=options, **keywords)


@pytest.mark.parametrize("bounds", [Bounds(0, 5), [(0, None), (None, 5)], None])
def test_as_a_method_of_scipys_minimize(bounds):
    seen = []
    result = minimize(
        lambda x, centre: ((x - centre) ** 2).sum(),
        [3.0, 0.5],
        args=(2,),
        method=scipy_method,
        bounds=bounds,
        constraints={"type": "ineq", "fun": lambda x: x[0] - x[1] - 1},
        callback=lambda intermediate_result: seen.append(intermediate_result.fun),
        tol=1e-3,
        options={"maxfev": 1000, "seed": 1, "target": 0.500001},
    )
    assert isinstance(result, OptimizeResult)
    assert (result.success, result.status, result.nfev) == (True, 0, len(seen))
    assert result.x == pytest.approx([2.5, 1.5], abs=1e-2)


@pytest.mark.filterwarnings("error")
def test_the_options_of_other_methods_are_ignored():
    others = {"maxiter": 3, "xatol": 1, "ftol": 1, "return_all": True, "disp": 0, "eps": None}
    assert minimized(options=others).x.tolist() == minimized().x.tolist()


def test_a_misspelt_option_is_named():
    with pytest.warns(OptimizeWarning, match="did you mean 'budget'"):
        assert minimized(options={"budgt": 5}).nfev == 100


@pytest.mark.parametrize(
    "bounds",
    [[(0, 1)], (0, 1), Bounds(0, 1), np.array([[0, 1]]), zip([0] * 3, [1] * 3, strict=True)],
)
def test_bounds_in_any_form_clip_the_start(bounds):
    result = minimized([-3, 0.5, 7], bounds=bounds)
    assert result.history.x[0].tolist() == [0, 0.5, 1]
    assert result.x == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("collect", [iter, set, np.array, lambda c: dict(enumerate(c)).values()])
def test_constraints_in_any_iterable(collect):
    limits = [LinearConstraint([1, 0], ub=1), LinearConstraint([0, 1], ub=0)]
    assert minimized([0, -1], constraints=collect(limits)).x == pytest.approx([1, 0], abs=1e-2)


def test_callbacks_get_scipys_types_and_can_stop_the_run():
    seen = []

    def with_result(intermediate_result):
        seen.append(intermediate_result)
        if len(seen) == 5:
            raise StopIteration

    result = minimized(callback=with_result)
    assert (result.status, result.success, result.nfev) == (99, False, 5)
    assert isinstance(seen[-1], OptimizeResult) and seen[-1]["fun"] == result.fun == bowl(result.x)
    result = minimized(callback=seen.append)
    assert result.status == 0 and seen[-1].tolist() == result.x.tolist()


def test_inside_basinhopping():
    local = {"method": scipy_method, "bounds": [(0, 1), Integer(0, 5)], "options": {"maxfev": 40}}
    local["options"]["seed"] = 1
    result = basinhopping(bowl, [0.5, 1], niter=3, stepsize=9, minimizer_kwargs=local, rng=1)
    assert result.x == pytest.approx([1, 2], abs=1e-2)
