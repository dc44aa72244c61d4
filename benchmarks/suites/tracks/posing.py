"""From a source's statement to the problem that a user would pose: its box and its units."""

from dataclasses import dataclass

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.disguise import VALUE_DECADES, VARIABLE_DECADES
from probeselect.benchmarks.suites.flaws import Evaluator
from probeselect.benchmarks.suites.numbers import changed, numbers_of, parts_of
from probeselect.benchmarks.suites.request import seeded
from probeselect.benchmarks.suites.tracks.cases import Case
from probeselect.benchmarks.suites.tracks.statement import Simulation, Statement

MARGINS = (0.1, 2.0)  # of a variable's span, drawn for each side, so that the centre is no clue
GUESS_SHARE = 0.1  # a variable that ends near zero still counts as this share of its guess
SIZE_STEP = 0.01  # long enough to see an output whose slope is zero


@dataclass(frozen=True)
class Posed:
    """A problem in its user's units, in which the source's value is `factor` times as large."""

    exact: Evaluator
    rough: Evaluator
    bounds: Array
    x0: Array | None
    best: Array
    factor: float
    sizes: Array


def posed(case: Case, stated: Statement, best: Array) -> Posed:
    rng = seeded(case.key)
    bounds = stated.bounds if case.given == "guess" else closed_bounds(stated, best, rng)
    parts = parts_of(stated.simulate(best))
    units, factors = np.ones(best.size), np.ones(sum(part.size for part in parts.values()))
    if case.units == "scaled":
        units = 10 ** rng.uniform(-VARIABLE_DECADES, VARIABLE_DECADES, best.size)
        if stated.x0 is not None:  # a guess of zero without a box would give no clue to a unit
            units[(stated.x0 == 0) & np.isinf(bounds).any(axis=1)] = 1
        # Residuals share one factor, as any other would move the optimum.
        factors *= 10 ** rng.uniform(
            -VALUE_DECADES, VALUE_DECADES, 1 if "residuals" in parts else factors.size
        )

    def converted(simulate: Simulation) -> Evaluator:
        quiet = np.errstate(all="ignore")
        return quiet(lambda x: changed(simulate(x / units), lambda numbers: factors * numbers))

    return Posed(
        converted(stated.simulate),
        converted(stated.rough or stated.simulate),
        bounds * units[:, None],
        None if case.given == "box" or stated.x0 is None else stated.x0 * units,
        best * units,
        float(factors[0] ** (2 if "residuals" in parts else 1)),
        factors * output_sizes(stated, best),
    )


def magnitudes(stated: Statement, x: Array) -> Array:
    """How large each variable is near `x`."""
    if stated.x0 is None:
        return abs(x)
    return np.maximum(abs(x), GUESS_SHARE * np.where(stated.x0 == 0, 1, abs(stated.x0)))


def output_sizes(stated: Statement, x: Array) -> Array:
    """How large the terms of each output are near `x`, even where they cancel.

    That is the output's magnitude or, if larger, its change in proportion to that of a variable.
    """
    steps = SIZE_STEP * magnitudes(stated, x)
    steps = np.where(x + steps > stated.bounds[:, 1], -steps, steps)
    centre, *moved = (numbers_of(stated.simulate(point)) for point in (x, *(x + np.diag(steps))))
    return np.asarray(np.nanmax([abs(centre), *abs(moved - centre) / SIZE_STEP], axis=0))


def closed_bounds(stated: Statement, best: Array, rng: np.random.Generator) -> Array:
    """The bounds, with each open side closed somewhere beyond the guess and the best point."""
    ends = np.sort(np.column_stack([best, best if stated.x0 is None else stated.x0]))
    span = np.maximum(ends[:, 1] - ends[:, 0], magnitudes(stated, best))
    least, most = np.log(MARGINS)
    margins = np.exp(rng.uniform(least, most, ends.shape))
    return np.where(
        np.isinf(stated.bounds), ends + np.outer(span, [-1, 1]) * margins, stated.bounds
    )
