"""Loading suites: the standard ones, disguises and the user's own."""

import pickle
import subprocess
import sys

import ioh
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds

from probeselect.benchmarks.problem import Problem
from probeselect.benchmarks.suites import SCALAR_TRACKS, SUITES, TRACKS, load_suite

BOX = [(0, 1), (0, 1)]


def sphere(x):
    return float(x @ x)


def names(suite, **options):
    return [recipe.name for recipe in load_suite(suite, **options)]


def point_of(problem, shares):
    lower, upper = np.array(problem.bounds).T
    return lower + shares * (upper - lower)


@pytest.mark.parametrize("suite", SUITES)
def test_recipes_are_small_and_describe_their_problems(suite):
    if suite.removesuffix("-tuning").removesuffix("-training") in (
        *TRACKS,
        *SCALAR_TRACKS,
        "blend",
    ):
        pytest.importorskip("optiprofiler", reason="needs the peers extra")
    recipes = load_suite(suite)
    assert len({recipe.name for recipe in recipes}) == len(recipes)
    for recipe in recipes[:: max(1, len(recipes) // 8)]:
        pickled = pickle.dumps(recipe)
        problem = pickle.loads(pickled).build()
        assert len(pickled) < 600
        assert problem.name == recipe.name
        assert problem.name.startswith(f"{suite}/")
        assert (problem.family, problem.instance) == (recipe.family, recipe.instance)
        assert len(problem.x0 if problem.bounds is None else problem.bounds) == recipe.dimension


def test_problems_are_the_same_in_another_process():
    code = (
        "from probeselect.benchmarks.suites import load_suite\n"
        "for suite, function in ('bbob-disguised', 8), ('generated-disguised', 'control'):\n"
        "    problem = load_suite(suite, functions=function)[0].build()\n"
        "    values.append(problem.objective(problem.bounds[:, 0]))\n"
    )
    values = []
    exec(code, {"values": values})
    command = [sys.executable, "-c", f"values = []\n{code}print(values)"]
    assert subprocess.check_output(command, text=True).strip() == str(values)


def test_bbob_is_iohs_function_with_its_optimum_hidden():
    problem = load_suite("bbob", functions=8, dims=4, instances=3)[0].build()
    source = ioh.get_problem(8, 3, 4)
    assert problem.objective(np.ones(4)) == source(np.ones(4))
    assert problem.objective(source.optimum.x) == problem.optimum
    assert not hasattr(problem.objective, "optimum")


def test_functions_are_numbers_or_names_and_repeats_count_once():
    found = names("bbob", functions=[np.int64(8), "8", "f8", 1], dims=[2, 2], instances=range(1, 2))
    assert found == ["bbob/f8/d2/i1", "bbob/f1/d2/i1"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 24), st.integers(2, 12), st.integers(1, 2000))
def test_a_disguise_keeps_the_gaps_and_the_optimum_inside(function, dimension, instance):
    options = {"functions": function, "dims": dimension, "instances": instance}
    problem = load_suite("bbob-disguised", **options)[0].build()
    plain = load_suite("bbob", **options)[0].build()
    assert 1e-3 <= problem.unit <= 1e3
    assert problem.optimum == pytest.approx(plain.optimum * problem.unit)
    assert problem.objective(point_of(problem, 0.5)) > problem.optimum
    assert not np.allclose(problem.bounds, plain.bounds)


def test_the_disguised_sphere_still_reaches_its_finest_target():
    problem = load_suite("bbob-disguised", functions=1, dims=3)[0].build()
    best = np.empty(3)
    for axis, step in enumerate(0.25 * np.eye(3)):
        left, mid, right = (
            problem.objective(point_of(problem, 0.5 + k * step)) for k in (-1, 0, 1)
        )
        best[axis] = 0.5 + 0.125 * (left - right) / (left - 2 * mid + right)
    assert np.all((best > 0) & (best < 1))
    gap = (problem.objective(point_of(problem, best)) - problem.optimum) / problem.unit
    assert abs(gap) < problem.targets[-1]


def test_a_disguise_carries_x0_and_the_noiseless_objective():
    options = {"functions": "noisy", "dims": 4, "instances": range(1, 15)}
    pairs = zip(
        *(load_suite(s, **options) for s in ("generated", "generated-disguised")), strict=True
    )
    built = [(plain.build(), disguised.build()) for plain, disguised in pairs]
    started = [pair for pair in built if pair[0].x0 is not None]
    assert len(started) > 3
    for pair in started:
        plain, disguised = ((p.noiseless(p.x0) - p.optimum) / p.unit for p in pair)
        assert disguised == pytest.approx(plain)


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ("bobb", {}, "mean 'bbob'"),
        ("bbob-disguise", {}, "mean 'bbob-disguised'"),
        ("bbob", {"functions": 25}, "1 to 24"),
        ("bbob", {"dims": 1}, "2 or more"),
        ("bbob", {"dims": [2.5]}, "whole numbers"),
        ("bbob", {"dims": []}, "dims is empty"),
        ("bbob", {"instances": 0}, "from 1 up"),
        ("bbob", {"instances": 10**6}, "instances to"),
        ("cec2022", {"dims": 5}, "10 and 20"),
        ("manyaffine", {"functions": 1}, "no functions"),
        ("generated", {"functions": "peak"}, "mean 'peaks'"),
        ("generated", {"dims": 41}, "2 to 40"),
        ("applied", {"functions": "welded-beam"}, "mean 'welded_beam'"),
        ("applied", {"dims": 99}, "they have"),
        ("no_such_module:problems", {}, "no_such_module"),
        ("mine.py:problems", {}, "module:attribute"),
        ([], {}, "no problems"),
        ([sphere], {}, "Entry 0 .* function"),
        (sphere, {}, "takes no arguments"),
        ({"a": sphere}, {}, "not a dict"),
        ([Problem(sphere, BOX)], {}, "needs a name"),
        ([Problem("a", 3.0, BOX)], {}, "must be a function"),
        ([Problem("a", sphere)], {}, "say where to search"),
        ([Problem("a", sphere, (0, 1))], {}, "expected a .low, high. pair"),
        ([Problem("a", sphere, [(0, 1), (2, 1)])], {}, "'a': variable 1"),
        ([Problem("a", sphere, BOX, [0.5])], {}, "x0 has 1"),
        ([Problem("a", sphere, BOX, [0.5, 2])], {}, "variable 1: x0 is 2.0, outside"),
        ([Problem("a", sphere, BOX, optimum=[0, 0])], {}, "lowest value"),
        ([Problem("a", sphere, BOX, unit=0)], {}, "unit must be positive"),
        ([Problem("a", sphere, BOX, outputs=["residual"])], {}, "did you mean 'residuals'"),
        ([Problem("a", sphere, BOX, outputs="residuals")], {}, "list of names"),
        ([Problem("a", sphere, BOX, constraints=sphere)], {}, "'a': constraint 0 must be"),
        ([Problem("a", sphere, BOX, tolerance=-1)], {}, "tolerance must be"),
        ([Problem("a", sphere, BOX, workers=0)], {}, "workers must be"),
        ([Problem("a", sphere, BOX, durations=[1, 0.5])], {}, "duration must be a whole"),
        ([Problem("a", sphere, BOX)] * 2, {}, "its own name"),
        ([Problem("a", sphere, BOX, instance=2)], {"instances": 1}, r"they have \[2\]"),
        ([ioh.get_problem("OneMax", 1, 4, ioh.ProblemClass.PBO)], {}, "Wrap it"),
    ],
)
def test_mistakes_get_an_error_that_names_the_cause(suite, options, message):
    with pytest.raises(ValueError, match=message):
        load_suite(suite, **options)


