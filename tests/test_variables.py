"""Categories, conditions, steps, periods, matrices, and the forms of bounds and points."""

import enum
import json
import math
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, minimize

from probeselect import Categorical, Integer, Optimizer, Real, scipy_method, solve
from probeselect.problem.space.space import Space

pytestmark = pytest.mark.filterwarnings("error")

SPACE = {
    "kernel": Categorical(["rbf", "poly", None]),
    "degree": Integer(2, 5, when={"kernel": "poly"}),
    "mix": Real(0, 1, step=0.05),
    "angle": Real(0, 360, periodic=True),
}
TREE = {
    "leaf": Categorical([True, False], when={"depth": range(2, 4)}),
    "kind": Categorical(["tree", "line", "none"]),
    "depth": Integer(1, 3, when={"kind": "tree"}),
    "slope": Real(0, 1, step=0.5, when={"kind": ["tree", "line"]}),
}


def loss(x):
    assert ("degree" in x) == (x["kernel"] == "poly")
    kernel = abs(x["degree"] - 4) if x["kernel"] == "poly" else 1.5
    return kernel + (x["mix"] - 0.35) ** 2 + 1 - math.cos(math.radians(x["angle"] - 358))


def first(result):
    return result.history.x[0].tolist()


def test_a_series_is_read_by_its_labels_wherever_a_point_goes():
    space, guess = {"a": (0, 10), "b": (0, 10)}, pd.Series({"b": 8.0, "a": 1.0})
    assert first(solve(len, 1, space, x0=guess)) == [1, 8]
    assert first(solve(len, 1, space, warm_start=[(guess, 2)])) == [1, 8]
    scaled = [Space(space, guess, scale) for scale in (guess / 100, [0.01, 0.08])]
    assert np.array_equal(*(s.to_rows(np.ones((1, 2))) for s in scaled))
    optimizer = Optimizer(20, space, x0=guess, seed=1)
    optimizer.tell(pd.Series(optimizer.ask(1)[0])[::-1], 3.0)
    optimizer.tell(pd.DataFrame(optimizer.ask(2))[["b", "a"]], [4, 5])
    assert (optimizer.result().nfev, optimizer.result().x) == (3, {"a": 1, "b": 8})
    with pytest.raises(ValueError, match="unknown variable 'c'"):
        Space(space, pd.Series({"a": 1, "c": 2}))


def test_series_without_names_agree_with_each_other():
    guess = pd.Series({"b": 8.0, "a": 1.0})
    assert Space(None, guess, guess[::-1] / 5).to_rows(np.ones((1, 2))).tolist() == [[16, 2]]
    assert Space([(0, 9)] * 2, pd.Series([8, 1], index=[1, 0])).x0.tolist() == [1, 8]
    assert Space({"a": (0, 9), "b": (0, 9)}, pd.Series([1, 8])).x0.tolist() == [1, 8]


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (([0, 1], [5, 10]), r"two ways.*\[\(0, 1\), \(5, 10\)\].*Bounds\(\[0, 1\], \[5, 10\]\)"),
        ((np.zeros(2), np.ones(2)), "two ways"),
        (([1, 0], [5, 10]), r"Write scipy.optimize.Bounds\(\[1, 0\], \[5, 10\]\)"),
        ((np.zeros(9), np.ones(9)), r"Bounds\(lows, highs\)"),
        ({"on": [False, True]}, r"Categorical\(\[False, True\]\)"),
        ([Integer(np.False_, np.True_)], "Categorical"),
        ([False, True], "Categorical"),
        ({"k": ["a", "b", "c"]}, "Categorical"),
        ([Categorical([])], "1 to 10,000 values"),
        ([Categorical(range(10**12))], "1 to 10,000 values"),
        ([Categorical("abc")], "takes a list"),
        ([Categorical(["a", "b", "a"])], "'a' is given twice"),
        ([Categorical([(1, 2), (1, 2)])], "given twice"),
        ([Real(0, 1, step=0)], "step must be"),
        ([Real(0, 1, step=2)], "longer than the range"),
        ([Real(0, 1e20, step=1)], "cannot count"),
        ([Integer(0, 9, step=1.5)], "whole number"),
        ([Real(0, None, periodic=True)], "two finite bounds"),
        ([Real(0, 1, step=0.3, periodic=True)], "divides"),
        ([Real(0, 1, when={0: 1})], "must be a dict"),
        (SPACE | {"x": Real(0, 1, when={"kernl": "rbf"})}, "did you mean 'kernel'"),
        (SPACE | {"x": Real(0, 1, when={"kernel": "RBF"})}, "never takes. Its choices are 'rbf'"),
        (SPACE | {"x": Real(0, 1, when={"degree": [2, 6]})}, "value 6, which"),
        (SPACE | {"x": Real(0, 1, when={"mix": 0.01})}, "never takes"),
        (SPACE | {"x": Real(0, 1, when={"angle": 0})}, "none of these"),
        (SPACE | {"x": Real(0, 1, when={"kernel": []})}, "1 to"),
        (SPACE | {"x": Real(0, 1, when="kernel")}, "must be a dict"),
        ({"a": Integer(0, 1, when={"a": 1})}, "circle"),
        ({"a": Integer(0, 1, when={"b": 1}), "b": Integer(0, 1, when={"a": 1})}, "circle"),
    ],
)
def test_a_bad_space_is_refused(bounds, message):
    with pytest.raises(ValueError, match=message):
        solve(pytest.fail, 10, bounds)


