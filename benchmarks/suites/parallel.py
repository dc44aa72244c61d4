"""Problems on simulated workers: with stragglers among the evaluations, or in even rounds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.disguise import Disguised
from probeselect.benchmarks.suites.generated import HELD_OUT, generated_recipes
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.request import Request
from probeselect.benchmarks.suites.standard import BBOB_FUNCTIONS, bbob_recipes

STRAGGLERS = (1,) * 9 + (15,)
BBOB = tuple(f"f{number}" for number in range(1, BBOB_FUNCTIONS + 1))
ONE_TARGET = np.array([1e-2])  # so that a run in rounds ends there


def _on_workers(suite: str, plain: Recipe, workers: int, **changes: Any) -> Recipe:
    make = partial(_changed, plain, changes | {"workers": workers})
    return Made(f"{suite}-{workers}", plain.family, plain.dimension, plain.instance, make)


def _changed(plain: Recipe, changes: dict[str, Any], recipe: Made) -> Problem:
    return replace(plain.build(), **changes)


def _stragglers(workers: int, request: Request) -> list[Recipe]:
    """Disguised BBOB, and the generated families that no selector has trained on."""
    numbers = [f"f{name}" if name.isdigit() else name for name in request.functions]
    recipes: list[Recipe] = []
    for family in replace(request, functions=tuple(numbers)).choose("family", BBOB + HELD_OUT):
        one = replace(request, functions=(family,))
        if family in BBOB:
            recipes += [Disguised(recipe, widen=True) for recipe in bbob_recipes(one)]
        else:
            recipes += generated_recipes(one)
    return [_on_workers("stragglers", r, workers, durations=STRAGGLERS) for r in recipes]


def _rounds(workers: int, request: Request) -> list[Recipe]:
    return [_on_workers("rounds", r, workers, targets=ONE_TARGET) for r in bbob_recipes(request)]


stragglers_4_recipes = partial(_stragglers, 4)
stragglers_8_recipes = partial(_stragglers, 8)
stragglers_32_recipes = partial(_stragglers, 32)
rounds_1_recipes = partial(_rounds, 1)
rounds_8_recipes = partial(_rounds, 8)
