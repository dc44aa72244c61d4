"""The peers for one number and for noise, and the tracks' tables."""

from dataclasses import replace

import numpy as np
import pytest

from probeselect.benchmarks import Problem, benchmark
from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.peers import PEERS
from probeselect.benchmarks.standing import tables
from probeselect.benchmarks.standing.cells import Cells
from probeselect.benchmarks.suites.flaws import flawed

QUIET = {"workers": 1, "progress": False}


def bowl(x):
    return 1e-9 * (1 + (x[0] / 1e3 - 0.7) ** 2 + 5 * (x[1] * 1e3 - 0.2) ** 2)


BOWL = Problem("bowl", bowl, [(0, 1e3), (0, 1e-3)], optimum=1e-9, unit=1e-9, targets=[1e-4])


def gap(peer, problem, budget):
    pytest.importorskip(PEERS[peer].library)
    (row,) = benchmark([problem], peer, budget=budget, **QUIET).scores.itertuples()
    assert not row.error
    return row.gap


@pytest.mark.parametrize(
    ("peer", "budget"),
    [("bobyqa", 15), ("cobyqa", 15), ("bads", 50), ("biteopt", 200), ("ngopt", 600)],
)
def test_a_peer_solves_a_badly_scaled_bowl(peer, budget):
    assert gap(peer, BOWL, budget) <= 1e-4


@pytest.mark.parametrize("flaw", ["digits", "jitter", "crashes"])
def test_bobyqa_copes_with_flaws(flaw):
    rough = replace(BOWL, objective=flawed(bowl, flaw), noiseless=bowl, rough=True)
    assert gap("bobyqa", rough, 100) < 1e-3


@pytest.mark.parametrize(("peer", "budget"), [("mean-cma", 200), ("bads", 60)])
def test_under_noise_a_lucky_value_is_not_the_answer(peer, budget):
    calls, rng = [], np.random.default_rng(0)

    def lucky(x):
        calls.append(x)
        return bowl(x) + 1e-11 * rng.normal() - 1e-8 * (len(calls) == budget)

    def truth(x):
        return bowl(x) + 1.0 * (len(calls) == budget and (x == calls[-1]).all())

    assert gap(peer, replace(BOWL, objective=lucky, noiseless=truth), budget) < 0.05


def test_a_slow_peer_stops_at_its_largest_budget_and_says_so(monkeypatch):
    cells = Cells("box", {}, (5,), ("slsqp", "random"), {"random": 5})
    monkeypatch.setattr(tables, "TRACKS", [cells, replace(cells, label="unasked")])
    few = {"functions": "trough", **QUIET}
    *_, row = tables.tracks(Bench(few), tables.shares_of("-tuning", ["box"]), []).splitlines()
    scores = benchmark("box-tuning", "slsqp,random", budget="5d,10d", **few).table()
    twice = row.strip("| ").split("|")[-1]
    assert f"{scores.loc['random', '5d']:.3f} random at 5d" in twice
    assert f"{scores.loc['slsqp', '10d']:.3f} slsqp" in twice
