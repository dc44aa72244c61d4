"""What an adaptive selector reads: unit-free numbers about the run and about each solver.

Values enter only as ratios of differences, so neither the scale nor the offset of f matters.
"""

import math
from functools import cached_property

import numpy as np

from probeselect.models.selector import Outcome, Progress

# Ratios are logarithms, cut off where floating point ends.
DECADES = 20.0
# Looking back over a fixed number of turns keeps a decision's cost independent of the budget.
RECENT_TURNS = 30
# Two searches that end this near in value, as a share of all progress made, found the same optimum.
SAME_OPTIMUM = 1e-10
# A gain of less than this share of all progress made only polishes the best point.
POLISH = 1e-6

RUN = (
    "dimension", "spent", "failures", "recent gain", "half gain", "idle", "stalls", "repeats",
    "runner-up",
)  # fmt: skip
SOLVER = (
    "used", "streak", "waited", "stalled", "overtaken", "gain", "pace", "spread", "behind",
    "promise", "ties", "step", "elongation", "fit", "wins",
)  # fmt: skip


class Features:
    """Those of one moment, each worked out on first use. NaN stands for "none"."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._solvers: dict[str, dict[str, float]] = {}

    @cached_property
    def run(self) -> dict[str, float]:
        return dict(zip(RUN, _run(self._progress, self._span), strict=True))

    def of(self, solver: str) -> dict[str, float]:
        if solver not in self._solvers:
            values = _solver(self._progress, solver, self._span)
            self._solvers[solver] = dict(zip(SOLVER, values, strict=True))
        return self._solvers[solver]

    @property
    def leader(self) -> Outcome:
        """The turn that last made a real gain."""
        return self._since_gain[0]

    @property
    def settled(self) -> bool:
        """Whether a search has converged at the best value since."""
        reach = self._progress.outcomes[-1].best_after + POLISH * self._span
        return any(turn.converged and turn.lowest <= reach for turn in self._since_gain)

    def earlier_gains(self, count: int) -> list[float]:
        """Those of the turns before the last, the latest first."""
        turns = self._progress.outcomes[-count - 1 : -1]
        return [_decades(t.best_before - t.best_after, self._span) for t in reversed(turns)]

    @cached_property
    def _since_gain(self) -> list[Outcome]:
        recent = list(self._progress.outcomes[-RECENT_TURNS:])
        gained = [turn.best_before - turn.best_after > POLISH * self._span for turn in recent]
        return recent[max((i for i, real in enumerate(gained) if real), default=0) :]

    @cached_property
    def _span(self) -> float:
        return _span(self._progress)


def _decades(part: float, whole: float = 1.0) -> float:
    if not (part >= 0 and whole >= 0) or (part == whole and part in (0, math.inf)):
        return math.nan
    ratio = part / whole if whole else math.inf
    return min(max(math.log10(ratio), -DECADES), DECADES) if ratio else -DECADES


def _span(progress: Progress) -> float:
    """How far the best value lies below the first ones: the yardstick for other differences."""
    best = progress.outcomes[-1].best_after
    for outcome in progress.outcomes[:RECENT_TURNS]:
        first = outcome.values[:RECENT_TURNS]
        above = np.sort(first[(first > best) & (first < np.inf)])
        if len(above):
            return float(above[len(above) // 2]) - best
    return math.nan


def _run(progress: Progress, span: float) -> list[float]:
    recent = progress.outcomes[-RECENT_TURNS:]
    best, d = recent[-1].best_after, progress.dimension
    ages = np.cumsum([len(outcome.values) for outcome in reversed(recent)])
    gains = [outcome.best_before - best for outcome in reversed(recent)]
    recent_gain, half_gain = (
        gains[min(int(ages.searchsorted(share * progress.spent)), len(gains) - 1)]
        for share in (0.2, 0.5)
    )
    idle = max(
        (age for age, gain in zip(ages, gains, strict=True) if gain <= SAME_OPTIMUM * span),
        default=0,
    )
    ends = [outcome.lowest - best for outcome in recent if outcome.stalled]
    others = [end for end in ends if end > SAME_OPTIMUM * span]
    return [
        math.log10(d),
        math.log10(max(progress.spent, 1) / d),
        float(np.isinf(recent[-1].values).mean()),
        _decades(recent_gain, span),
        _decades(half_gain, span),
        idle / max(progress.spent, 1),
        len(ends),
        len(ends) - len(others),
        _decades(min(others, default=math.nan), span),
    ]


def _solver(progress: Progress, name: str, span: float) -> list[float]:
    tally = progress.tallies.get(name)
    if tally is None:
        return [0.0, *[math.nan] * (len(SOLVER) - 1)]
    best, outcome, d = progress.outcomes[-1].best_after, tally.latest, progress.dimension
    own_best, step, elongation, fit = outcome.signals or (outcome.lowest, *[math.nan] * 3)
    early, late, spread, ties = outcome.course
    return [
        tally.evaluations / max(progress.spent, 1),
        math.log10(tally.streak / d),
        (progress.spent - tally.ended_at) / max(progress.spent, 1),
        outcome.stalled,
        _decades(outcome.best_after - best, span),
        _decades(outcome.best_before - outcome.best_after, span),
        _decades(late, early),
        _decades(spread, span),
        _decades(own_best - best, span),
        _decades(late + spread, own_best - best),
        ties,
        _decades(step),
        _decades(elongation),
        fit,
        tally.improvements / tally.turns,
    ]
