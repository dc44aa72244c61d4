"""Problems of other families, spoilt as real objectives are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from probeselect.benchmarks.suites.generated import designs, fits, landscapes, likelihoods
from probeselect.benchmarks.suites.generated.draft import Draft, Draw
from probeselect.benchmarks.suites.generated.posing import reduced

CAP_SAMPLES = 40

Drafter = Callable[[Draw, int], Draft]


def _sound(draw: Draw, dimension: int, family: Drafter | None = None) -> Draft:
    family = family or draw.pick(
        fits.exponentials,
        fits.peaks,
        fits.power_laws,
        fits.equations,
        likelihoods.logistic,
        designs.quadratic_penalty,
        landscapes.bowl,
        landscapes.valley,
    )
    # The flaws spoil the one number, and the outputs would no longer agree with it.
    return replace(reduced(draw, family(draw, dimension), dimension), outputs=None)


def plateaus(draw: Draw, dimension: int, family: Drafter | None = None) -> Draft:
    """Flat in steps along some variables, or capped over most of the box."""
    draft = _sound(draw, dimension, family)
    function, (best, lower, upper, *_) = draft.objective, draft.variables
    if draw.chance(0.6):
        steps = np.minimum(upper - lower, 4 * abs(best) + 0.1) / draw.magnitude(8, 200)
        stepped = draw.rng.permutation(dimension) < draw.count(1, dimension)
        return replace(
            draft,
            objective=lambda x: function(
                np.where(stepped, best + steps * np.rint((x - best) / steps), x)
            ),
        )
    with np.errstate(all="ignore"):
        values = [function(x) for x in draw.rng.uniform(lower, upper, (CAP_SAMPLES, dimension))]
    cap = max(np.sort(values)[draw.count(1, CAP_SAMPLES // 3)], draft.optimum + 20 * draft.gap_unit)
    return replace(draft, objective=lambda x: min(function(x), cap), needs_bounds=True)


def rounded(draw: Draw, dimension: int) -> Draft:
    """Printed to a few digits by another program, or computed in single precision."""
    draft = _sound(draw, dimension)
    function = draft.objective
    step = draft.gap_unit * draw.magnitude(1e-5, 1e-2)
    digits = f".{draw.count(3, 6)}e"
    rounding = draw.formula(
        lambda value: step * np.rint(value / step),
        lambda value: float(format(value, digits)),
        np.float32,
    )
    return replace(draft, objective=lambda x: rounding(function(x)))


def failing(draw: Draw, dimension: int, family: Drafter | None = None) -> Draft:
    """A simulation that breaks down beyond some planes, which may pass close to the optimum."""
    draft = _sound(draw, dimension, family)
    function, (best, lower, upper, guess, _) = draft.objective, draft.variables
    normals = draw.rng.normal(size=(draw.count(1, 3), dimension))
    if draw.chance(0.5):
        normals *= abs(normals) == abs(normals).max(axis=1, keepdims=True)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) * (upper - lower)
    # The planes all face one way from the optimum, so that a fair share of the box still works.
    inward = draw.rng.uniform(lower, upper) - best
    normals *= -np.sign(normals @ inward)[:, None]
    margins = draw.magnitudes(0.003, 0.2, len(normals))
    limits = normals @ best + np.maximum(margins, 1.1 * normals @ (guess - best) * draw.pick(0, 1))
    failure = draw.pick(np.nan, np.nan, np.inf, draft.optimum + 1e10 * draft.gap_unit)
    return replace(
        draft, objective=lambda x: failure if (normals.dot(x) > limits).any() else function(x)
    )


def on_bounds(draw: Draw, dimension: int, family: Drafter | None = None) -> Draft:
    """Some variables, or all, end on a bound, with the objective still falling."""
    draft = _sound(draw, dimension, family)
    function, (best, lower, upper, guess, _) = draft.objective, draft.variables
    active = draw.rng.permutation(dimension) < draw.count(1, draw.pick(dimension, dimension // 2))
    inward = np.where(guess > best, 1.0, -1.0) * active
    lower, upper = np.where(inward > 0, best, lower), np.where(inward < 0, best, upper)
    slopes = inward * draft.gap_unit * draw.magnitudes(1, 100, dimension) / (upper - lower)
    return Draft(
        lambda x: function(x) + slopes.dot(x - best),
        draft.variables._replace(lower=lower, upper=upper),
        draft.gap_unit,
        needs_bounds=True,
    )


def noisy(draw: Draw, dimension: int) -> Draft:
    """A Monte Carlo estimate: noise of a fixed size, and perhaps a part that grows with the gap."""
    draft = _sound(draw, dimension)
    optimum, normal = draft.optimum, draw.rng.spawn(1)[0].standard_normal
    fixed = draft.gap_unit * draw.magnitude(1e-5, 0.1)
    relative = draw.pick(0.0, draw.magnitude(1e-3, 0.1))

    def noise(value: float) -> float:
        return value + (fixed + relative * abs(value - optimum)) * normal()

    return replace(draft, noise=noise)


FAMILIES = (plateaus, rounded, failing, on_bounds, noisy)
