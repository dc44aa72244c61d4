"""How much the value changes when one variable moves a little from x."""

import math

import numpy as np

from probeselect.results.verdict.fit import Linearisation
from probeselect.results.verdict.nearby import Nearby
from probeselect.results.verdict.taylor import SURPLUS, expand
from probeselect.solvers.protocol import Array

# In coordinates: a hundredth of a variable's range, or a twentieth of its first step.
STEP = 0.01
# A change is given if its error is below this share of it, or this share of the largest one.
TRUSTED, SLIGHT = 0.25, 0.01
# Points this much nearer than the step come last: they see ripples and kinks, not the step.
TOO_NEAR = 0.03


@np.errstate(all="ignore")
def sensitivities(nearby: Nearby, fit: Linearisation | None, sides: Array) -> Array:
    """For each free variable, and NaN where the evaluations do not show it."""
    changes = np.full(len(nearby.point), np.nan)
    for index in np.flatnonzero(nearby.exists & ~nearby.smooth):
        changes[index] = _cost_of_leaving(nearby, index)
    found = _of_fit(nearby, fit) if fit else _of_value(nearby, sides[nearby.smooth])
    if found:
        sizes, errors = found
        known = errors <= TRUSTED * sizes
        known |= errors <= SLIGHT * sizes[known].max(initial=0)
        changes[nearby.smooth] = np.where(known, sizes, np.nan)
    return changes


def _cost_of_leaving(nearby: Nearby, index: np.intp) -> float:
    """By how much the best evaluation with another value of a discrete variable was worse."""
    gaps = nearby.gaps[(nearby.steps[:, index] != 0) & (nearby.gaps >= -nearby.negligible)]
    return max(float(gaps.min()), 0.0) if len(gaps) else math.nan


def _of_fit(nearby: Nearby, fit: Linearisation) -> tuple[Array, Array]:
    lengths, errors = STEP * np.linalg.norm(fit.slopes, axis=1), STEP * fit.errors
    slopes = 2 * STEP * np.abs(fit.slopes @ fit.residuals)
    return slopes + lengths**2, errors * (2 * lengths + errors)


def _of_value(nearby: Nearby, sides: Array) -> tuple[Array, Array] | None:
    usable, dimension = np.flatnonzero(nearby.alike), len(sides)
    ratios = nearby.distances[usable] / STEP
    remoteness = np.where(ratios > 0, np.abs(np.log(ratios)), 0) + 10 * (ratios < TOO_NEAR)
    remoteness[ratios == 0] = 0
    count = min((dimension + 1) * (dimension + 2) + 20, dimension + SURPLUS)
    chosen = np.sort(usable[remoteness.argsort(kind="stable")[:count]])
    found = expand(nearby.steps[chosen][:, nearby.smooth], nearby.gaps[chosen, None])
    if found is None:
        return None
    slopes, bends = STEP * found.slopes[:, 0], STEP**2 / 2 * found.bends
    # At a bound there is only one way to go.
    changes = np.where(sides, np.abs(bends - sides * slopes), np.abs(slopes) + np.abs(bends))
    return changes, STEP * np.linalg.norm(found.doubt, axis=0) + STEP**2 / 2 * found.bend_errors
