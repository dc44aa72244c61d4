"""A Gaussian process: a quadratic, plus as much roughness as the values call for."""

import math

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.protocol import Array

# Weights of the rough part: for a quadratic objective, a smooth one and a rugged one.
ROUGHNESS = (1e-6, 1e-3, 1.0)
# Keep the kernel matrix invertible, and forgive a rough objective its finest ripples.
JITTER, RIPPLE = 1e-9, 1e-4
# The best value is lifted this far above zero, in median heights, before a root or logarithm.
LIFT = 0.1
# Variables in which the points hardly differ are not magnified beyond this.
LEAST_UNIT = 1e-3


def distances(first: Array, second: Array) -> Array:
    return np.asarray(library("scipy.spatial.distance").cdist(first, second))


class GaussianProcess:
    """Fitted to points sorted by value, under the likeliest of three transforms of the values.

    `cost` is its negative log-likelihood, but for a constant.
    """

    def __init__(self, points: Array, values: Array, roughness: float) -> None:
        count, dimension = points.shape
        self._centre, self._roughness = points[0], roughness
        self._unit = np.maximum(points.std(axis=0), LEAST_UNIT) * math.sqrt(dimension)
        self._known = (points - self._centre) / self._unit
        kernel = self._kernel(self._known) + (JITTER + RIPPLE * roughness) * np.eye(count)
        self._inverse = np.linalg.inv(kernel)
        lifted = (values - values[0]) / (values[count // 2] - values[0]) + LIFT
        forms = np.column_stack([lifted, np.sqrt(lifted), np.log(lifted)])
        slopes = np.column_stack([np.ones(count), 0.5 / np.sqrt(lifted), 1 / lifted])
        forms -= forms.mean(axis=0)
        weights = self._inverse @ forms
        variances = (weights * forms).mean(axis=0)
        costs = (count * np.log(variances) + np.linalg.slogdet(kernel)[1]) / 2
        costs -= np.log(slopes).sum(axis=0)
        costs[~np.isfinite(costs)] = np.inf
        pick = costs.argmin()
        self.cost, self._weights, self._variance = costs[pick], weights[:, pick], variances[pick]

    def promise(self, points: Array) -> Array:
        """The predicted values less one standard error, on the transformed scale."""
        scaled = (points - self._centre) / self._unit
        kernel = self._kernel(scaled)
        prior = (1 + (scaled**2).sum(axis=1)) ** 2 + self._roughness
        doubt = np.maximum(prior - ((kernel @ self._inverse) * kernel).sum(axis=1), 0)
        return np.asarray(kernel @ self._weights - np.sqrt(self._variance * doubt))

    def _kernel(self, scaled: Array) -> Array:
        apart = math.sqrt(3) * distances(scaled, self._known)
        matern = (1 + apart) * np.exp(-apart)
        return np.asarray((1 + scaled @ self._known.T) ** 2 + self._roughness * matern)


def fit_process(points: Array, values: Array) -> GaussianProcess | None:
    """The likeliest process, or None if the values are flat or beyond floating point."""
    try:
        best = min((GaussianProcess(points, values, r) for r in ROUGHNESS), key=lambda p: p.cost)
    except np.linalg.LinAlgError:
        return None
    return best if best.cost < math.inf else None
