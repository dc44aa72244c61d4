"""The peers that take residuals and limits, and the table that they are published in."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from probeselect.benchmarks import Problem, benchmark
from probeselect.benchmarks.comparing.competitors import competitors_of
from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.peers import PEERS
from probeselect.benchmarks.recording import libraries
from probeselect.benchmarks.recording.tracker import Finished, Tracker
from probeselect.benchmarks.standing import tables
from probeselect.benchmarks.suites.flaws import FLAWS, flawed
from probeselect.problem.outputs import Outputs

TIMES = np.linspace(0, 2e3, 12)
TARGETS = {"unit": 1e-9, "targets": np.array([1e-3])}


def decay(x):
    return Outputs(residuals=1e-5 * (x[0] * np.exp(-x[1] * TIMES) - 3 * np.exp(-1e-3 * TIMES)))


def corner(x):
    """Least at (1, 1, 1), in badly matched units."""
    return Outputs(
        -1e-9 * x.sum(), constraints=[1e5 * (x[0] ** 2 + x[1] ** 2 - 2)], equalities=[x[2] - 1]
    )


FIT = Problem("fit", decay, x0=[1, 3e-3], optimum=0, outputs=("residuals",), **TARGETS)
DESIGN = Problem(
    "design",
    corner,
    x0=[2, 0.5, 3],
    optimum=-3e-9,
    outputs=("constraints", "equalities"),
    tolerance=np.array([10, 1e-4]),
    **TARGETS,
)
PROBLEMS = {"dfo-ls": FIT, "least-squares": FIT} | dict.fromkeys(
    ["slsqp", "cobyla", "cobyqa"], DESIGN
)


def played(peer, problem, budget):
    pytest.importorskip(PEERS[peer].library)
    tracker = Tracker(problem, budget)
    with pytest.raises(Finished), np.errstate(all="ignore"):
        PEERS[peer].play(tracker, 0)
    return tracker


@pytest.mark.parametrize("peer", PROBLEMS)
def test_a_peer_solves_a_badly_scaled_problem_and_pays_once_for_a_point(peer):
    problem, points = PROBLEMS[peer], []
    watched = replace(problem, objective=lambda x: points.append(x) or problem.objective(x))
    tracker = played(peer, watched, 80)
    assert tracker.solved
    assert len(points) - len(np.unique(points, axis=0)) <= 1  # COBYQA itself returns to one


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("peer", PROBLEMS)
def test_a_peer_copes_with_flaws(peer, flaw):
    problem = PROBLEMS[peer]
    exact = problem.objective
    rough = replace(problem, objective=flawed(exact, flaw), noiseless=exact, rough=True)
    *_, answer = played(peer, rough, 60).answers.values()
    assert (answer - problem.optimum) / problem.unit < 1e-2


def test_a_peer_is_refused_a_problem_without_its_outputs():
    with pytest.raises(ValueError, match="lacks constraints among its outputs"):
        benchmark([FIT], "cobyla", budget=10, workers=1, progress=False)


def test_stored_runs_of_peers_outlive_changes_to_the_solving_code(monkeypatch):
    def fingerprints():
        libraries.version_of.cache_clear()
        installed = [name for name, peer in PEERS.items() if find_spec(peer.library)]
        return {peer.name: peer.fingerprint for peer in competitors_of(installed)}

    with monkeypatch.context() as changed:
        changed.setattr(libraries, "product_fingerprint", lambda: "changed")
        after = fingerprints()
    assert fingerprints() == after


def test_the_table_sets_the_default_beside_the_best_peer_at_two_budgets(monkeypatch):
    cells = replace(tables.TRACKS[0], budgets=(5,), peers=("least-squares",))
    monkeypatch.setattr(tables, "TRACKS", [cells])
    few = {"functions": ["power_laws-101", "feedback-101"], "workers": 1, "progress": False}
    head, _, row = tables.tracks(Bench(few), tables.shares_of("-tuning", ())).splitlines()
    table = dict(zip(*([c.strip() for c in line.split("|")] for line in (head, row)), strict=True))
    scores = benchmark("fits-tuning", "least-squares", budget=["5d", "10d"], **few).table()
    assert (table["problems"], table["budget"]) == ("fits-tuning", "5d")
    for column, budget in ("best peer", "5d"), ("best peer, twice the budget", "10d"):
        assert table[column] == f"{scores.loc['least-squares', budget]:.3f} least-squares"
