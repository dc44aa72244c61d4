"""The tables of the results page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from probeselect.benchmarks.measuring import Bench, lead
from probeselect.benchmarks.report.markdown import markdown
from probeselect.benchmarks.standing.cells import HELD_OUT_FAMILIES, MAIN, OUTLYING, TRACKS, Cells
from probeselect.models import Member, load_selector
from probeselect.models.adaptive.selector import Adaptive
from probeselect.solvers import BUILT_IN, SOLVERS, Findings, Region
from probeselect.solvers.traits import profile_of

ABLATION_BUDGETS = (50, 100, 250, 500)
# The default uses these only on outputs and on mixed spaces, and alone they would take hours.
FOR_OTHER_WORK = ("model", "gp")
ABLATION_INSTANCES = range(1, 5)


def against_peers(bench: Bench) -> str:
    return markdown([row for cells in MAIN for row in _peer_rows(bench, cells, (1, 2))])


def outlying(bench: Bench) -> str:
    return markdown([row for cells in OUTLYING for row in _peer_rows(bench, cells, (1,))])


def shares_of(suffix: str, names: Sequence[str]) -> list[Cells]:
    """Those of the named tracks, or of all. `suffix` names a share other than the test's."""
    return [
        replace(cells, label=cells.label + suffix, problems={"suite": cells.label + suffix})
        for cells in TRACKS
        if cells.label in names or not names
    ]


def tracks(bench: Bench, shares: Sequence[Cells], ours: Sequence[str] = ("default",)) -> str:
    """Without any of `ours`, the table holds every peer's scores."""
    if not ours:
        return markdown([row for cells in shares for row in _every_peer(bench, cells)])
    return markdown([row for cells in shares for row in _peer_rows(bench, cells, (1, 2), ours)])


def _peer_scores(bench: Bench, cells: Cells, multiples: Sequence[int]) -> dict[int, pd.DataFrame]:
    """By budget, a column for each peer. One that stopped short says so in its name."""
    budgets = sorted({multiple * budget for multiple in multiples for budget in cells.budgets})
    columns: dict[int, dict[str, pd.Series]] = {budget: {} for budget in budgets}
    for peer in cells.peers:
        allowed = [min(budget, cells.most.get(peer, budget)) for budget in budgets]
        scores = bench.scores(cells.problems, [peer], allowed)
        for budget, given in zip(budgets, allowed, strict=True):
            name = peer if given == budget else f"{peer} at {given}d"
            columns[budget][name] = scores[given, peer]
    return {budget: pd.DataFrame(peers) for budget, peers in columns.items()}


def _every_peer(bench: Bench, cells: Cells) -> list[dict[str, str]]:
    theirs = _peer_scores(bench, cells, (1, 2))

    def ranked(budget: int) -> str:
        means = theirs[budget].mean().sort_values(ascending=False)
        return ", ".join(f"{mean:.3f} {peer}" for peer, mean in means.items())

    return [
        {
            "problems": cells.label,
            "budget": f"{budget}d",
            "peers": ranked(budget),
            "peers, twice the budget": ranked(2 * budget),
        }
        for budget in cells.budgets
    ]


def _peer_rows(
    bench: Bench, cells: Cells, multiples: Sequence[int], ours: Sequence[str] = ("default",)
) -> list[dict[str, str]]:
    """The leads are those of the first of `ours`."""
    scores = bench.scores(cells.problems, ours, cells.budgets)
    theirs = _peer_scores(bench, cells, multiples)
    rows = []
    for budget in cells.budgets:
        row = {"problems": cells.label, "budget": f"{budget}d"}
        row |= {name: f"{scores[budget, name].mean():.3f}" for name in ours}
        for multiple, suffix in zip(multiples, ("", ", twice the budget"), strict=False):
            peers = theirs[multiple * budget]
            best = peers.mean().idxmax()
            row[f"best peer{suffix}"] = f"{peers[best].mean():.3f} {best}"
            row[f"lead{suffix}"] = lead(scores[budget, ours[0]], peers[best])
        rows.append(row)
    return rows


def ablation(bench: Bench) -> str:
    """Each step towards the default, and each solver alone, on the held-out families."""
    schedule = load_selector("schedule")
    assert isinstance(schedule, Adaptive)
    apart = {
        name: Member(member.settings, partial(_Apart, name))
        for name, member in schedule.portfolio.items()
    }
    steps = {
        "three solvers (`classic`)": "classic",
        "all solvers, nothing shared": replace(schedule, portfolio=apart),
        "sharing (`schedule`)": "schedule",
        "learning (`default`)": "default",
        **{f"`{name}` alone": name for name in SOLVERS if name not in FOR_OTHER_WORK},
    }
    problems = {**HELD_OUT_FAMILIES, "instances": ABLATION_INSTANCES}
    return _budget_table(bench.scores(problems, steps, ABLATION_BUDGETS), "learning (`default`)")


def _budget_table(scores: pd.DataFrame, ours: str) -> str:
    means = scores.T.groupby("solver", sort=False).mean().T
    return markdown(
        [
            {
                "": name,
                **{
                    f"{budget}d": f"{scores[budget][name].mean():.3f}"
                    for budget in ABLATION_BUDGETS
                },
                "default's mean lead": "" if name == ours else lead(means[ours], means[name]),
            }
            for name in means
        ]
    )


class _Apart:
    """A built-in solver that inherits nothing, but still ends its turn when it stalls."""

    def __init__(
        self, name: str, region: Region, rng: np.random.Generator, **settings: Any
    ) -> None:
        solver: Any = BUILT_IN[name](region, rng, **settings)
        self._solver, self.profile = solver, profile_of(solver)
        self.ask, self.tell = solver.ask, solver.tell
        self.shape, self.signals = solver.shape, solver.signals

    @property
    def stalled(self) -> bool:
        return bool(self._solver.stalled)

    def inherit(self, findings: Findings) -> None:
        """Ignore them."""
