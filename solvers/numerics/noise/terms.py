"""The terms of a polynomial about the centre of a region, in groups that share a prior variance."""

import math
from collections import Counter
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array

# The degree of each group: all quadratic, cubic and quartic terms; the squared length times each
# coordinate and times itself; and the cubes and fourth powers of the user's own variables.
DEGREES = np.array([2, 3, 4, 3, 4, 3, 4])
# The terms of a degree are left out if there are more, for the sake of time.
MOST_OF_DEGREE = {2: math.inf, 3: 84, 4: 35}


@cache
def _monomials(dimension: int, degree: int) -> tuple[NDArray[np.intp], Array]:
    """Each one's variables, and a weight that makes their prior the same in every direction."""
    rows = list(combinations_with_replacement(range(dimension), degree))
    rows = rows if len(rows) <= MOST_OF_DEGREE[degree] else []
    ties = [math.prod(map(math.factorial, Counter(row).values())) for row in rows]
    variables = np.array(rows, dtype=np.intp).reshape(-1, degree).T
    return variables, np.sqrt(math.factorial(degree) / np.array(ties))[:, None]


@cache
def groups(dimension: int) -> NDArray[np.intp]:
    """The group of each term that follows the constant, the slopes and the squared length."""
    counts = [len(_monomials(dimension, degree)[1]) for degree in MOST_OF_DEGREE]
    return np.repeat(np.arange(len(DEGREES)), [*counts, dimension, 1, dimension, dimension])


def terms(steps: Array, directions: Array) -> Array:
    """A column for each step. The rows of `directions` are the user's variables."""
    z, own = np.ascontiguousarray(steps.T), directions @ steps.T
    squares = np.einsum("ij,ij->j", z, z)[None]
    rows = [np.ones_like(squares), z, squares]
    for degree in MOST_OF_DEGREE:
        variables, weights = _monomials(len(z), degree)
        if len(weights):
            rows.append(weights * z[variables].prod(axis=0))
    cubes = own * own * own
    return np.concatenate([*rows, squares * z, squares * squares, cubes, cubes * own])


def derivatives(coefficients: Array, dimension: int) -> tuple[Array, Array]:
    """The gradient and the Hessian at the centre."""
    (first, second), weights = _monomials(dimension, 2)
    half = coefficients[1 + dimension] * np.eye(dimension)
    half[first, second] += weights[:, 0] * coefficients[2 + dimension :][: len(weights)]
    return coefficients[1 : 1 + dimension], half + half.T
