"""Objectives that are nearly free in any dimension, which BBOB's rotated ones are not.

Each takes one point or an array of them. Its lowest value is 0, off the centre of the box.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from probeselect import Outputs
from probeselect.benchmarks.problem import Array

HALF_WIDTH = 5.0


def box(dimension: int) -> Array:
    return np.tile([-HALF_WIDTH, HALF_WIDTH], (dimension, 1))


@cache
def _optimum(dimension: int) -> Array:
    return np.random.default_rng(0).uniform(-3, 3, dimension)


def ridge(x: Array) -> Any:
    """A quadratic in which every variable interacts with every other."""
    z = (x - _optimum(x.shape[-1])).cumsum(axis=-1)
    return (z * z).sum(axis=-1)


def rosenbrock(x: Array) -> Any:
    z = x - _optimum(x.shape[-1])
    head = z[..., :-1]
    return (100 * (head * (head + 2) - z[..., 1:]) ** 2 + head * head).sum(axis=-1)


def rastrigin(x: Array) -> Any:
    z = x - _optimum(x.shape[-1])
    return (z * z + 20 * np.sin(np.pi * z) ** 2).sum(axis=-1)


OBJECTIVES = (ridge, rosenbrock, rastrigin)


def _waves(dimension: int, count: int) -> Callable[[Array], Array]:
    """So many gently curved outputs, all of which are 0 at the optimum."""
    mixing = np.random.default_rng(0).normal(size=(count, dimension)) / dimension**0.5

    def waves(x: Array) -> Array:
        z: Array = mixing @ (x - _optimum(dimension))
        return z + np.sin(z) / 2

    return waves


def wavy_fit(dimension: int, count: int) -> Callable[[Array], Outputs]:
    waves = _waves(dimension, count)
    return lambda x: Outputs(residuals=waves(x) + 0.1)


def wavy_design(dimension: int, count: int) -> Callable[[Array], Outputs]:
    waves = _waves(dimension, count)
    return lambda x: Outputs(x.sum(), constraints=waves(x) - 1)