@pytest.mark.parametrize(
    "bounds",
    [[[0, 1], [5, 10]], ((0, 1), (5, 10)), ([-5, 5], [-5, 5]), ([0, 1], [1, 2]), ([0, 9], [1, 2])],
)
def test_pairs_that_can_mean_nothing_else_are_taken(bounds):
    space = Space(bounds)
    assert np.array_equal(np.column_stack([space.lower, space.upper]), bounds)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": "line"}, "x0 is 'line', which is none of its choices"),
        ({"kernel": "poly"}, "no value for variable 'degree'"),
        ({"mix": 0.33}, "between two of its steps"),
        ({"angle": 361}, "outside the bounds"),
    ],
)
def test_a_bad_guess_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        solve(pytest.fail, 10, SPACE, x0={"kernel": None, "mix": 0, "angle": 0} | change)


def test_every_kind_of_variable_at_once():
    guess = {"kernel": None, "degree": 3, "mix": 0.1 + 0.2, "angle": 360}
    result = solve(loss, 150, SPACE, x0=guess, scale={"degree": 1, "mix": 0.2, "angle": 70}, seed=1)
    assert result.x == {
        "kernel": "poly",
        "degree": 4,
        "mix": 0.35,
        "angle": pytest.approx(358, 1e-3),
    }
    frame = result.history.to_frame()
    assert frame.loc[1, list(SPACE)].tolist() == [None, pd.NA, 0.3, 0]
    assert (frame["degree"].notna() == (frame["kernel"] == "poly")).all()
    assert set(frame["mix"]) <= {k / 20 for k in range(21)}
    assert frame["angle"].between(0, 360, inclusive="left").all()
    assert not frame[frame["solver"] != "repeat"].duplicated(list(SPACE)).any()


@pytest.mark.parametrize("solver", [None, "cma", "bfgs", "de"])
def test_points_that_differ_only_in_inactive_variables_are_one_point(solver):
    result = solve(len, 100, TREE, solver=solver, noisy=False, seed=1)
    assert result.nfev == 1 + 3 + 3 * (1 + 2 * 2)
    assert (result.x, result.ending) == ({"kind": "none"}, "Evaluated every point of the space.")


@pytest.mark.parametrize("solver", ["bfgs", "trust", "nelder-mead", "local-cma"])
def test_a_descent_crosses_the_end_of_a_period(solver):
    def f(x):
        return 2 - np.cos(x - [0.2, 6.1]).sum()

    space = [Real(0, 2 * math.pi, periodic=True)] * 2
    result = solve(f, 150, space, x0=[6.2, 0.1], scale=0.1, solver=solver, seed=1)
    assert result.x == pytest.approx([0.2, 6.1], abs=1e-3)


