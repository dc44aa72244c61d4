"""BBOB functions, stretched over integers, log scales and plain reals."""

from collections.abc import Callable
from typing import Any

import ioh
import numpy as np

from probeselect import Integer, Real
from probeselect.benchmarks.problem import BBOB_TARGETS, Problem, Recipe
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.request import DEFAULT_INSTANCES, Request
from probeselect.benchmarks.suites.tracks import track_targets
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
FUNCTIONS = range(1, 25)
SAMPLE_POINTS = 64


def scored(objective: Callable[[Any], float], bounds: Any, optimum: float) -> Problem:
    unit = gap_of(objective, bounds, optimum)
    return Problem("", objective, bounds, optimum=optimum, unit=unit, targets=track_targets())


def gap_of(objective: Callable[[Any], float], bounds: Any, optimum: float) -> float:
    """The lower quartile over the space, of the points that are neither optimal nor failures."""
    space, rng = Space(bounds), np.random.default_rng(0)
    region = space.region(rng)
    points = space.to_points(space.to_rows(region.sample(rng, SAMPLE_POINTS, region.start)))
    gaps = np.array([objective(x) - optimum for x in points])
    gaps = gaps[(gaps > 0) & (gaps < np.inf)]
    return float(np.quantile(gaps, 0.25)) if gaps.size else np.nan


def place(variable: Any, value: Any) -> Any:
    """Where a value lies in BBOB's range, from -5 to 5."""
    warp: Any = np.log if variable.log else np.asarray
    low, high = warp([variable.lower, variable.upper])
    return 10 * (warp(value) - low) / (high - low) - 5


def stretched_recipes(request: Request) -> list[Recipe]:
    """They are in the `mixed` suite only when their numbers are asked for."""
    (dimension,) = request.filter_dims([len(SPACE)])
    return [
        Made("mixed", f"f{number}", dimension, instance, _bbob)
        for number in request.choose("function", list(map(str, FUNCTIONS)))
        for instance in request.instances or DEFAULT_INSTANCES
    ]


def _bbob(recipe: Recipe) -> Problem:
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


def mixint(function: int, recipe: Recipe) -> Problem:
    """COCO's, in which four variables in five are integers with 2 to 16 values."""
    import cocoex

    options = f"function_indices: {function} dimensions: {recipe.dimension}"
    source = cocoex.Suite("bbob-mixint", f"instances: {recipe.instance}", options).get_problem(0)
    optimum = float(source(coco_solution(source)))
    return scored(lambda x: float(source(x)), describe(source, None, None).bounds, optimum)
