"""From a draft to the problem as a user would state it."""

from dataclasses import replace

import numpy as np

from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.suites.generated.draft import Draft, Draw, Function, Variables
from probeselect.benchmarks.suites.request import seeded

# Some families need bounds; over the suite these give 55% bounds, 20% both and 25% x0 alone.
X0_ALONE = 0.27
X0_WITH_BOUNDS = 0.27
VALUE_DECADES = 3.0
MAX_RETREATS = 20
BOX_SAMPLES = 10


def reduced(draw: Draw, draft: Draft, dimension: int) -> Draft:
    """Hold surplus variables at their optimal values, as a user fixes known parameters."""
    best = draft.variables.best
    if best.size == dimension:
        return draft
    free = np.sort(draw.rng.choice(best.size, dimension, replace=False))

    def held(whole: Function) -> Function:
        def function(x: Array) -> object:
            point = best.copy()
            point[free] = x
            return whole(point)

        return function

    variables = Variables(*(column[free] for column in draft.variables))
    outputs = None if draft.outputs is None else held(draft.outputs)
    return replace(draft, objective=held(draft.objective), variables=variables, outputs=outputs)


def posed(
    recipe: Recipe, draft: Draft, boxed: bool | None = None, guessed: bool | None = None
) -> Problem:
    """Apply the units, and give bounds, x0 or both: at random, unless `boxed` and `guessed` say."""
    rng = seeded(f"{recipe.name}/posing")
    factor = 10 ** rng.uniform(-VALUE_DECADES, VALUE_DECADES)
    best, lower, upper, guess, units = draft.variables
    function, noise = draft.objective, draft.noise

    @np.errstate(all="ignore")
    def noiseless(x: Array) -> float:
        return factor * float(function(x / units))

    # Users narrow a box in which their model hardly ever runs.
    for _ in range(MAX_RETREATS if np.isfinite(upper - lower).all() else 0):
        samples = rng.uniform(lower, upper, (BOX_SAMPLES, best.size)) * units
        if any(np.isfinite(noiseless(x)) for x in samples):
            break
        lower, upper = (best + 0.5 * (side - best) for side in (lower, upper))
    bounded = draft.needs_bounds or (rng.random() > X0_ALONE if boxed is None else boxed)
    x0 = None
    if not bounded or (rng.random() < X0_WITH_BOUNDS if guessed is None else guessed):
        if bounded:
            nearest = np.clip(guess, lower, upper)
            guess = np.where(nearest == guess, guess, 0.2 * best + 0.8 * nearest)
        for _ in range(MAX_RETREATS):  # users start from a point at which their model runs
            if np.isfinite(noiseless(guess * units)):
                break
            guess = 0.3 * best + 0.7 * guess
        x0 = guess * units
    return Problem(
        recipe.name,
        noiseless if noise is None else lambda x: factor * noise(noiseless(x) / factor),
        bounds=np.column_stack([lower * units, upper * units]) if bounded else None,
        x0=x0,
        family=recipe.family,
        instance=recipe.instance,
        optimum=factor * draft.optimum,
        unit=factor * draft.gap_unit,
        noiseless=None if noise is None else noiseless,
    )
