"""Adaptive training: it learns what pays, and never hands back a selector that is worse."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_training import BOX, QUIET, Crashing, Left, corners, untouchable

from probeselect import Integer, Outputs, solve
from probeselect.benchmarks import Problem, train
from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.recording.store import Store
from probeselect.benchmarks.standing.cells import Cells
from probeselect.benchmarks.standing.selection import selection
from probeselect.benchmarks.suites import load_suite
from probeselect.benchmarks.training.adaptive.descent import Rows, fitted, new_network, widened
from probeselect.benchmarks.training.adaptive.student import to_come
from probeselect.benchmarks.training.adaptive.validation import hold_out
from probeselect.benchmarks.training.schedule import Knob, survivors, with_settings
from probeselect.cli import main
from probeselect.models import Member, load_selector
from probeselect.models.adaptive.schedule import Schedule, Slot
from probeselect.models.adaptive.selector import Adaptive
from probeselect.models.archive import Archive

# Two quick solvers, neither of which gets far in a few dozen evaluations.
SLOW = Adaptive(
    {"cma": Member(), "de": Member()},
    Schedule(("cma",), {"cma": Slot(1, 100), "de": Slot(1, 100)}, shortest_turn=3),
)


@pytest.fixture(autouse=True)
def few_validation_runs(monkeypatch):
    for name, runs in (("CHOOSING_RUNS", 3), ("FINAL_RUNS", 6)):
        monkeypatch.setattr(f"probeselect.benchmarks.training.adaptive.validation.{name}", runs)


class West(Left):
    direction = -0.6


class East(Left):
    direction = 0.6


def distance_to(side):
    return lambda x: np.abs(x - side).sum()


def test_it_learns_to_tell_which_of_the_users_solvers_suits_a_problem(tmp_path):
    problems = [
        Problem(name, distance_to(side), BOX, instance=instance, optimum=0, unit=1)
        for name, side in (("west", -0.6), ("east", 0.6))
        for instance in range(1, 7)
    ]
    options = {"budget": 30, "solvers": [West, East], "base": SLOW, "rounds": 3, **QUIET}
    training = train(problems, runs=32, out=tmp_path / "mine.npz", **options)
    found = training.validation["instances"]
    assert training.learned, str(training)
    assert found.selector > found.single_best + 0.15 > found.base + 0.15, str(training)
    assert "is better than the base" in str(training)
    mine = load_selector(tmp_path / "mine.npz", solvers={"West": West, "East": East})
    for side in (-0.6, 0.6):
        assert solve(distance_to(side), 30, BOX, selector=mine, seed=0).fun < 1e-3


def test_where_nothing_is_learned_the_file_behaves_as_its_base(tmp_path, monkeypatch):
    flat = [Problem("flat", lambda x: 1.0, BOX, optimum=0)]
    options = {"budget": 12, "rounds": 2, "runs": 8, "out": tmp_path / "mine.npz", **QUIET}
    training = train(flat, solvers=[Crashing], **options)
    assert not training.learned
    assert "Nothing was learned" in str(training)
    assert "too few to hold any out" in str(training)
    assert any("out of ideas" in line for line in training.failures)
    ours, default = (
        solve(lambda x: x @ x + np.sin(9 * x).sum(), 100, BOX, selector=selector, seed=0)
        for selector in (tmp_path / "mine.npz", "default")
    )
    np.testing.assert_array_equal(ours.history.x, default.history.x)


def test_a_second_training_makes_no_run_again_and_gives_the_same_selector(tmp_path, monkeypatch):
    options = {"budget": 20, "base": SLOW, "solvers": [Left], "rounds": 2, "runs": 8, **QUIET}
    first = train(corners(6), store=tmp_path, **options)
    monkeypatch.setattr("probeselect.benchmarks.recording.store.outcomes", pytest.fail)
    assert train(corners(6), store=tmp_path, **options).selector.about == first.selector.about


@pytest.mark.parametrize(
    "problem",
    [
        Problem("fit", lambda x: Outputs(residuals=x - 0.3), BOX, outputs=("residuals",)),
        Problem("noisy", lambda x: x @ x + random.random(), BOX, noiseless=lambda x: x @ x),
        Problem("mixed", lambda x: x["n"] + x["r"], {"n": Integer(1, 9), "r": (0, 1)}),
        Problem("stragglers", lambda x: x @ x, BOX, workers=3, durations=(1, 1, 4)),
    ],
    ids=lambda problem: problem.name,
)
def test_problems_of_any_kind_can_be_trained_on(problem):
    training = train([problem], budget=8, base=SLOW, rounds=1, runs=4, **QUIET)
    assert not training.failures
    assert training.validation["seeds"].cases == 1


def test_the_command_trains_from_a_base_of_the_users(tmp_path, capsys):
    SLOW.save(tmp_path / "base.npz")
    options = f"--functions 1 --dims 2 --instances 1 --budget 6 --base {tmp_path / 'base.npz'}"
    options += f" --rounds 1 --runs 4 --workers 1 --quiet --out {tmp_path / 'mine.npz'}"
    assert main(["train", *options.split()]) == 0
    assert "base.npz: " in capsys.readouterr().out
    assert isinstance(load_selector(tmp_path / "mine.npz"), Adaptive)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "adaptiv"}, "adaptive"),
        ({"kind": "adaptive", "trees": 5}, "trees is an option of kind='once'"),
        ({"share": 0.1, "rounds": 2}, "rounds is an option of kind='adaptive'"),
        ({"base": "classic"}, "base must be"),
        ({"rounds": 0}, "rounds must be"),
        ({"runs": 0}, "runs must be"),
        ({"solvers": {"cma": Left}}, "built-in solver's name"),
        ({"solvers": ["psoo"]}, "pso"),
        ({"settings": {"cma": {"size": 3}}}, "size"),
        ({"validation": untouchable()}, "both to train and to validate"),
    ],
)
def test_bad_options_are_refused_before_any_evaluation(options, message, monkeypatch):
    monkeypatch.setattr(Store, "record_missing", pytest.fail)
    with pytest.raises(ValueError, match=message):
        train(untouchable(), budget=200, **QUIET, **options)


def test_what_is_held_out_is_new_in_the_way_that_the_report_says():
    kind, taught, held = hold_out(load_suite("bbob", functions=[1, 2, 3], dims=[2, 3]))
    assert (kind, len(taught), len(held)) == ("instances", 20, 10)
    assert not {(r.family, r.instance) for r in taught} & {(r.family, r.instance) for r in held}
    kind, taught, held = hold_out(load_suite("bbob", instances=1))
    assert kind == "families"
    assert not {r.family for r in taught} & {r.family for r in held}


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(0, 100))
def test_a_full_trace_reaches_the_end_of_each_run_whatever_the_critic_says(lengths, seed):
    rng = np.random.default_rng(seed)
    left = np.concatenate([np.arange(length)[::-1] for length in lengths])
    reward, expected = rng.random((2, len(left)))
    gains = to_come(reward, expected, np.zeros((2, len(left))), left, trace=1.0)
    sums = [reward[row : row + after + 1].sum() for row, after in enumerate(left)]
    assert gains == pytest.approx(sums, abs=1e-5)


def test_a_network_finds_a_faint_rule_under_noise_and_keeps_it_when_widened():
    rng = np.random.default_rng(0)
    inputs, factors = rng.standard_normal((2, 4000, 2)).astype(np.float16)
    labels = 0.05 * np.sign(inputs[:, 0]) * factors[:, 1] + rng.normal(0, 0.1, 4000)
    rows = Rows(inputs, factors, labels.astype("f"), np.ones(4000, "f"), np.arange(4000) % 2)
    network = fitted(new_network("ab", "xy", 2, rng), rows, 10, rng)
    predicted = network.predict(np.array([[1, 0], [-1, 0]], "f"))
    assert predicted.mean(axis=0) == pytest.approx(np.array([[0, 0.05], [0, -0.05]]), abs=0.02)
    wider = widened(network, "cba", "zyx").predict(np.array([[7, 0, 1], [7, 0, -1]], "f"))
    assert wider[..., :0:-1] == pytest.approx(predicted, abs=1e-6)
    assert not wider[..., 0].any()


def test_a_damaged_network_is_refused(tmp_path):
    network = new_network("ab", "xy", 2, np.random.default_rng(0))
    SLOW.save(tmp_path / "s.npz")
    judge = {"feature_version": 3, "inputs": ["a"], "outputs": ["x", "y"]}
    metadata = {**Archive.read(tmp_path / "s.npz").metadata, **judge}
    Archive(metadata, network.to_arrays()).write(tmp_path / "s.npz")
    with pytest.raises(ValueError, match="do not fit together"):
        load_selector(tmp_path / "s.npz")


def test_the_table_of_selection_sets_the_default_beside_its_best_solver(tmp_path, monkeypatch):
    monkeypatch.setattr("probeselect.benchmarks.standing.selection.SOLVERS", ["trust", "pso"])
    cells = Cells("bowls", {"suite": "bbob", "functions": [1, 2], "dims": 2, "instances": 1}, (15,))
    *_, track, everything = selection(Bench({"store": tmp_path, **QUIET}), [cells]).splitlines()
    assert track.split("|")[2:] == everything.split("|")[2:]
    single, perfect = track.split("|")[4:6]
    assert single.split() == [perfect.strip(), "trust"]


def test_tuning_replaces_only_the_settings_that_are_clearly_beaten():
    rng = np.random.default_rng(0)
    clear, idle = Knob("share", "de"), Knob("patience", "de")
    runs = pd.DataFrame(rng.integers(2, size=(400, 2)).astype(str), columns=[str(clear), str(idle)])
    runs["task"] = np.arange(400) // 4
    runs["score"] = rng.random(100).repeat(4) + 0.1 * (runs[str(clear)] == "1")
    assert survivors(runs, clear, [0, 1]) == [1]
    assert sorted(survivors(runs, idle, [0, 1])) == [0, 1]
    assert with_settings(SLOW, {clear: 7}).schedule.slots["de"] == Slot(7, 100)
