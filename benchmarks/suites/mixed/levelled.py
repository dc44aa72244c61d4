"""A problem in a box, with some of its variables cut down to integers or to categories."""

from typing import Any

import numpy as np

from probeselect import Categorical, Integer, Real
from probeselect.benchmarks.problem import Array, Problem
from probeselect.benchmarks.suites.mixed.stretched import scored

KINDS = ("real", "real", "integer", "integer", "category")
STEPS = (3, 60)  # of an integer, across the box
LEVELS = (2, 6)  # of a category


def levelled(boxed: Problem, best: Array, rng: np.random.Generator) -> Problem:
    """The best point stays among the levels, and a category's number says nothing of its value."""
    space: dict[str, Any] = {}
    levels: dict[str, Array] = {}
    kinds = rng.permutation([rng.choice(KINDS[2:]), *rng.choice(KINDS, best.size - 1)])
    for index, (kind, (low, high), at) in enumerate(zip(kinds, boxed.bounds, best, strict=True)):
        name = f"x{index}"
        if kind == "real":
            space[name] = Real(low, high)
        elif kind == "integer":
            step = (high - low) / np.exp(rng.uniform(*np.log(STEPS)))
            levels[name] = at + step * np.arange(-((at - low) // step), (high - at) // step + 1)
            space[name] = Integer(0, len(levels[name]) - 1)
        else:
            others = rng.uniform(low, high, rng.integers(*LEVELS, endpoint=True) - 1)
            levels[name] = rng.permutation(np.append(others, at))
            space[name] = Categorical(range(len(levels[name])))

    def objective(x: dict[str, Any]) -> float:
        point = [levels[name][x[name]] if name in levels else x[name] for name in space]
        return float(boxed.objective(np.array(point)))

    return scored(objective, space, boxed.optimum or 0.0)
