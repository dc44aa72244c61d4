"""BBOB functions, stretched over integers, log scales and plain reals."""

from dataclasses import replace
from typing import Any

import ioh
import numpy as np

from probeselect import Integer, Real
from probeselect.benchmarks.problem import BBOB_TARGETS, Problem, Recipe
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.request import Request
from probeselect.benchmarks.suites.standard import bbob_recipes

SPACE: dict[str, Any] = {
    "rate": Real(1e-6, 1, log=True),
    "depth": Integer(1, 12),
    "mix": Real(0, 1),
    "leaves": Integer(2, 256, log=True),
    "layers": Integer(1, 4),
}


def _place(variable: Any, value: Any) -> Any:
    """Where a value lies in BBOB's range, from -5 to 5."""
    warp: Any = np.log if variable.log else np.asarray
    low, high = warp([variable.lower, variable.upper])
    return 10 * (warp(value) - low) / (high - low) - 5


def _mixed(recipe: Made) -> Problem:
    source = ioh.get_problem(int(recipe.family[1:]), recipe.instance, len(SPACE))
    # The optimum moves to the nearest whole numbers, so that every target can be reached.
    shift = np.zeros(len(SPACE))
    for index, variable in enumerate(SPACE.values()):
        if isinstance(variable, Integer):
            whole = np.r_[variable.lower : (variable.upper or 0) + 1]
            shift[index] = min(source.optimum.x[index] - _place(variable, whole), key=abs)

    def objective(x: dict[str, float]) -> float:
        return float(source(shift + [_place(SPACE[name], x[name]) for name in SPACE]))

    return Problem("", objective, SPACE, optimum=source.optimum.y, unit=1.0, targets=BBOB_TARGETS)


def mixed_recipes(request: Request) -> list[Recipe]:
    plain = bbob_recipes(replace(request, dims=tuple(request.filter_dims([len(SPACE)]))))
    return [Made("mixed", r.family, r.dimension, r.instance, _mixed) for r in plain]
