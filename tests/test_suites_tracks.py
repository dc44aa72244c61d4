"""The tracks: their shares, their problems' stored optima, and the flaws laid over them."""

import json
import math
import zlib
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect.benchmarks.recording.tracker import value_and_violations
from probeselect.benchmarks.suites import TRACKS, load_suite
from probeselect.benchmarks.suites.flaws import FLAWS, flawed
from probeselect.benchmarks.suites.generated import HELD_OUT, GeneratedRecipe
from probeselect.benchmarks.suites.numbers import numbers_of, value_of
from probeselect.benchmarks.suites.tracks import sources
from probeselect.benchmarks.suites.tracks.__main__ import main as search
from probeselect.benchmarks.suites.tracks.cases import cases, references
from probeselect.problem.outputs import Outputs

SHARES = [track + share for track in TRACKS for share in ("", "-tuning", "-training")]
OWN_SOURCES = {"generated", "ode"}
HAS_EXTRA = all(map(find_spec, ["optimagic", "optiprofiler", "cocoex"]))
# Moré and Wild's names for NIST's MGH09, MGH10 and MGH17.
NIST = {"kowalik_osborne", "meyer", "osborne_one"}


def design(x):
    return Outputs(1 + x @ x, constraints=[x[0] - 0.5, 1e6 * x[1]], equalities=[x.sum()])


@pytest.mark.parametrize("track", TRACKS)
def test_no_family_is_in_two_shares_and_reserved_problems_stay_out(track):
    table = cases(track)
    shares = Counter(family for family, _ in {(case.family, case.share) for case in table})
    assert set(shares.values()) == {1}
    assert len({case.key for case in table}) == len(table)
    for case in table:
        if case.source == "generated":
            assert (case.problem.split("-")[0] in HELD_OUT) == (case.share == "test")
        assert not case.source.startswith("cutest") or zlib.crc32(case.problem.encode()) % 2 == 0
        assert case.problem not in NIST


def test_the_reserved_half_of_cutest_is_refused():
    odd = next(name for name in "ABCDEFGH" if zlib.crc32(name.encode()) % 2)
    with pytest.raises(ValueError, match="odd CRC-32"):
        sources.SOURCES["cutest"](odd, 2)


@pytest.mark.parametrize("suite", SHARES)
def test_each_share_has_every_form_and_a_third_is_flawed(suite):
    table = [recipe.case for recipe in load_suite(suite)]
    assert {case.given for case in table} == {"guess", "box", "both"}
    assert {case.flaw for case in table} >= set(FLAWS)
    assert np.mean([bool(case.flaw) for case in table]) == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize("suite", SHARES)
def test_the_stored_point_reaches_every_target_and_the_guess_none(suite):
    for recipe in load_suite(suite):
        if not HAS_EXTRA and recipe.case.source not in OWN_SOURCES:
            continue
        problem, best = recipe.build(), recipe.posed().best
        truth, space = problem.noiseless or problem.objective, problem.space()
        value, violations = value_and_violations(truth(best), best)
        assert abs(value - problem.optimum) < 1e-8 * problem.unit, recipe.name
        assert (violations <= problem.tolerance).all(), recipe.name
        assert ((space.lower <= best) & (best <= space.upper)).all(), recipe.name
        assert len(problem.targets) == 30
        assert 1e-6 <= problem.targets[-1] <= (1e-3 if problem.rough else 1e-6)
        assert ("residuals" if suite.startswith("fits") else "limits") in problem.traits()
        if problem.x0 is not None:
            assert math.isfinite(value_of(problem.objective(problem.x0))), recipe.name
            gap = abs(value_of(truth(problem.x0)) - problem.optimum)
            assert gap == pytest.approx(problem.unit, rel=1e-6), recipe.name


