"""How much the value changes when one variable moves a little from x."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.results.verdict.fit import Linearisation
from probeselect.results.verdict.nearby import Indices, Nearby, evenly
from probeselect.results.verdict.taylor import SURPLUS, expand
from probeselect.solvers.protocol import Array

# In coordinates: a hundredth of a variable's range, or a twentieth of its first step.
STEP = 0.01
# A change is given if its error is below this share of it, or this share of the largest one.
TRUSTED, SLIGHT = 0.25, 0.01
# Points this much nearer than the step come later: they see ripples and kinks, not the step.
TOO_NEAR = 0.03
# Steps within this factor of it are like it.
LIKE = 5.0
# With errors below this share, the objective is a quadratic, and steps of any length will do.
EXACT = 1e-4
# Further points, from which to tell the errors.
SPARE = 20


@np.errstate(all="ignore")
def sensitivities(nearby: Nearby, fit: Linearisation | None, sides: Array) -> Array:
    """For each free variable, and NaN where the evaluations do not show it."""
    changes = np.full(len(nearby.point), np.nan)
    rivals = _feasible(nearby) & (nearby.gaps >= -nearby.negligible)
    for index in np.flatnonzero(nearby.exists & ~nearby.smooth):
        changes[index] = _cost_of_leaving(nearby.gaps[rivals & (nearby.steps[:, index] != 0)])
    found = _of_fit(nearby, fit) if fit else _of_value(nearby, sides[nearby.smooth])
    if found:
        sizes, errors = found
        known = (errors <= TRUSTED * sizes) & (sizes < math.inf)
        known |= errors <= SLIGHT * sizes[known].max(initial=0)
        changes[nearby.smooth] = np.where(known, sizes, np.nan)
    return changes


def _feasible(nearby: Nearby) -> NDArray[np.bool_]:
    """By the inequalities in the outputs, since an equality's tolerance is not known here."""
    limits = [getattr(each.outputs, "constraints", None) for each in nearby.evaluations]
    return np.array([limit is None or np.max(limit, initial=0) <= 0 for limit in limits])


def _cost_of_leaving(gaps: Array) -> float:
    """From the gaps of the evaluations with another value of a discrete variable."""
    return max(0.0, float(gaps.min())) if len(gaps) else math.nan


def _of_fit(nearby: Nearby, fit: Linearisation) -> tuple[Array, Array]:
    lengths, errors = STEP * np.linalg.norm(fit.slopes, axis=1), STEP * fit.errors
    slopes = 2 * STEP * np.abs(fit.slopes @ fit.residuals)
    return slopes + lengths**2, errors * (2 * lengths + errors)


def _of_value(nearby: Nearby, sides: Array) -> tuple[Array, Array] | None:
    """Points in a narrow valley can mislead a model, so one of other points must bear it out."""
    usable, dimension = np.flatnonzero(nearby.alike), len(sides)
    ratios = nearby.distances[usable] / STEP
    remoteness = np.abs(np.log(ratios)) - math.log(TOO_NEAR) * (ratios < TOO_NEAR)
    remoteness[ratios == 0] = 0
    # Twice what a quadratic needs, and all that there is time for if they must be averaged.
    wanted = SURPLUS if nearby.is_blurred else dimension * (dimension + 2) + SPARE
    chosen = np.sort(usable[remoteness.argsort(kind="stable")[: dimension + min(wanted, SURPLUS)]])
    others = evenly(usable[ratios <= LIKE], len(chosen))
    first = _modelled(nearby, chosen, sides)
    if first is None or (first[1] <= EXACT * first[0].max()).all():
        return first
    if (second := _modelled(nearby, others, sides)) is None:
        return None
    # A model says nothing of steps far longer or shorter than any that it has seen.
    near = chosen[nearby.distances[chosen] <= STEP * LIKE]
    moved = (np.abs(nearby.steps[near][:, nearby.smooth]) >= STEP / LIKE).any(axis=0)
    errors = np.maximum(first[1], np.abs(first[0] - second[0]) / 2)
    return first[0], np.where(moved, errors, math.inf)


def _modelled(nearby: Nearby, chosen: Indices, sides: Array) -> tuple[Array, Array] | None:
    found = expand(nearby.steps[chosen][:, nearby.smooth], nearby.gaps[chosen, None])
    if found is None:
        return None
    slopes, bends = STEP * found.slopes[:, 0], STEP**2 / 2 * found.bends
    # At a bound there is only one way to go.
    changes = np.where(sides, np.abs(bends - sides * slopes), np.abs(slopes) + np.abs(bends))
    errors = STEP * np.linalg.norm(found.doubt, axis=0) + STEP**2 / 2 * found.bend_errors
    return changes, errors + STEP**3 * found.remainder + (0 if nearby.is_blurred else found.noise)
