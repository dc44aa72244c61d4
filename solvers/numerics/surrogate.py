"""A linear-quadratic regression model, fitted to the best of several transforms of the values."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.libraries import library
from probeselect.solvers.numerics.interpolation import eigen
from probeselect.solvers.protocol import Array

# A full quadratic has 231 terms in 20 variables. Beyond, the model has squares but no products.
LARGEST_FULL_QUADRATIC = 20
# With fewer points than terms, the Hessian is drawn towards the search distribution's own shape.
RIDGE, LEAST_RIDGE = 5e-3, 1e-9
# As in lq-CMA-ES, weights fall linearly from the best point to the worst.
BEST_WEIGHT = 20.0
# Transforms take the lowest value to lie this far above the optimum, in median heights.
OFFSET = 0.6
# The share of its leave-one-out error by which a point's check differs from its value. All of it
# would distrust models that still rank new points well.
CAUTION = 0.4


def term_count(dimension: int) -> int:
    return 1 + dimension + len(_pairs(dimension)[0])


@cache
def _pairs(dimension: int) -> tuple[NDArray[np.intp], ...]:
    if dimension > LARGEST_FULL_QUADRATIC:
        return np.diag_indices(dimension)
    return np.triu_indices(dimension)


@lru_cache
def _weights(count: int) -> Array:
    return np.linspace(1.0, 1 / BEST_WEIGHT, count)[:, None]


def _terms(points: Array) -> Array:
    """A constant, the squared length, the coordinates, and their products."""
    first, second = _pairs(points.shape[1])
    products = points[:, first] * points[:, second]
    squares = np.einsum("ij,ij->i", points, points)[:, None]
    return np.concatenate([np.ones_like(squares), squares, points, products], axis=1)


@dataclass(frozen=True)
class Quadratic:
    """A model in the coordinates `(point - centre) @ whiten`.

    `checks` are cautious predictions for the points that it was fitted to.
    """

    centre: Array
    whiten: Array
    coefficients: Array
    checks: Array

    def predict(self, points: Array) -> Array:
        return _terms((points - self.centre) @ self.whiten) @ self.coefficients

    def minimum(self) -> Array:
        """Its lowest point, or one well downhill along the axes where it has none nearby."""
        d = len(self.centre)
        half = self.coefficients[1] * np.eye(d)
        half[_pairs(d)] += self.coefficients[2 + d :]
        bends, axes = eigen(half + half.T)
        slopes = self.coefficients[2 : 2 + d] @ axes
        floor = np.abs(slopes).max() / (4 * math.sqrt(d))
        step = -axes @ (slopes / np.maximum(bends, floor))
        return self.centre + np.linalg.solve(self.whiten.T, step)


def fit_quadratic(points: Array, values: Array, centre: Array, whiten: Array) -> Quadratic | None:
    """Fit points sorted by value, unless their values are too alike."""
    count, dimension = points.shape
    heights = (values - values[0]) / (values[count // 2] - values[0])
    # A cone is the root of a quadratic, and a sum of squared curves often a power of one.
    lifted = heights + OFFSET
    forms = np.column_stack([heights, lifted**2, np.sqrt(lifted), np.log(lifted)])
    weights = _weights(count)
    terms = _terms((points - centre) @ whiten) * weights
    normal = terms.T @ terms
    size = len(normal)
    ridge = np.full(size, LEAST_RIDGE)
    ridge[2 + dimension :] = RIDGE if count < 1.1 * size else LEAST_RIDGE
    normal.flat[:: size + 1] += ridge * normal.diagonal()
    lapack = library("scipy.linalg.lapack")
    root, failed = lapack.dpotrf(normal, lower=True)
    if failed or not np.isfinite(forms).all():
        return None
    inverse, _ = lapack.dtrtri(root, lower=True)
    basis = terms @ inverse.T
    weighted = forms * weights
    loads = basis.T @ weighted
    leverage = np.einsum("ij,ij->i", basis, basis)[:, None]
    errors = (weighted - basis @ loads) / (1 - leverage)
    spread = (weights * (forms - forms[count // 4])) ** 2
    best = ((errors**2).sum(axis=0) / spread.sum(axis=0)).argmin()
    checks = forms[:, best] - CAUTION * errors[:, best] / weights[:, 0]
    return Quadratic(centre, whiten, loads[:, best] @ inverse, checks)


def agreement(first: Array, second: Array) -> float:
    """Kendall's rank correlation. SciPy's takes ten times as long on so few values."""
    signs = np.sign(first[:, None] - first) * np.sign(second[:, None] - second)
    return float(signs.sum() / max(len(first) * (len(first) - 1), 1))