def test_problems_are_chosen_by_family_or_name():
    assert len(load_suite("fits", functions="cascade")) == 2
    (recipe,) = load_suite("fits", functions="cascade-1", dims=10, instances=3)
    assert recipe.name == "fits/cascade-1+tolerance/d10/i3"
    with pytest.raises(ValueError, match="cascade"):
        load_suite("fits-training", functions="cascade")


def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    (recipe,) = load_suite("limits-tuning", functions="HS35")
    with pytest.raises(ImportError, match=r"optiprofiler.*probeselect\[peers\]"):
        recipe.build()


def test_an_ode_fit_carries_the_integrators_error():
    (recipe,) = load_suite("fits-training", functions="duffing-1")
    problem, best = recipe.build(), recipe.posed().best
    error = numbers_of(problem.objective(best)) - numbers_of(problem.noiseless(best))
    assert 1e-6 < abs(error).max() / recipe.posed().sizes.max() < 1e-2


@pytest.mark.parametrize("family", ["peaks", "kinetics", "feedback"])
@pytest.mark.parametrize("instance", [1001, 1002, 1003])
def test_generated_residuals_add_up_to_the_scalar_value(family, instance):
    draft = GeneratedRecipe(family, 5, instance).draft()
    x = 1.1 * draft.variables.best
    squares, value = value_of(draft.outputs(x)), draft.objective(x)
    assert squares in (pytest.approx(value), pytest.approx(value**2))  # some report the root


@pytest.mark.parametrize("family", ["exact_penalty", "quadratic_penalty", "allocation"])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(instance=st.integers(1001, 2000))
def test_no_feasible_point_beats_a_generated_designs_optimum(family, instance):
    draft = GeneratedRecipe(family, 3, instance).draft()
    best = draft.variables.best
    optimum, violations = value_and_violations(draft.outputs(best), best)
    assert violations.max() < 1e-12
    for x in best * np.exp(np.random.default_rng(0).normal(0, 0.05, (30, 3))):
        value, violations = value_and_violations(draft.outputs(x), x)
        assert value + violations.sum() > optimum  # no multiplier is above 1


def test_the_search_finds_a_published_optimum(tmp_path):
    pytest.importorskip("optiprofiler")
    path = tmp_path / "best.json"
    search(["limits", "--starts", "0", "HS35", "--file", str(path)])
    found = json.loads(path.read_text())["problems"]["limits/HS35/d3"]
    assert found["value"] == pytest.approx(1 / 9)  # Hock and Schittkowski's problem 35
    assert references()["limits/HS35/d3"]["value"] == pytest.approx(1 / 9)


def test_digits_round_every_output():
    outputs = flawed(design, "digits")(np.array([1 / 3, 1 / 7]))
    assert outputs.fun == 1.131519
    assert outputs.constraints.tolist() == [-0.1666667, 142857.1]
    assert outputs.equalities.tolist() == [0.4761905]
    assert flawed(lambda x: x[0], "digits")(np.array([2 / 3])) == 0.6666667


def test_jitter_repeats_and_reaches_outputs_that_are_zero():
    objective, x = flawed(design, "jitter", sizes=np.array([0, 2, 0, 0])), np.array([0.5, -0.5])
    points = [x + 1e-14 * step for step in range(200)]
    errors = np.array([numbers_of(objective(p)) - numbers_of(design(p)) for p in points])
    assert abs(errors).max(axis=0)[:3] == pytest.approx([1.5e-4, 2e-4, 50], rel=0.05)
    assert (numbers_of(objective(x)) == numbers_of(objective(x.copy()))).all()


def test_crashes_repeat_and_spare_the_guess():
    objective, points = flawed(design, "crashes"), np.random.default_rng(0).random((2000, 2))
    crashed = [x for x in points if math.isnan(value_of(objective(x)))]
    assert len(crashed) / len(points) == pytest.approx(0.04, abs=0.015)
    assert all(math.isnan(objective(x)) for x in crashed)
    assert flawed(design, "crashes", x0=crashed[0])(crashed[0]).fun == design(crashed[0]).fun
