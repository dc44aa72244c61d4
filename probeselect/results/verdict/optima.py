"""The distinct optima at which searches ended."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probeselect.results.verdict.facts import SearchEnd
from probeselect.results.verdict.nearby import Nearby

# Ends this near to each other, in coordinates, are one optimum. So are those within the wider
# distance whose values agree, since a flat bottom or noise leaves the place vague.
SAME, AGREEING, DROWNED = 1e-3, 0.03, 0.2
# A search that cannot catch up with the best value is ended within about this share of its lag.
ROUGHLY = 0.03
# Values of one optimum agree within this many negligible differences, unless noise is larger.
LENIENCE = 10.0


@dataclass(frozen=True)
class Optimum:
    """A point, its value, and how many independent `searches` converged there."""

    x: Any
    fun: float
    searches: int


def leeway(nearby: Nearby) -> float:
    """Two values of the best optimum differ by no more. A noisy search's best is a lucky one."""
    return nearby.negligible * (2.5 if nearby.facts.error * 2 >= nearby.negligible else LENIENCE)


def group_ends(nearby: Nearby) -> list[list[SearchEnd]]:
    """The ends at x, which may be none, and then those of each other optimum, best first."""
    facts = nearby.facts
    ends = sorted(facts.ends, key=lambda end: (not end.feasible, facts.sign * end.value))
    steps = nearby.steps_to([facts.answer.row, *(end.row for end in ends)])
    gaps = nearby.gaps_of(np.array([facts.answer.value, *(end.value for end in ends)]))
    wide = DROWNED if facts.error * 2 >= nearby.negligible else AGREEING
    heads = [0]
    groups: list[list[SearchEnd]] = [[]]
    for index, end in enumerate(ends, 1):
        distances = np.abs(steps[heads] - steps[index]).max(axis=1, initial=0)
        agree = np.abs(gaps[heads] - gaps[index]) <= leeway(nearby) + ROUGHLY * gaps[heads]
        same = (distances <= SAME) | (agree & (distances <= wide))
        if same.any():
            groups[same.argmax()].append(end)
        elif end.feasible and not _is_beaten(nearby, steps[index], gaps[index]):
            heads.append(index)
            groups.append([end])
    return groups


def _is_beaten(nearby: Nearby, step: Any, gap: float) -> bool:
    """Whether a clearly better point lies so near that the search only gave up on the way to it."""
    better = nearby.gaps < (1 - ROUGHLY) * gap - leeway(nearby)
    if nearby.facts.history.violation.any():
        better &= nearby.distances == 0
    return bool((np.abs(nearby.steps[better] - step).max(axis=1, initial=0) <= AGREEING / 3).any())
