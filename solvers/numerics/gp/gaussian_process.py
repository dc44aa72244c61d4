"""A Gaussian process: a quadratic, plus as much roughness and noise as the values call for."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.libraries import library
from probeselect.solvers.protocol import Array

# Priors on the logarithms of the settings, as mean, deviation, least and most. The weights of
# the variables are relative to the points' spread; the other parts are relative to the plane.
WEIGHT = (0.0, 1.0, -4.0, 3.0)
PRODUCTS = (0.0, 2.0, -16.0, 6.0)  # without them, it is a sum of the variables' own effects
SQUARES = (0.0, 3.0, -12.0, 12.0)  # few points can fit a bowl whose axes are the variables
FINENESS = (0.0, 1.0, -2.0, 3.0)  # how much shorter the rough part's lengths are
ROUGHNESS = (0.0, 4.0, -16.0, 8.0)
NOISE = (-9.0, 3.0, -16.0, 4.0)  # as a share of the roughness
PARTS = 5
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


class Prediction(NamedTuple):
    """Means, their standard errors, and squared distances from the nearest known point."""

    means: Array
    errors: Array
    nearest: Array


class Settings:
    """They are carried from fit to fit, so that a step or two keeps them near the likeliest."""

    def __init__(self, dimension: int) -> None:
        priors = np.array([*[WEIGHT] * dimension, PRODUCTS, SQUARES, FINENESS, ROUGHNESS, NOISE])
        self._mean, self._deviation, self._least, self._most = priors.T
        self.logs = self._mean.copy()
        self._moves, self._signs = np.full(len(priors), FIRST_MOVE), np.zeros(len(priors))
        self._moves[[-5, -4, -2, -1]] = LONGEST_MOVE

    @property
    def cost(self) -> float:
        offsets = (self.logs - self._mean) / self._deviation
        return float(offsets @ offsets) / 2

    def expect_noise(self) -> None:
        if self._mean[-1] != KNOWN_NOISE:
            self._mean[-1] = self.logs[-1] = KNOWN_NOISE

    def step(self, slopes: Array) -> None:
        slopes = slopes + (self.logs - self._mean) / self._deviation**2
        signs = (slopes > 0) - 1.0 * (slopes < 0)
        factors = np.array([1.0, FASTER, SLOWER])[(signs * self._signs).astype(int)]
        self._moves = np.minimum(np.maximum(self._moves * factors, LEAST_MOVE), LONGEST_MOVE)
        self.logs = np.minimum(np.maximum(self.logs - signs * self._moves, self._least), self._most)
        self._signs = signs


class GaussianProcess:
    """`cost` is the negative log-likelihood of the values, but for a constant.

    Its variance is the likeliest one, so the values' units do not matter.
    """

    def __init__(self, inputs: Inputs, values: Array, logs: Array) -> None:
        self._belongs, self._logs = inputs.belongs, logs
        self._stretch = np.exp(logs[self._belongs])
        parts = np.exp(logs[-PARTS:]).tolist()
        self._products, self._squares, fineness, self._roughness, noise = parts
        self._fineness, self._noise = 5 * fineness**2, self._roughness * noise
        self._level = float(values.sum()) / len(values)
        self._condition(inputs.features * self._stretch, values - self._level)
        self._variance = float(self._heights @ self._weights) / len(values)
        if not 0 < self._variance < math.inf:
            raise np.linalg.LinAlgError("the values are flat")
        volume = float(np.log(self._root.diagonal()).sum())
        self.cost = len(values) * math.log(self._variance) / 2 - volume

    @property
    def fitted(self) -> Array:
        """The values, less what it takes for noise."""
        return np.asarray(self._level + self._heights - self._noise * self._weights)

    def slopes(self) -> Array:
        """Of `cost`, along the logarithms of the settings."""
        known, squared, (inner, apart, decay) = self._known, self._squared, self._parts
        pull = self._root.T @ self._root - self._weights[:, None] * (self._weights / self._variance)
        faded, tilted = pull * decay, self._products * pull * inner
        near = faded * (1 + apart)
        rough = self._roughness * (near.sum() + np.vdot(faded * apart, apart) / 3) / 2
        fine = (known * (near @ known)).sum(axis=0) - near.sum(axis=1) @ squared
        fine *= self._roughness * self._fineness / 3
        bowl = self._squares * (squared * (pull @ squared)).sum(axis=0)
        columns = fine + 2 * bowl + 2 * (known * ((pull + tilted) @ known)).sum(axis=0)
        noise = self._noise * pull.trace() / 2
        slopes = np.bincount(self._belongs, columns, len(self._logs)).astype(float)
        products = np.vdot(tilted, inner) / 2
        slopes[-PARTS:] = products, bowl.sum() / 2, fine.sum(), rough + noise, noise
        return slopes

    def predict(self, features: Array) -> Prediction:
        scaled = features * self._stretch
        squared = scaled * scaled
        lengths = squared.sum(axis=1)
        kernel, (_, apart, _) = self._kernel(scaled, squared, lengths)
        prior = 1 + self._roughness + lengths * (2 + self._products * lengths)
        prior += self._squares * (squared * squared).sum(axis=1)
        explained = kernel @ self._root.T
        doubt = np.maximum(prior - np.einsum("ij,ij->i", explained, explained), JITTER * prior)
        means, errors = self._level + kernel @ self._weights, np.sqrt(self._variance * doubt)
        return Prediction(means, errors, apart.min(axis=1) ** 2 / self._fineness)

    def expand(self, features: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian of the mean, at one row of features."""
        known, weights, scaled = self._known, self._weights, features * self._stretch
        offsets = scaled - known
        apart = np.sqrt(self._fineness * (offsets * offsets).sum(axis=1))
        faded = weights * np.exp(-apart) * (self._roughness * self._fineness / 3)
        near, bowl = faded * (1 + apart), 2 * self._squares * (weights @ self._squared)
        hessian = (known.T * (2 * self._products * weights)) @ known
        gradient = 2 * weights @ known + hessian @ scaled + bowl * scaled - near @ offsets
        hessian += (offsets.T * (self._fineness * faded)) @ offsets
        hessian.flat[:: len(scaled) + 1] += bowl - near.sum()
        return gradient * self._stretch, hessian * self._stretch * self._stretch[:, None]

    def believe(self, features: Array, values: Array) -> None:
        """Take further values as given, without fitting anything to them."""
        known = np.vstack([self._known, features * self._stretch])
        self._condition(known, np.append(self._heights, values - self._level))

    def _condition(self, known: Array, heights: Array) -> None:
        self._known, self._heights, self._squared = known, heights, known * known
        self._lengths = self._squared.sum(axis=1)
        kernel, self._parts = self._kernel(known, self._squared, self._lengths)
        kernel.flat[:: len(known) + 1] += self._noise + JITTER * kernel.diagonal()
        lapack = library("scipy.linalg.lapack")
        factor, failed = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the kernel is not positive definite")
        self._root: Array = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        self._weights: Array = self._root.T @ (self._root @ heights)

    def _kernel(
        self, scaled: Array, squared: Array, lengths: Array
    ) -> tuple[Array, tuple[Array, Array, Array]]:
        """With the known points, and its parts. It works in place, as most time goes here."""
        inner = scaled @ self._known.T
        apart = inner * (-2 * self._fineness)
        apart += self._fineness * self._lengths
        apart += self._fineness * lengths[:, None]
        np.sqrt(np.abs(apart, out=apart), out=apart)
        decay = np.exp(-apart)
        # Matérn 5/2.
        kernel = apart * (self._roughness / 3)
        kernel += self._roughness
        kernel *= apart
        kernel += self._roughness
        kernel *= decay
        kernel += (self._squares * squared) @ self._squared.T
        trend = self._products * inner
        trend += 2
        trend *= inner
        trend += 1
        kernel += trend
        return kernel, (inner, apart, decay)
