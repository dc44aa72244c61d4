"""A Gaussian process: a quadratic, plus as much roughness and noise as the values call for."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.libraries import library
from probeselect.solvers.protocol import Array

# Priors on the logarithms of the settings, as mean, deviation, least and most. The weights of
# the variables are relative to the points' spread; the other parts are relative to the quadratic.
WEIGHT = (0.0, 1.0, -4.0, 3.0)
ROUGHNESS = (0.0, 4.0, -16.0, 8.0)
SQUARES = (0.0, 3.0, -6.0, 12.0)  # few points can fit a bowl whose axes are the variables
FINENESS = (0.0, 1.0, -2.0, 3.0)  # how much shorter the rough part's lengths are
NOISE = (-9.0, 3.0, -16.0, 4.0)  # as a share of the roughness
# Fine roughness and noise look alike, so noise that repeats have shown moves its mean up to this.
KNOWN_NOISE = 0.0
# Keeps the kernel matrix invertible, as a share of its diagonal.
JITTER = 1e-11
# Rprop: a setting's step grows while its slope keeps its sign, and shrinks when that turns.
FIRST_MOVE, LEAST_MOVE, LONGEST_MOVE, FASTER, SLOWER = 0.3, 0.05, 1.5, 1.3, 0.5


class Inputs(NamedTuple):
    """A row of features for each point, and the variable that each column `belongs` to."""

    features: Array
    belongs: NDArray[np.intp]


class Settings:
    """They are carried from fit to fit, so that a step or two keeps them near the likeliest."""

    def __init__(self, dimension: int) -> None:
        priors = np.array([*[WEIGHT] * dimension, SQUARES, FINENESS, ROUGHNESS, NOISE])
        self._mean, self._deviation, self._least, self._most = priors.T
        self.logs = self._mean.copy()
        self._moves, self._signs = np.full(len(priors), FIRST_MOVE), np.zeros(len(priors))
        self._moves[[-4, -2, -1]] = LONGEST_MOVE

    @property
    def cost(self) -> float:
        return float((((self.logs - self._mean) / self._deviation) ** 2).sum() / 2)

    def expect_noise(self) -> None:
        if self._mean[-1] != KNOWN_NOISE:
            self._mean[-1] = self.logs[-1] = KNOWN_NOISE

    def step(self, slopes: Array) -> None:
        signs = np.sign(np.nan_to_num(slopes + (self.logs - self._mean) / self._deviation**2))
        agreement = signs * self._signs
        self._moves *= np.where(agreement > 0, FASTER, np.where(agreement < 0, SLOWER, 1.0))
        self._moves = self._moves.clip(LEAST_MOVE, LONGEST_MOVE)
        self.logs = (self.logs - signs * self._moves).clip(self._least, self._most)
        self._signs = signs


class GaussianProcess:
    """`cost` is the negative log-likelihood of the values, but for a constant.

    Its variance is the likeliest one, so the values' units do not matter.
    """

    def __init__(self, inputs: Inputs, values: Array, logs: Array) -> None:
        self._belongs, self._logs = inputs.belongs, logs
        self._stretch = np.exp(logs[self._belongs])
        self._squares, fineness, self._roughness, noise = map(math.exp, logs[-4:])
        self._fineness, self._noise = fineness**2, self._roughness * noise
        self._level = float(values.mean())
        self._condition(inputs.features * self._stretch, values - self._level)
        self._variance = float(self._heights @ self._weights) / len(values)
        if not 0 < self._variance < math.inf:
            raise np.linalg.LinAlgError("the values are flat")
        volume = float(np.log(self._root.diagonal()).sum())
        self.cost = len(values) * math.log(self._variance) / 2 - volume

    @property
    def fitted(self) -> Array:
        """The values, less what it takes for noise."""
        return self._level + self._heights - self._noise * self._weights

    def slopes(self) -> Array:
        """Of `cost`, along the logarithms of the settings."""
        known, (linear, _, apart, decay) = self._known, self._parts
        pull = self._root.T @ self._root - np.outer(self._weights, self._weights / self._variance)
        near = pull * (1 + apart) * decay * (self._roughness * self._fineness * 5 / 3)
        fine = (known * (near @ known)).sum(axis=0) - near.sum(axis=1) @ known**2
        bowl = self._squares * (known**2 * (pull @ known**2)).sum(axis=0)
        columns = fine + 2 * bowl + 2 * (known * ((pull * linear) @ known)).sum(axis=0)
        noise = self._noise * pull.trace() / 2
        rough = self._roughness * np.vdot(pull, _matern(apart, decay)) / 2
        weights = np.bincount(self._belongs, columns, len(self._logs) - 4)
        return np.append(weights, [bowl.sum() / 2, fine.sum(), rough + noise, noise])

    def predict(self, features: Array) -> tuple[Array, Array]:
        """The means and their standard errors."""
        scaled = features * self._stretch
        kernel = self._kernel(*self._compare(scaled))
        squares = scaled**2
        prior = (1 + squares.sum(axis=1)) ** 2 + self._squares * (squares**2).sum(axis=1)
        prior += self._roughness
        explained = kernel @ self._root.T
        doubt = np.maximum(prior - np.einsum("ij,ij->i", explained, explained), JITTER * prior)
        return self._level + kernel @ self._weights, np.sqrt(self._variance * doubt)

    def believe(self, features: Array, values: Array) -> None:
        """Take further values as given, without fitting anything to them."""
        known = np.vstack([self._known, features * self._stretch])
        self._condition(known, np.append(self._heights, values - self._level))

    def _condition(self, known: Array, heights: Array) -> None:
        self._known, self._heights = known, heights
        self._parts = self._compare(known)
        kernel = self._kernel(*self._parts)
        kernel.flat[:: len(known) + 1] += self._noise + JITTER * kernel.diagonal()
        lapack = library("scipy.linalg.lapack")
        factor, failed = lapack.dpotrf(kernel, lower=True)
        if failed:
            raise np.linalg.LinAlgError("the kernel is not positive definite")
        self._root: Array = lapack.dtrtri(factor, lower=True)[0]
        self._weights: Array = self._root.T @ (self._root @ heights)

    def _compare(self, scaled: Array) -> tuple[Array, Array, Array, Array]:
        products = scaled @ self._known.T
        apart = np.sqrt(5 * self._fineness * squared_distances(scaled, self._known, products))
        return 1 + products, scaled**2 @ (self._known**2).T, apart, np.exp(-apart)

    def _kernel(self, linear: Array, bowl: Array, apart: Array, decay: Array) -> Array:
        return linear * linear + self._squares * bowl + self._roughness * _matern(apart, decay)


def squared_distances(first: Array, second: Array, products: Array) -> Array:
    """Between the rows of two tables, given their inner `products`."""
    squares: Array = -2 * products
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)


def _matern(apart: Array, decay: Array) -> Array:
    return (1 + apart * (1 + apart / 3)) * decay
