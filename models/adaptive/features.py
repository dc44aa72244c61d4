"""What an adaptive selector reads: one row of unit-free numbers for each solver it might choose.

Values enter only as ratios of differences, so neither the scale nor the offset of f matters.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from probeselect.models.selector import Array, Outcome, Progress

VERSION = 2
# Ratios are logarithms, cut off where floating point ends. Lower still stands for "none".
DECADES = 20.0
MISSING = -25.0
# Looking back over a fixed number of turns keeps a decision's cost independent of the budget.
RECENT_TURNS = 30
# Two searches that end this near in value, as a share of all progress made, found the same optimum.
SAME_OPTIMUM = 1e-10
# Choices are judged this far ahead: a multiple of the run so far, within limits in evaluations a
# variable. More budget left than that is taken not to change what is best now.
LOOKAHEAD = 1.2
NEAR_HORIZON, FAR_HORIZON = 80, 300

RUN = (
    "dimension", "spent", "failures", "recent gain", "half gain", "idle", "stalls", "repeats",
    "runner-up",
)  # fmt: skip
SOLVER = (
    "used", "streak", "waited", "stalled", "overtaken", "gain", "pace", "spread", "behind",
    "promise", "ties", "step", "elongation", "fit", "wins",
)  # fmt: skip
_OF_CANDIDATE = tuple(f"candidate {name}" for name in SOLVER)


def feature_names(portfolio: Sequence[str], traits: Iterable[str] = ()) -> list[str]:
    """All that a model could read of these solvers and traits. Its file lists what it does."""
    return [
        "horizon",
        *RUN,
        *(f"last {name}" for name in SOLVER),
        *_OF_CANDIDATE,
        "candidate was last",
        *(f"{role} is {name}" for role in ("candidate", "scheduled", "last") for name in portfolio),
        *(f"{measure} of {name}" for name in portfolio for measure in ("used", "fit")),
        *(f"{role} {trait}" for role in ("run is", "candidate suits") for trait in traits),
    ]


def lookahead(progress: Progress) -> int:
    """Over how many more evaluations a choice is judged."""
    d = progress.dimension
    far = min(max(int(LOOKAHEAD * progress.spent), NEAR_HORIZON * d), FAR_HORIZON * d)
    return max(min(far, progress.budget - progress.spent), 1)


def horizon(evaluations: int, dimension: int) -> float:
    """The first feature: how far ahead the score is wanted."""
    return math.log10(evaluations / dimension)


def feature_rows(
    progress: Progress, names: Sequence[str], candidates: Sequence[str], scheduled: str
) -> Array:
    """The named features for each candidate. A solver or trait that is absent counts as unused."""
    last, span = progress.outcomes[-1].solver, _span(progress)
    solvers = {
        name: dict(zip(SOLVER, _solver(progress, name, span), strict=True))
        for name in {*progress.tallies, *candidates}
    }
    shared: dict[str, float] = {
        "horizon": horizon(lookahead(progress), progress.dimension),
        **dict(zip(RUN, _run(progress, span), strict=True)),
        **{f"last {measure}": value for measure, value in solvers[last].items()},
        **{f"{m} of {name}": own[m] for name, own in solvers.items() for m in ("used", "fit")},
        **{f"run is {trait}": 1 for trait in progress.traits},
        f"scheduled is {scheduled}": 1,
        f"last is {last}": 1,
    }
    places = {name: place for place, name in enumerate(names)}
    common = [shared.get(name, math.nan if name.startswith("fit of") else 0.0) for name in names]
    rows = [common.copy() for _ in candidates]
    for row, candidate in zip(rows, candidates, strict=True):
        own = [
            *zip(_OF_CANDIDATE, solvers[candidate].values(), strict=True),
            *((f"candidate suits {trait}", 1) for trait in progress.eligible.get(candidate, ())),
            (f"candidate is {candidate}", 1),
            ("candidate was last", candidate == last),
        ]
        for name, value in own:
            if name in places:
                row[places[name]] = value
    table: Array = np.array(rows, dtype=float)
    return np.nan_to_num(table, nan=MISSING, posinf=DECADES, neginf=-DECADES)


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
    ends = [float(outcome.values.min()) - best for outcome in recent if outcome.stalled]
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
    own_best, step, elongation, fit = outcome.signals or (
        float(outcome.values.min()),
        *[math.nan] * 3,
    )
    early, late, spread, ties = _course(outcome)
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


def _course(outcome: Outcome) -> tuple[float, float, float, float]:
    """A turn's gains in its middle and last thirds, and the spread and ties of its last values."""
    values = outcome.values
    third = max(len(values) // 3, 1)
    lows = np.minimum.accumulate(values)
    first, second, lowest = lows[[third - 1, min(2 * third, len(lows)) - 1, -1]].tolist()
    tail = np.sort(values[-third:])
    spread = float(tail[len(tail) // 2]) - lowest
    return first - second, second - lowest, spread, np.count_nonzero(tail[1:] == tail[:-1]) / third