@pytest.mark.parametrize(
    ("variable", "values"),
    [
        (Real(-0.3, 0.35, step=0.1), [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]),
        (Real(0, 1, step=1 / 3), [0, 1 / 3, 2 / 3, 1]),
        (Real(0, 360, step=90, periodic=True), [0, 90, 180, 270]),
        (Integer(1, 7, step=3), [1, 4, 7]),
        (Integer(16, 64, log=True, step=16), [16, 32, 48, 64]),
        (Integer(1, 4, periodic=True), [1, 2, 3, 4]),
        (Categorical({0.5, 64, 8}), [0.5, 8, 64]),
    ],
)
def test_the_values_of_a_discrete_variable(variable, values):
    seen = []
    solve(lambda x: seen.append(x[0]) or 0, 50, [variable], noisy=False, seed=1)
    assert sorted(seen) == values


@settings(deadline=None, max_examples=60, derandomize=True)
@given(
    st.decimals(-99, 99, places=3),
    st.decimals(Decimal("0.001"), 9, places=3),
    st.integers(1, 10**6),
)
def test_steps_are_the_decimals_that_were_typed(lower, step, count):
    space = Space([Real(float(lower), float(lower + count * step), step=float(step))])
    region = space.region(rng := np.random.default_rng(0))
    rows = space.to_rows(
        np.vstack([region.lower, region.upper, region.sample(rng, 9, region.start)])
    )
    assert rows[:2, 0].tolist() == [float(lower), float(lower + count * step)]
    assert all((Decimal(repr(value)) - lower) % step == 0 for value in rows[:, 0].tolist())
    assert space.contains(rows).all()
    assert np.array_equal(space.to_rows(space.to_coordinates(rows)), rows)


def test_scipys_start_moves_to_the_nearest_step():
    options = {"bounds": [Real(0, 1, step=0.05)], "options": {"budget": 1}}
    assert minimize(sum, [0.34], method=scipy_method, **options).x.tolist() == [0.35]


class Colour(enum.Enum):
    RED = 1


ODD = [0, False, 0.0, "0", None, math.nan, (1, 2), [1, 2], np.ones(2), {"a": 1}, Colour.RED, np.sin]


def test_categories_arrive_as_the_objects_themselves_and_can_be_told_as_copies():
    optimizer = Optimizer(50, {"c": Categorical(ODD)}, noisy=False, seed=1)
    points = optimizer.ask(50)
    assert sorted(id(point["c"]) for point in points) == sorted(map(id, ODD))
    optimizer.tell(pickle.loads(pickle.dumps(points)), [p["c"] is not False for p in points])
    assert optimizer.result().x["c"] is False


def test_without_names_a_point_is_an_array_of_objects():
    def f(xs):
        return [len(x[0]) + (x[1] - 1) ** 2 for x in xs]

    result = solve(f, 40, [Categorical([(1, 2, 3), "ab", (4,)]), (0, 3)], batch=True, seed=1)
    assert result.x.tolist() == [(4,), pytest.approx(1, abs=0.05)]


@pytest.mark.parametrize("batch", [False, True])
def test_a_worker_knows_its_categories_by_identity(batch):
    costs = {(lambda: 0): 3, object(): 1, object(): 2}

    def f(x):
        return [costs[point["c"]] for point in x] if batch else costs[x["c"]]

    with ProcessPoolExecutor(1) as executor:
        result = solve(f, 9, {"c": Categorical(list(costs))}, executor=executor, batch=batch)
    assert result.x["c"] is list(costs)[1]


SCRIPT = """
import dataclasses, functools, sys
from probeselect import Categorical, solve
Box = dataclasses.make_dataclass("Box", ["tags"])
tags = frozenset("abcdefg")
choices = [lambda: 1, lambda: 2, object(), tags, Box(tags), functools.partial(max, object())]
space = {"c": Categorical(choices), "x": (0, 1)}
def f(x):
    print("called")
    return choices.index(x["c"]) + x["x"]
solve(f, int(sys.argv[2]), space, checkpoint=sys.argv[1], seed=1, solver="de", noisy=False)
"""


def test_a_journal_of_objects_resumes_in_another_process(tmp_path, monkeypatch):
    for budget, calls in ((10, 10), (12, 3)):
        monkeypatch.setenv("PYTHONHASHSEED", str(budget))
        words = [sys.executable, "-c", SCRIPT, tmp_path / "j", str(budget)]
        assert subprocess.check_output(words, text=True).count("called") == calls


