"""The tables of the results page."""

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
STRONGEST_SOLVERS = ("bfgs", "trust", "hop")
# The default differs little from these and from the schedule, and more runs must tell them apart.
ABLATION_INSTANCES, LEARNING_INSTANCES = range(1, 5), range(1, 21)


def against_peers(bench: Bench) -> str:
    return markdown([row for cells in MAIN for row in _peer_rows(bench, cells, (1, 2))])


def outlying(bench: Bench) -> str:
    return markdown([row for cells in OUTLYING for row in _peer_rows(bench, cells, (1,))])


def tracks(bench: Bench, suffix: str = "") -> str:
    """`suffix` names a share other than the test's, as in `fits-tuning`."""
    shares = [
        replace(cells, label=cells.label + suffix, problems={"suite": cells.label + suffix})
        for cells in TRACKS
    ]
    return markdown([row for cells in shares for row in _peer_rows(bench, cells, (1, 2))])


def _peer_rows(bench: Bench, cells: Cells, multiples: tuple[int, ...]) -> list[dict[str, str]]:
    ours = bench.scores(cells.problems, "default", cells.budgets)
    allowed = [multiple * budget for multiple in multiples for budget in cells.budgets]
    theirs = bench.scores(cells.problems, cells.peers, allowed)
    rows = []
    for budget in cells.budgets:
        own = ours[budget]["default"]
        row = {"problems": cells.label, "budget": f"{budget}d", "default": f"{own.mean():.3f}"}
        for multiple, suffix in zip(multiples, ("", ", twice the budget"), strict=False):
            peers = theirs[multiple * budget]
            best = peers.mean().idxmax()
            row[f"best peer{suffix}"] = f"{peers[best].mean():.3f} {best}"
            row[f"lead{suffix}"] = lead(own, peers[best])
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


def learning(bench: Bench) -> str:
    problems = {**HELD_OUT_FAMILIES, "instances": LEARNING_INSTANCES}
    selectors = {"`schedule`": "schedule", "`default`": "default"}
    selectors |= {f"`{name}` alone": name for name in STRONGEST_SOLVERS}
    return _budget_table(bench.scores(problems, selectors, ABLATION_BUDGETS), "`default`")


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
