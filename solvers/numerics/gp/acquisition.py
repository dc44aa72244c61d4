"""What a Gaussian process expects to gain at each point of a mixed space."""

import math

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.numerics.gp.features import Encoding
from probeselect.solvers.numerics.gp.gaussian_process import Inputs, Prediction
from probeselect.solvers.numerics.gp.warping import Fitter
from probeselect.solvers.protocol import Array, Region

# A point's chance of failing is that of its neighbours, weighed by this power of their nearness.
NEARNESS = 4
# Beyond this many standard errors, the expected gain is taken from its asymptote.
TAIL = 6.0
# Points nearer than this share of the spread teach the model nothing.
LEAST_DISTANCE = 1e-4


class Outlook:
    """Fitted to snapped points in the order of their values, with any failures last."""

    def __init__(self, region: Region, points: Array, values: Array, fitter: Fitter) -> None:
        self._region, self._failed = region, values == np.inf
        values = values[~self._failed]
        self._failures = len(points) - len(values)
        self.encoding = Encoding(region, points[: len(values)])
        self._features = self.encoding(points)
        inputs = Inputs(self._features[: len(values)], self.encoding.belongs)
        self._process = fitter.fit(inputs, values)
        fitted = self._process.fitted
        self.leader, self._best = int(fitted.argmin()), float(fitted.min())
        if self._failures:
            self._expect_nothing(self._features[self._failed])

    def predict(self, points: Array) -> Prediction:
        return self._process.predict(self.encoding(points))

    def expand(self, point: Array) -> tuple[Array, Array]:
        """The mean's gradient and Hessian, in spreads of the `encoding.numeric` variables."""
        gradient, hessian = self._process.expand(self.encoding(point[None])[0])
        count, shrink = len(self.encoding.numeric), self.encoding.shrink
        return gradient[:count] * shrink, hessian[:count, :count] * shrink**2

    def await_values(self, points: Array) -> None:
        self._expect_nothing(self.encoding(points))

    def _expect_nothing(self, features: Array) -> None:
        """Believe these to be as predicted, but no better than the best: they stop luring."""
        means = self._process.predict(features).means
        self._process.believe(features, np.maximum(means, self._best))

    def promise(self, points: Array, boldness: float) -> Array:
        """The logarithm of the expected gain, or -inf too near a point that is known or out.

        The standard errors are multiplied by `boldness`.
        """
        features = self.encoding(points)
        means, errors, nearest = self._process.predict(features)
        errors *= boldness
        promise = np.log(errors) + _log_gain((self._best - means) / errors)
        if self._failures:
            apart = library("scipy.spatial.distance").cdist(features, self._features)
            weights = (apart + LEAST_DISTANCE**2) ** -NEARNESS
            promise += NEARNESS * np.log(weights @ ~self._failed / weights.sum(axis=1))
        return np.where((nearest > LEAST_DISTANCE**2) & ~np.isnan(promise), promise, -np.inf)


def _log_gain(leads: Array) -> Array:
    """Of a standard normal variable over `-leads`."""
    density = -(leads**2) / 2 - math.log(2 * math.pi) / 2
    exact = np.log(np.exp(density) + leads * library("scipy.special").ndtr(leads))
    return np.where(leads > -TAIL, exact, density - np.log(leads**2 + 3))
