"""Constrained designs from the engineering literature, beside SciPy's differential evolution."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import NonlinearConstraint, differential_evolution

from probeselect import solve
from probeselect.benchmarks.problem import APPLIED_TARGETS, Array
from probeselect.benchmarks.recording.tracker import Finished

BUDGETS = (50, 500)


@dataclass(frozen=True)
class Design:
    """Feasible where every one of `excess` is at most 0. `best` is the best known cost."""

    cost: Callable[[Array], float]
    excess: Callable[[Array], list[float]]
    bounds: list[tuple[float, float]]
    best: float


def _spring(x: Array) -> list[float]:
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4))
    return [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


def _truss(x: Array) -> list[float]:
    a, b = x
    area = math.sqrt(2) * a**2 + 2 * a * b
    return [(math.sqrt(2) * a + b) / area - 1, b / area - 1, 1 / (a + math.sqrt(2) * b) - 1]


def _vessel_cost(x: Array) -> float:
    shell, head, radius, length = x
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return float(material + shell**2 * (3.1661 * length + 19.84 * radius))


def _vessel(x: Array) -> list[float]:
    shell, head, radius, length = x
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return [0.0193 * radius - shell, 0.00954 * radius - head, 1296000 - volume]


def _beam(x: Array) -> list[float]:
    weld, length, height, width = x
    radius = math.hypot(length, weld + height) / 2
    inertia = 2 * math.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct = 6000 / (math.sqrt(2) * weld * length)
    twist = 6000 * (14 + length / 2) * radius / inertia
    shear = math.sqrt(direct**2 + direct * twist * length / radius + twist**2)
    buckling = 4.013 * 30e6 * height * width**3 / 6 / 196 * (1 - height / 28 * math.sqrt(0.625))
    stress, sag = 504000 / (width * height**2), 2.1952 / (height**3 * width)
    return [shear - 13600, stress - 30000, weld - width, sag - 0.25, 6000 - buckling]


DESIGNS = {
    "three-bar truss": Design(
        lambda x: 100 * (2 * math.sqrt(2) * x[0] + x[1]), _truss, [(1e-3, 1)] * 2, 263.8958434
    ),
    "spring": Design(
        lambda x: (x[2] + 2) * x[1] * x[0] ** 2,
        _spring,
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        0.01266523279,
    ),
    "pressure vessel": Design(
        _vessel_cost, _vessel, [(0, 99), (0, 99), (10, 200), (10, 200)], 5885.332774
    ),
    "welded beam": Design(
        lambda x: 1.10471 * x[0] ** 2 * x[1] + 0.04811 * x[2] * x[3] * (14 + x[1]),
        _beam,
        [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
        1.724852309,
    ),
    "cantilever": Design(
        lambda x: 0.0624 * x.sum(),
        lambda x: [float(x**-3 @ [61, 37, 19, 7, 1]) - 1],
        [(0.01, 100)] * 5,
        1.339956361,
    ),
}


def _differential_evolution(design: Design, budget: int, seed: int) -> float:
    """Like ours, it calls the cost at feasible points only, and its constraint calls are free."""
    values: list[float] = []

    def cost(x: Array) -> float:
        values.append(design.cost(x))
        if len(values) == budget:
            raise Finished
        return values[-1]

    constraint = NonlinearConstraint(design.excess, -np.inf, 0)
    options = {"tol": 1e-12, "maxiter": 10**6, "polish": False, "rng": np.random.default_rng(seed)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            while True:
                differential_evolution(cost, design.bounds, constraints=constraint, **options)
        except Finished:
            return min(values)


def measure(seeds: Sequence[int]) -> Iterator[dict[str, Any]]:
    """Our worst relative error at 500d, and mean scores, with SciPy given twice the budget."""
    for name, design in DESIGNS.items():
        row: dict[str, Any] = {"design": name, "d": len(design.bounds)}
        constraint = NonlinearConstraint(design.excess, -np.inf, 0)
        for multiple in BUDGETS:
            budget = multiple * len(design.bounds)
            ours = [
                solve(design.cost, budget, design.bounds, constraints=constraint, seed=seed).fun
                for seed in seeds
            ]
            theirs = [_differential_evolution(design, 2 * budget, seed) for seed in seeds]
            errors = np.array([ours, theirs]) / design.best - 1
            scores = (errors[..., None] <= APPLIED_TARGETS).mean(axis=(1, 2))
            row[f"score {multiple}d"], row[f"SciPy DE {2 * multiple}d"] = scores
        yield row | {f"worst error {multiple}d": errors[0].max()}