def test_a_list_may_hold_closures_scipy_bounds_and_ioh_problems():
    shift = 3.0
    recipes = load_suite(
        [
            Problem("shifted", lambda x: sphere(x - shift), Bounds([0, 0], [5, 6])),
            Problem("open", sphere, [(0, None)], x0=[2]),
            ioh.get_problem(3, 1, 4),
        ]
    )
    shifted, half_open, bbob = (pickle.loads(pickle.dumps(recipe)).build() for recipe in recipes)
    assert shifted.objective(np.zeros(2)) == 18
    assert shifted.optimum is None
    assert shifted.bounds.tolist() == [[0, 5], [0, 6]]
    assert half_open.bounds.tolist() == [[0, np.inf]]
    assert bbob.name == "bbob/f3/d4/i1"


def test_options_narrow_a_users_suite():
    single = [Problem("a", sphere, BOX, family="round"), Problem("b", sphere, x0=[1, 1, 1])]
    assert names(single, dims=3) == ["user/b/d3/i1"]
    assert names(single, functions="round") == names(single, functions="a") == ["user/a/d2/i1"]
    assert names(single, dims=2, instances=[1, 2]) == ["user/a/d2/i1", "user/a/d2/i2"]
    numbered = [Problem("a", sphere, BOX, instance=number) for number in (1, 2, 3)]
    assert names(numbered, instances=[2, 9]) == ["user/a/d2/i2"]


def test_a_module_in_the_current_folder_is_found_again_by_a_worker(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "suite_of_mine.py").write_text(
        "import ioh\n"
        "from probeselect.benchmarks.problem import Problem\n"
        "def problems():\n"
        "    return [Problem('wrapped', ioh.get_problem(1, 1, 2), [(-5, 5)] * 2)]\n"
    )
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (recipe,) = load_suite("suite_of_mine:problems")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).build().objective([0., 0.]))"
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(recipe), cwd=tmp_path
    )
    assert float(output) == ioh.get_problem(1, 1, 2)([0.0, 0.0])
    with pytest.raises(ValueError, match="mean 'problems'"):
        load_suite("suite_of_mine:problem")


def test_the_blend_keeps_the_shares_apart_and_covers_small_and_large_budgets():
    taught, held = load_suite("blend-training"), load_suite("blend-tuning")
    tested = {r.family for track in (*TRACKS, *SCALAR_TRACKS) for r in load_suite(track)}
    assert not {recipe.family for recipe in [*taught, *held]} & tested
    new = {recipe.family for recipe in held if recipe.track not in ("bbob", "manyaffine")}
    assert not new & {recipe.family for recipe in taught}
    budgets = [int(recipe.budget[:-1]) for recipe in taught]
    assert min(budgets) <= 5 < 1500 < max(budgets)
    assert any(recipe.workers > 1 for recipe in taught)
