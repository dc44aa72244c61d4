"""The distinct optima at which searches ended."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from probeselect.problem.outputs import layout_of
from probeselect.results.verdict.facts import SearchEnd
from probeselect.results.verdict.nearby import Nearby
from probeselect.solvers.protocol import Array

# Ends this near to each other, in coordinates, are one optimum. So are those within the wider
# distance whose values agree, since a flat bottom or noise leaves the place vague.
SAME, AGREEING, DROWNED = 1e-3, 0.03, 0.2
# A search that cannot catch up with the best value is ended within about this share of its lag.
ROUGHLY = 0.03
# Values of one optimum agree within this many negligible differences, or this many under noise.
LENIENCE, LUCK = 10.0, 2.5
# An end is an optimum if this many other points, of the last so many a variable, lie within this
# share of the way to a better one.
WITNESSES, LOOKED_BACK, GATHERED = 3, 10, 0.1


@dataclass(frozen=True)
class Optimum:
    """A point, its value, and how many independent `searches` converged there."""

    x: Any
    fun: float
    searches: int


def leeway(nearby: Nearby) -> float:
    """Two values of the best optimum differ by no more. A noisy search's best is a lucky one."""
    return nearby.negligible * (LUCK if nearby.is_blurred else LENIENCE)


def group_ends(nearby: Nearby) -> list[list[SearchEnd]]:
    """The ends at x, which may be none, and then those of each other optimum, best first."""
    facts = nearby.facts
    ends = sorted(facts.ends, key=lambda end: (not end.feasible, facts.sign * end.value))
    steps = nearby.steps_to([facts.answer.row, *(end.row for end in ends)])
    gaps = nearby.gaps_of(np.array([facts.answer.value, *(end.value for end in ends)]))
    wide = DROWNED if nearby.is_blurred else AGREEING
    heads = [0]
    groups: list[list[SearchEnd]] = [[]]
    for index, end in enumerate(ends, 1):
        distances = np.abs(steps[heads] - steps[index]).max(axis=1, initial=0)
        agree = np.abs(gaps[heads] - gaps[index]) <= leeway(nearby) + ROUGHLY * gaps[heads]
        same = (distances <= SAME) | (agree & (distances <= wide))
        if same.any():
            groups[same.argmax()].append(end)
        elif end.feasible and _stands_apart(nearby, end, steps[index], gaps[index], steps[heads]):
            heads.append(index)
            groups.append([end])
    return groups


def _stands_apart(nearby: Nearby, end: SearchEnd, step: Array, gap: float, heads: Array) -> bool:
    """Whether the search gathered at its end, compared with the way to the nearest better point.

    If not, it only gave up on a slope. Under constraints, only an optimum is known to be better.
    """
    facts = nearby.facts
    better = nearby.gaps < (1 - ROUGHLY) * gap - leeway(nearby)
    limited = any(layout_of(facts.answer.outputs)[1:])
    rivals = heads if limited else nearby.steps[better]
    way = np.abs(rivals - step).max(axis=1, initial=0).min(initial=math.inf)
    if end.nfev > facts.history.located:
        return bool(way > AGREEING)
    reals = int(np.count_nonzero(nearby.real))
    latest = range(max(end.nfev - LOOKED_BACK * (reals + 2), 0), end.nfev)
    rows = {facts.history.evaluation(index).row for index in latest} | {end.row}
    distances = np.abs(nearby.steps_to(list(rows)) - step).max(axis=1, initial=0)
    return bool(np.count_nonzero(distances <= GATHERED * min(way, 1)) > min(reals, WITNESSES))
