"""The Gaussian of a CMA-ES, with a margin that keeps each integer able to change."""

import math
from statistics import NormalDist

import numpy as np

from probeselect.solvers.protocol import Array

# No axis of the covariance is shorter than this share of the longest, or rounding would rule it.
THINNEST = 1e-7


class MarginGaussian:
    """Its rates are the defaults of Hansen's CMA-ES, without negative weights.

    An integer's deviation is widened until it leaves its value with the chance `margin`.
    """

    def __init__(self, mean: Array, deviations: Array, margin: float) -> None:
        self.mean, self.step = mean, 1.0
        self._covariance = np.diag(deviations**2)
        self._axes, self._lengths = np.eye(len(mean)), deviations
        self._path, self._step_path = np.zeros((2, len(mean)))
        self._least = 0.5 / NormalDist().inv_cdf(1 - margin / 2)
        self._widening = np.ones(len(mean))

    @property
    def deviations(self) -> Array:
        return np.asarray(self.step * np.sqrt(self._covariance.diagonal()))

    def sample(self, rng: np.random.Generator, count: int, grain: Array) -> Array:
        self._widening = np.maximum(1, self._least * grain / self.deviations)
        moves = (rng.standard_normal((count, len(grain))) * self._lengths) @ self._axes.T
        return np.asarray(self.mean + self.step * self._widening * moves)

    def update(self, drawn: Array, rounded: Array, weights: Array) -> None:
        """From the better points, as drawn and as evaluated. They need not be its own."""
        n, mass = len(self.mean), 1 / float(weights @ weights)
        moves = (drawn - self.mean) / (self.step * self._widening)
        whitened = moves @ self._axes / self._lengths
        # A foreign point counts as a long step of its own at most.
        longest = math.sqrt(n) + 2 * n / (n + 2)
        shares = longest / np.maximum(np.sqrt((whitened**2).sum(axis=1)), longest)[:, None]
        moves *= shares
        # A settled integer's mean stays at its whole number, so it changes no more than it must.
        settled = self._widening > 1
        self.mean = np.where(settled, weights @ rounded, self.mean + self.step * weights @ moves)

        rate = (mass + 2) / (n + mass + 5)
        push = self._axes @ (weights @ (whitened * shares))
        self._step_path += math.sqrt(rate * (2 - rate) * mass) * push - rate * self._step_path
        excess = math.sqrt(self._step_path @ self._step_path / n) / (1 - 1 / (4 * n + 1)) - 1
        damping = 1 + rate + 2 * max(0, math.sqrt((mass - 1) / (n + 1)) - 1)
        self.step *= math.exp(min(1, rate / damping * excess))

        rate = (4 + mass / n) / (n + 4 + 2 * mass / n)
        self._path += math.sqrt(rate * (2 - rate) * mass) * weights @ moves - rate * self._path
        one = 2 / ((n + 1.3) ** 2 + mass)
        many = min(1 - one, 2 * (mass - 1.75 + 1 / mass) / ((n + 2) ** 2 + mass))
        self._covariance *= 1 - one - many
        self._covariance += one * self._path[:, None] * self._path
        self._covariance += many * (moves.T * weights) @ moves
        squares, self._axes = np.linalg.eigh(self._covariance)
        self._lengths = np.sqrt(np.maximum(squares, THINNEST**2 * squares[-1]))
