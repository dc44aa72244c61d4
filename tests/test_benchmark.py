"""Competitors, scores and comparisons, through `benchmark`."""

import math
import random
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect.benchmarks import Problem, benchmark
from probeselect.benchmarks.bootstrap import paired_bootstrap
from probeselect.benchmarks.options import budgets_of
from probeselect.benchmarks.peers import PEERS
from probeselect.benchmarks.recording.tracker import Finished, Tracker
from probeselect.models import load_selector
from probeselect.solvers import SOLVERS

QUICK = {"workers": 1, "progress": False}
INSTALLED_PEERS = ["bipop", "lq-cma", "scipy-de", "dual-annealing", "slsqp"]
INSTALLED_PEERS += ["parallel-cma", "parallel-de", "async-cma"]
# The value is the point itself, so a competitor that walks a list of points scripts its own run.
LINE = Problem("line", lambda x: x[0], bounds=[(0, 100)], optimum=0, targets=np.array([10, 1, 0.1]))


def walk(*points):
    return lambda objective, budget: [objective([point]) for point in points] and None


def bowl(x):
    return float((x[0] / 1e-3 - 1.5) ** 2 + (x[1] / 500 - 2) ** 2)


def test_scores_are_the_share_of_targets_reached_within_each_budget():
    results = benchmark([LINE], {"a": walk(50, 5, 7, 0.5, 0)}, budget=[4, 1, 2, 9], **QUICK)
    assert list(results.scores.budget) == ["1", "2", "4", "9"]
    assert list(results.scores.score) == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert list(results.scores.spent) == [1, 2, 4, 5]


def test_a_run_ends_at_the_last_target_and_even_if_it_swallows_exceptions():
    def stubborn(objective, budget):
        for point in range(5, -1, -1):
            while point == 0:
                try:  # noqa: SIM105
                    objective([point])
                except Exception:
                    pass
            objective([point])

    scores = benchmark([LINE], [stubborn], budget=[3, 100], **QUICK).scores
    assert list(scores.spent) == [3, 6]


def test_points_outside_the_bounds_cost_an_evaluation_and_earn_nothing():
    (row,) = benchmark([LINE], {"a": walk(-5, 20)}, budget=5, **QUICK).scores.itertuples()
    assert (row.best, row.spent) == (20, 2)


def test_noisy_runs_are_scored_by_the_true_value_at_their_answer():
    noisy = replace(LINE, objective=lambda x: -1 if x[0] == 50 else x[0], noiseless=lambda x: x[0])
    solvers = {"lucky": walk(5, 50), "answers": lambda f, budget: [f([50]), np.array([0.5])][1]}
    assert list(benchmark([noisy], solvers, budget=5, **QUICK).scores.best) == [50, 0.5]


def test_without_an_optimum_the_best_run_sets_the_targets():
    unknown = Problem("line", lambda x: x[0], bounds=[(0, 100)])
    scores = benchmark([unknown], {"a": walk(2), "b": walk(2.3)}, budget=1, **QUICK).scores
    assert list(scores.gap) == pytest.approx([0, 0.15])
    assert list(scores.score) == pytest.approx([1, 10 / 31])


def test_an_unknown_optimum_of_zero_does_not_make_rounding_decide():
    unknown = Problem("line", lambda x: x[0], bounds=[(0, 100)])
    solvers = {"a": walk(50, 50, 1e-30), "b": walk(50, 50, 1e-20)}
    assert list(benchmark([unknown], solvers, budget=3, **QUICK).scores.score) == [1, 1]


def test_a_rival_with_the_same_steps_at_a_third_of_the_pace_gives_a_speedup_of_three():
    steps = np.geomspace(100, 1e-3, 200)
    problem = replace(LINE, targets=np.geomspace(10, 1e-6, 200))
    solvers = {"fast": walk(*steps), "slow": walk(*np.repeat(steps, 3)), "same": walk(*steps)}
    results = benchmark([problem], solvers, instances=[1, 2], budget=[100, 450], **QUICK)
    table = results.speedups().set_index("rival")
    assert list(table.speedup["slow"]) == pytest.approx([3, 3], rel=0.05)
    assert list(table.speedup["same"]) == [1, 1]
    assert (table.lead_low["slow"] > 0).all()


def test_expected_running_time_charges_failed_runs_to_the_successful_ones():
    problems = [LINE, replace(LINE, instance=2, objective=lambda x: x[0] + 5)]
    results = benchmark(problems, {"a": walk(9, 8, 0.5, 7, 7)}, budget=5, **QUICK)
    times = results.running_times().set_index("target")
    assert (times.ert[1], times.reached[1], times.ert[0.1]) == (3 + 5, 1, math.inf)


