"""BBOB functions, stretched over integers, log scales and plain reals."""

from collections.abc import Callable
from typing import Any

import ioh
import numpy as np

from probeselect import Integer, Real
from probeselect.benchmarks.problem import BBOB_TARGETS, Problem
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.tracks.sources import coco_solution
from probeselect.problem.described import describe
from probeselect.problem.space.space import Space

SPACE: dict[str, Any] = {
    "rate": Real(1e-6, 1, log=True),
    "depth": Integer(1, 12),
    "mix": Real(0, 1),
    "leaves": Integer(2, 256, log=True),
    "layers": Integer(1, 4),
}
# From the lower quartile of this many random points, down to the optimum.
SAMPLE_POINTS, TARGETS = 64, np.geomspace(1, 1e-5, 31)[1:]


def scored(objective: Callable[[Any], float], bounds: Any, optimum: float) -> Problem:
    space, rng = Space(bounds), np.random.default_rng(0)
    region = space.region(rng)
    points = space.to_points(space.to_rows(region.sample(rng, SAMPLE_POINTS, region.start)))
    gaps = np.array([objective(x) - optimum for x in points])
    unit = float(np.quantile(gaps[gaps > 0], 0.25))
    return Problem("", objective, bounds, optimum=optimum, unit=unit, targets=TARGETS)


def place(variable: Any, value: Any) -> Any:
    """Where a value lies in BBOB's range, from -5 to 5."""
    warp: Any = np.log if variable.log else np.asarray
    low, high = warp([variable.lower, variable.upper])
    return 10 * (warp(value) - low) / (high - low) - 5


def bbob(recipe: Made) -> Problem:
    source = ioh.get_problem(int(recipe.family[1:]), recipe.instance, len(SPACE))
    # The optimum moves to the nearest whole numbers, so that every target can be reached.
    shift = np.zeros(len(SPACE))
    for index, variable in enumerate(SPACE.values()):
        if isinstance(variable, Integer):
            whole = np.r_[variable.lower : (variable.upper or 0) + 1]
            shift[index] = min(source.optimum.x[index] - place(variable, whole), key=abs)

    def objective(x: dict[str, float]) -> float:
        return float(source(shift + [place(SPACE[name], x[name]) for name in SPACE]))

    return Problem("", objective, SPACE, optimum=source.optimum.y, unit=1.0, targets=BBOB_TARGETS)


def mixint(function: int, recipe: Made) -> Problem:
    """COCO's, in which four variables in five are integers with 2 to 16 values."""
    import cocoex

    options = f"function_indices: {function} dimensions: {recipe.dimension}"
    source = cocoex.Suite("bbob-mixint", f"instances: {recipe.instance}", options).get_problem(0)
    optimum = float(source(coco_solution(source)))
    return scored(lambda x: float(source(x)), describe(source, None, None).bounds, optimum)
