"""The tracks whose objectives give one number: their shares, optima, targets, flaws and noise."""

import zlib
from collections import defaultdict
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect import Optimizer
from probeselect.benchmarks.recording.tracker import signature
from probeselect.benchmarks.recording.witnesses import confirm
from probeselect.benchmarks.suites import SCALAR_TRACKS, TRACKS, load_suite
from probeselect.benchmarks.suites.generated import HELD_OUT
from probeselect.benchmarks.suites.generated.draft import Draw
from probeselect.benchmarks.suites.mixed.levelled import levelled
from probeselect.benchmarks.suites.scalar import clean
from probeselect.benchmarks.suites.scalar.table import entries
from probeselect.benchmarks.suites.scalar.terrains import TERRAINS, terrain_draft
from probeselect.benchmarks.suites.tracks.cases import cases

SHARES = ("", "-tuning", "-training")
HAS_EXTRA = all(map(find_spec, ["optimagic", "optiprofiler", "cocoex"]))


def available(suite, **options):
    def needs_extra(entry):
        return entry.source in ("more-wild", "cutest") or entry.problem.startswith("mixint")

    return [r for r in load_suite(suite, **options) if HAS_EXTRA or not needs_extra(r.entry)]


def test_no_family_that_is_trained_on_is_tuned_or_tested_on_in_any_track():
    shares, scalar = defaultdict(set), defaultdict(set)
    for row in [*entries(), *(case for track in TRACKS for case in cases(track))]:
        shares[row.family].add(row.share)
    assert all(found == {"training"} or "training" not in found for found in shares.values())
    for entry in entries():
        scalar[entry.family].add(entry.share)
        assert entry.share == "test" or not (entry.family in HELD_OUT or entry.source == "applied")
        assert entry.source != "bbob" or entry.share == "training"
        assert entry.source != "cutest" or zlib.crc32(entry.problem.encode()) % 2 == 0
    assert {len(found) for found in scalar.values()} == {1}


@pytest.mark.parametrize("name", TERRAINS)
@settings(derandomize=True, max_examples=5, deadline=None)
@given(dimension=st.integers(2, 30), seed=st.integers(0, 1000))
def test_nothing_near_or_far_beats_a_terrains_optimum(name, dimension, seed):
    rng = np.random.default_rng(seed)
    draft = terrain_draft(name, Draw(rng), dimension)
    steps = np.logspace(-6, 1, 40)[:, None] * rng.normal(size=(40, dimension))
    gaps = [draft.objective(draft.variables.best + step) - draft.optimum for step in steps]
    assert -1e-12 * draft.unit <= min(gaps) < draft.unit < max(gaps)


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("track", ["box", "guess", "rough", "noisy", "wide"])
def test_the_best_point_reaches_every_target_and_the_start_few(track, share):
    starts = []
    for recipe in available(track + share):
        problem, best = recipe.build(), clean(recipe)[1]
        truth, space = problem.noiseless or problem.objective, problem.space()
        assert abs(truth(best) - problem.optimum) < 1e-8 * problem.unit, recipe.name
        assert ((space.lower <= best) & (best <= space.upper)).all(), recipe.name
        assert 1e-6 <= problem.targets[-1] <= (1e-3 if recipe.flaw else 1e-6)
        assert problem.traits() == {track} & {"rough", "noisy"}
        assert recipe.flaw or (problem.x0 is not None) == (track == "guess")
        start = problem.bounds.mean(axis=1) if problem.x0 is None else problem.x0
        starts.append(np.mean((truth(start) - problem.optimum) / problem.unit <= problem.targets))
        assert problem.x0 is None or starts[-1] == 0, recipe.name
    assert np.mean(starts) < 0.03


@pytest.mark.parametrize("share", SHARES)
def test_every_mixed_problem_is_discrete_and_evaluates(share):
    for recipe in available("mixed" + share):
        problem = recipe.build()
        assert len(problem.space().variables) == recipe.dimension
        assert "discrete" in problem.traits()
        (point,) = Optimizer(1, problem.bounds, seed=0, solver="de").ask()
        assert not problem.objective(point) < problem.optimum
        assert 0 < problem.unit < np.inf


@pytest.mark.parametrize("seed", range(5))
def test_the_optimum_survives_among_the_levels(seed):
    (recipe,) = load_suite("box-training", functions="rings", dims=2, instances=1001 + seed)[:1]
    boxed, best = clean(recipe)
    problem = levelled(boxed, best, np.random.default_rng(seed))
    space = problem.space()
    values = [
        range(int(high) + 1) if whole else [at]
        for high, whole, at in zip(space.upper, space.integer, best, strict=True)
    ]
    least = min(problem.objective({"x0": a, "x1": b}) for a in values[0] for b in values[1])
    assert abs(least - problem.optimum) < 1e-9 * problem.unit


@pytest.mark.parametrize("track", SCALAR_TRACKS)
def test_a_problem_is_the_same_however_it_is_asked_for(track):
    suite = f"{track}-training"
    everything = load_suite(suite, instances=[1001, 1002])
    chosen = load_suite(suite, functions="ripples", instances=1002)
    assert chosen == [r for r in everything if (r.family, r.instance) == ("ripples", 1002)]
    assert {r.dimension for r in load_suite(suite, dims=9)} == {9}
    with pytest.raises(ValueError, match="to 40"):
        load_suite(suite, dims=41)


def test_each_instance_poses_an_outside_problem_anew():
    pytest.importorskip("optimagic")
    recipes = load_suite("guess-training", functions="cube_5", instances=[1001, 1002])
    first, second = (recipe.build() for recipe in recipes)
    assert not np.allclose(first.x0, second.x0)


def test_flaws_repeat_and_noise_does_not():
    for track, distinct in ("rough", 1), ("noisy", 3):
        for recipe in load_suite(f"{track}-tuning", functions=["walls", "trough"]):
            problem, x = recipe.build(), clean(recipe)[1]
            assert len({str(problem.objective(x)) for _ in range(3)}) == distinct
            if recipe.flaw == "digits":
                assert problem.objective(x) == float(f"{problem.noiseless(x):g}")


def test_an_outlier_does_not_cost_a_noisy_problem_its_stored_runs():
    recipe = load_suite("noisy-training", functions="bowl")[0]
    problem, x = recipe.build(), clean(recipe)[1]
    witness = np.append(x, signature(problem, x))
    witness[len(x)] -= 1e6 * problem.unit
    assert confirm(recipe, [witness[None]])["holds"]
    witness[-2] += 1e-3 * problem.unit
    assert not confirm(recipe, [witness[None]])["holds"]