def test_selectors_are_placed_between_the_single_best_and_the_oracle():
    solvers = {"mine": load_selector("classic"), "cma": "cma", "de": SOLVERS["de"], "p": "slsqp"}
    results = benchmark("bbob", solvers, functions=[3, 4, 8], dims=2, budget="200d", **QUICK)
    scores = results.scores.pivot(index="problem", columns="solver", values="score")
    best = max(scores.cma.mean(), scores.de.mean())
    oracle = np.maximum(scores.cma, scores.de).mean()
    (row,) = results.gap_closed().itertuples()
    assert row.closed == pytest.approx((scores.mine.mean() - best) / (oracle - best))
    assert set(results.scores.query("solver == 'mine'").chosen) <= {"cma", "pso", "de"}
    assert results.shares.groupby("problem").share.sum().to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("name", [*SOLVERS, *INSTALLED_PEERS])
def test_the_start_of_a_long_run_is_the_short_run(name):
    problem = {"functions": 24, "dims": 2, "instances": 1, **QUICK}
    short = benchmark("bbob", name, budget=45, **problem).scores
    long = benchmark("bbob", name, budget=[44, 45, 250], **problem).scores
    # Ours spend a run's last evaluation on a repeat, which a longer run has no need of there.
    assert short.best[0] in list(long.best)[0 if name in SOLVERS else 1 : 2]
    assert list(long.spent) == [44, 45, 250]


@pytest.mark.parametrize("name", INSTALLED_PEERS)
def test_peers_cope_with_units_holes_and_missing_bounds(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    box, known = [(0, 2e-3), (0, 1500)], {"optimum": 0, "targets": np.array([1e-3])}
    problems = [
        Problem("holed", lambda x: bowl(x) if x[0] > 1.1e-3 else math.nan, bounds=box, **known),
        Problem("open", bowl, x0=[1e-3, 500], **known),
        Problem("one-sided", bowl, bounds=[(0, None), (0, 1500)], x0=[1e-3, 0], **known),
        Problem("edge", lambda x: 2 - abs(x[0]), bounds=[(-1, 2)], **known),
    ]
    scores = benchmark(problems, name, budget=2000, **QUICK).scores
    assert list(scores.score) == [1, 1, 1, 1]
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", INSTALLED_PEERS)
@pytest.mark.parametrize("value", [0.0, math.nan])
def test_peers_restart_for_as_long_as_they_may_and_keep_the_bounds(name, value):
    points = []
    flat = Problem("flat", lambda x: points.append(x) or value, [(0.1, 0.7), (2, 2)])
    with pytest.raises(Finished), np.errstate(all="ignore"):
        PEERS[name].play(Tracker(flat, 150), 0)
    assert len(points) == 150
    assert (np.clip(points, [0.1, 2], [0.7, 2]) == points).all()


def test_the_global_generators_are_seeded_for_a_run_and_then_restored():
    def guess(objective, budget):
        objective([np.random.random() + random.random()])  # noqa: NPY002

    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    found = [benchmark([LINE], [guess], seed=s, **QUICK).scores.best[0] for s in (0, 0, 1)]
    assert found[0] == found[1] != found[2]
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solvers": "bipopp"}, "did you mean 'bipop'"),
        ({"solvers": "cma,cma"}, "Two competitors are called 'cma'"),
        ({"solvers": []}, "nothing to compare"),
        ({"solvers": "missing.npz"}, "neither a file"),
        ({"solvers": "no_such_module:f"}, "Cannot import"),
        ({"solvers": [lambda f: None]}, "should be a function like"),
        ({"solvers": [3]}, "should be a function like"),
        ({"solvers": [lambda f, n, lock=threading.Lock(): None]}, "cannot be sent"),  # noqa: B008
        ({"budget": 0}, "whole number"),
        ({"budget": "2.5d"}, "whole number"),
        ({"budget": "1e9d"}, "whole number from 1 to"),
        ({"budget": "100,100d"}, "of one kind"),
        ({"workers": 0}, "workers must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_run_or_written(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        benchmark([LINE], **{"solvers": "cma", "out": tmp_path / "out", **QUICK, **options})
    assert not (tmp_path / "out").exists()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 10**6), min_size=1), st.sampled_from(["", "d", "D "]))
def test_budgets_are_read_as_typed(counts, unit):
    budgets = budgets_of(", ".join(f"{count}{unit}" for count in counts))
    factor = 7 if unit else 1
    assert [b.evaluations(7) for b in budgets] == sorted({count * factor for count in counts})


def test_the_bootstrap_matches_the_normal_interval_and_groups_widen_it():
    differences = np.random.default_rng(1).normal(size=100)
    mean, error = differences.mean(), 1.96 * differences.std() / 10
    expected = pytest.approx((mean, mean - error, mean + error), abs=0.1 * error)
    assert paired_bootstrap(differences) == expected
    assert paired_bootstrap(np.repeat(differences, 9), groups=np.arange(900) // 9) == expected
    assert math.isnan(paired_bootstrap([0.5]).low)
