"""Designs from the engineering literature, with cheap constraints."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import NonlinearConstraint

from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.request import DEFAULT_INSTANCES, Request


@dataclass(frozen=True)
class _ConstrainedDesign:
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
    "three_bar_truss": _ConstrainedDesign(
        lambda x: 100 * (2 * math.sqrt(2) * x[0] + x[1]), _truss, [(1e-3, 1)] * 2, 263.8958434
    ),
    "spring": _ConstrainedDesign(
        lambda x: (x[2] + 2) * x[1] * x[0] ** 2,
        _spring,
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        0.01266523279,
    ),
    "pressure_vessel": _ConstrainedDesign(
        _vessel_cost, _vessel, [(0, 99), (0, 99), (10, 200), (10, 200)], 5885.332774
    ),
    "welded_beam": _ConstrainedDesign(
        lambda x: 1.10471 * x[0] ** 2 * x[1] + 0.04811 * x[2] * x[3] * (14 + x[1]),
        _beam,
        [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
        1.724852309,
    ),
    "cantilever": _ConstrainedDesign(
        lambda x: 0.0624 * x.sum(),
        lambda x: [float(x**-3 @ [61, 37, 19, 7, 1]) - 1],
        [(0.01, 100)] * 5,
        1.339956361,
    ),
}


def _posed(recipe: Made) -> Problem:
    design = DESIGNS[recipe.family]
    limits = NonlinearConstraint(design.excess, -np.inf, 0)
    return Problem(
        "", design.cost, design.bounds, optimum=design.best, constraints=limits, tolerance=0.0
    )


def constrained_recipes(request: Request) -> list[Recipe]:
    sizes = {name: len(DESIGNS[name].bounds) for name in request.choose("design", DESIGNS)}
    dims = request.filter_dims(sizes.values())
    return [
        Made("constrained", name, size, instance, _posed)
        for name, size in sizes.items()
        for instance in request.instances or DEFAULT_INSTANCES
        if size in dims
    ]