def test_a_journal_replays_and_belongs_to_its_space(tmp_path):
    path, options = tmp_path / "j", {"seed": 1, "solver": "cma", "noisy": False}
    solve(loss, 25, SPACE, checkpoint=path, **options)
    resumed, unbroken = (solve(loss, 50, SPACE, checkpoint=p, **options) for p in (path, None))
    assert np.array_equal(resumed.history.x, unbroken.history.x, equal_nan=True)
    assert json.loads(path.read_text().splitlines()[0])["variables"][1]["when"] == {"kernel": [1]}
    changes = {
        "choices": {"kernel": Categorical([None, "poly", "rbf"])},
        "when": {"degree": Integer(2, 5)},
        "step": {"mix": Real(0, 1, step=0.1)},
        "periodic": {"angle": Real(0, 360)},
    }
    for key, change in changes.items():
        with pytest.raises(ValueError, match=f"it has {key}="):
            solve(pytest.fail, 60, SPACE | change, checkpoint=path)


@pytest.mark.parametrize("form", ["result", "journal"])
def test_a_warm_start_finds_its_categories_in_a_new_list(form, tmp_path):
    def f(x):
        return [min, max, "a"].index(x["c"]) + x.get("n", 0)

    def space(*choices):
        return {"c": Categorical(choices), "n": Integer(1, 9, when={"c": "a"})}

    earlier = solve(f, 20, space(min, max, "a"), checkpoint=tmp_path / "j", seed=1)
    warm = earlier if form == "result" else tmp_path / "j"
    assert solve(f, 1, space("a", max, len), warm_start=warm).x == {"c": max}


def test_constraints_see_steps_periods_and_conditions():
    shares = [Real(0, 1, step=0.05)] * 4
    result = solve(np.var, 60, shares, constraints=LinearConstraint(np.ones(4), 1, 1), seed=1)
    assert result.history.x.sum(axis=1) == pytest.approx(1, abs=1e-14)
    assert result.x.tolist() == [0.25] * 4
    constraints = [
        LinearConstraint([0, 1, 10, 0], -np.inf, 6.2),
        LinearConstraint([0, 0, 0, 1], 20, 300),
        {"type": "ineq", "fun": lambda x: 1 if x["kernel"] else -1},
    ]
    result = solve(loss, 120, SPACE, constraints=constraints, seed=1)
    kernel, degree, mix, angle = np.nan_to_num(result.history.x).T
    assert ((kernel < 2) & (degree + 10 * mix <= 6.2) & (angle >= 20) & (angle <= 300)).all()
    assert result.x == {"kernel": "poly", "degree": 4, "mix": 0.2, "angle": pytest.approx(20, 0.02)}
    with pytest.raises(ValueError, match="categories are not numbers"):
        solve(loss, 9, SPACE, constraints=LinearConstraint(np.ones(4), 0, 1))


@pytest.mark.parametrize(
    "bounds", [None, Bounds(-9, 9), Bounds([-9] * 3, 9), [(-9, 9)] * 6, [[(-9, None)] * 3] * 2]
)
def test_a_matrix_keeps_its_shape(bounds):
    goal = np.arange(6.0).reshape(2, 3)
    options = {"x0": np.ones((2, 3)), "scale": np.ones((2, 3)), "batch": True, "seed": 1}
    result = solve(lambda xs: ((xs - goal) ** 2).sum(axis=(1, 2)), 200, bounds, **options)
    assert result.x == pytest.approx(goal, abs=1e-4)


def test_a_matrix_is_told_and_warm_starts_in_its_shape():
    optimizer = Optimizer(9, x0=[[1, 2, 3], [4, 5, 6]])
    (point,) = optimizer.ask(1)
    with pytest.raises(ValueError, match=r"shape \(2, 3\), not \(3, 2\)"):
        optimizer.tell(point.T, 1.0)
    optimizer.tell(point, 1.0)
    again = solve(lambda x: x[1, 2], 1, x0=0 * point, warm_start=optimizer.result())
    assert again.x.shape == (2, 3)
