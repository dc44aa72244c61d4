"""What a run has concluded, as plain data, and how a new run takes that up without a replay."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from probeselect.models.selector import Outcome
from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import Goal
from probeselect.results.decision import Decision
from probeselect.results.history import History
from probeselect.results.verdict.facts import SearchEnd
from probeselect.run.search import Search
from probeselect.solvers.protocol import Array


@dataclass
class Memo:
    """With the evaluations, it is all that the selector and the verdict need.

    `out` holds the row and source of points that await a value, by number. `searches` counts each
    solver's, and `leader` is the row of the answer under noise. `axes` are the coordinates, which
    the run has changed if `rescaled`. `error` is that of the values. The `ending`, with the `tight`
    constraints and whether the space is `complete`, is known only while the run is closed.
    `milestones` are the verdict's, up to a count of evaluations.
    """

    decisions: list[Decision] = field(default_factory=list)
    ends: list[SearchEnd] = field(default_factory=list)
    out: dict[int, tuple[bytes, str]] = field(default_factory=dict)
    searches: dict[str, int] = field(default_factory=dict)
    penalties: dict[str, Any] = field(default_factory=dict)
    leader: bytes = b""
    axes: list[dict[str, Any]] = field(default_factory=list)
    rescaled: bool = False
    error: float = 0.0
    noisy: bool | None = None
    target: float | None = None
    milestones: tuple[list[float], int] = ([], 0)
    ending: str = ""
    tight: list[str] = field(default_factory=list)
    complete: bool = False


def recall(
    memo: Memo, search: Search, goal: Goal, history: History, outputs: dict[int, Evaluation]
) -> None:
    """Tell a new search of the turns, decisions and ended searches behind its evaluations."""
    conductor = search.conductor
    conductor.decisions = list(memo.decisions)
    search.searches.recall(memo.ends)
    for end in memo.ends:
        conductor.pool.basins.append(search.space.to_coordinates(np.frombuffer(end.row)[None])[0])
    portfolio = conductor.selector.portfolio
    # A probe's trajectories mean something only to the selector that made them.
    if not (conductor.selector.shares or memo.searches.keys() == portfolio.keys()):
        return
    losses = np.where(np.isfinite(history.fun), goal.sign * history.fun, np.inf)
    if goal.penalties and outputs:
        losses[:] = np.inf
        losses[list(outputs)] = goal.losses(list(outputs.values()))
    turns = [turn for turn in _turns(memo, history, losses) if turn[0].solver in portfolio]
    conductor.recall(turns, memo.searches)


def _turns(memo: Memo, history: History, losses: Array) -> Iterator[tuple[Outcome, int]]:
    """Each solver's share of the evaluations between two decisions, and when that ended."""
    count, sources = len(history), history.solver.tolist()
    bests = np.minimum.accumulate(np.append(math.inf, losses)).tolist()
    cuts = sorted({0, count, *(min(decision.nfev, count) for decision in memo.decisions)})
    ended = {end.nfev for end in memo.ends}
    for first, stop in pairwise(cuts):
        places: dict[str, list[int]] = {}
        for index in range(first, stop):
            places.setdefault(sources[index], []).append(index)
        going_on = {d.solver for d in memo.decisions if d.nfev == stop} if stop < count else places
        for solver, own in sorted(places.items(), key=lambda item: item[1][-1]):
            end = own[-1] + 1
            stalled = end in ended or solver not in going_on
            before, after = bests[own[0]], bests[end]
            yield Outcome(solver, losses[own], before, after, stalled, (), end in ended), end
