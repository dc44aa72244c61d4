"""Whether the evaluations show a search closing in on x, and whether the value still improves."""

import math

import numpy as np

from probeselect.results.verdict.nearby import OF_VALUE, Nearby
from probeselect.solvers.protocol import Array

# A search has closed in once this many points a variable, and a few more, lie this near to x and
# are as good. Finite differences put two a variable beside every point, converged or not.
CROWD, FEW, CLOSE = 3, 4, 1e-4
# Or this many crowds lie anywhere, within this share of a negligible difference.
FLAT_CROWDS, TRIFLING = 2, 1e-4
# A solver's word is taken if it has at least looked this near to x, as often as there are reals.
LOOKED = 1e-2
# Under noise, this many times that crowd must be level with x, and no better late than early.
NOISY_CROWD = 4
# "Lately" is this share of the run, and at least a crowd of evaluations.
LATELY = 0.1
# A gain of this share of the value is clear, however far the run has come.
NOTABLE = 1e-3


def crowd(nearby: Nearby) -> int:
    return CROWD * int(np.count_nonzero(nearby.exists)) + FEW


def has_closed_in(nearby: Nearby) -> bool:
    """By the evaluations alone, so it serves solvers that say nothing of their searches."""
    level = np.abs(nearby.gaps) <= nearby.negligible
    if not nearby.real.any():
        return _beats_neighbours(nearby)
    if nearby.facts.noisy and _is_level(nearby):
        return True
    # On a flat bottom the points need not gather, so long as their values do.
    flat = np.count_nonzero(np.abs(nearby.gaps) <= _trifling(nearby)) >= FLAT_CROWDS * crowd(nearby)
    if flat and not nearby.is_blurred and recent_gain(nearby)[0] <= clear_gain(nearby):
        return True
    return bool(np.count_nonzero(level & (nearby.distances <= CLOSE)) >= crowd(nearby))


def has_looked_near(nearby: Nearby, active: int) -> bool:
    """Each of the `active` bounds and constraints leaves one direction fewer to look along."""
    reach = np.maximum(LOOKED, 1.5 * nearby.grain * nearby.smooth)
    near = (np.abs(nearby.steps) <= reach).all(axis=1)
    return bool(np.count_nonzero(near) > np.count_nonzero(nearby.real) - active)


def clear_gain(nearby: Nearby) -> float:
    """The least that counts as improving. After a vast descent, a negligible gain may be large."""
    own = max(NOTABLE * abs(nearby.facts.answer.value), _trifling(nearby))
    return min(nearby.negligible, own)


def reached_at(progress: tuple[Array, Array], margin: float) -> int:
    """After how many evaluations the answer came within a margin of its present value, for good."""
    counts, gaps = progress
    return int(counts[np.flatnonzero(gaps > margin).max(initial=-1) + 1])


def recent_gain(nearby: Nearby) -> tuple[float, int]:
    """By how much the answer has improved lately, and in how many evaluations."""
    (counts, gaps), total = nearby.advance, len(nearby.facts.history)
    lately = min(max(int(LATELY * total), crowd(nearby)), total - 1)
    return float(np.append(math.inf, gaps[counts <= total - lately])[-1]), lately


def _trifling(nearby: Nearby) -> float:
    facts = nearby.facts
    return max(TRIFLING * nearby.negligible, OF_VALUE * abs(facts.answer.value), facts.error)


def _is_level(nearby: Nearby) -> bool:
    """Whether the values have stopped falling, as far as the noise lets one see."""
    facts, course = nearby.facts, nearby.course
    level = course[(np.abs(course) <= 2 * nearby.negligible) & (facts.history.solver != "repeat")]
    if len(level) < NOISY_CROWD * crowd(nearby):
        return False
    earlier, later = np.array_split(level[len(level) // 3 :], 2)
    return bool(earlier.mean() - later.mean() <= facts.error / 2)


def _beats_neighbours(nearby: Nearby) -> bool:
    """Whether each integer's next values and each other category were tried, the rest held."""
    space = nearby.facts.space
    here = space.to_plain(nearby.row[None])[0]
    single = np.flatnonzero(np.count_nonzero(nearby.steps[:, nearby.exists], axis=1) == 1)
    rows = np.reshape([np.frombuffer(nearby.evaluations[i].row) for i in single], (-1, len(here)))
    plain, box = space.to_plain(rows), space.box
    for index in space.free[nearby.exists].tolist():
        lower, upper = box.lower[index], box.upper[index]
        wanted = here[index] + np.array([-1, 1])
        if space.categorical[index]:
            wanted = np.arange(upper + 1)
        elif period := box.variables[index].period:
            wanted = lower + (wanted - lower) % period
        wanted = wanted[(lower <= wanted) & (wanted <= upper) & (wanted != here[index])]
        if not np.isin(wanted, plain[:, index]).all():
            return False
    return True
