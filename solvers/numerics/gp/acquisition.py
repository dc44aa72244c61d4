"""What a Gaussian process expects to gain at each point of a mixed space."""

import math

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.numerics.gp.features import Encoding
from probeselect.solvers.numerics.gp.gaussian_process import (
    GaussianProcess,
    Inputs,
    Settings,
    squared_distances,
)
from probeselect.solvers.protocol import Array, Region

# Values are fitted as they are, by their roots or by their logarithms, whichever is likeliest.
POWERS = (1.0, 0.5, 0.0)
# The best value is first lifted this far above zero, in median heights.
LIFT = 0.1
# A value this many median heights up is a penalty or a blow-up, and its size says nothing.
HIGHEST = 1e6
# A point's chance of failing is that of its neighbours, weighed by this power of their nearness.
NEARNESS = 4
# Beyond this many standard errors, the expected gain is taken from its asymptote.
TAIL = 6.0
# Points nearer than this share of the spread teach the model nothing.
LEAST_DISTANCE = 1e-4
# The settings take more steps while points are few: fits are then cheap, and change most.
MOST_STEPS, FITTED_POINTS = 3, 120


def fresh_settings(dimension: int) -> list[Settings]:
    return [Settings(dimension) for _ in POWERS]


class Outlook:
    """Fitted to snapped points in the order of their values, with any failures last.

    Each fit moves the `settings` on towards the likeliest ones.
    """

    def __init__(
        self, region: Region, points: Array, values: Array, settings: list[Settings]
    ) -> None:
        self._region, self._failed = region, values == np.inf
        values = values[~self._failed]
        self.encoding = Encoding(region, points[: len(values)])
        self._features = self.features(points)
        self._pending = self._features[:0]
        inputs = Inputs(self._features[: len(values)], self.encoding.belongs)
        heights = values - values[0]
        if not heights[-1] > 0:
            raise np.linalg.LinAlgError("the values are flat")
        lifted = np.fmin(heights / np.median(heights[heights > 0]), HIGHEST) + LIFT
        fits = []
        for power, own in zip(POWERS, settings, strict=True):
            warped = lifted**power / power if power else np.log(lifted)
            for _ in range(max(1, min(MOST_STEPS, FITTED_POINTS // len(values)))):
                process = GaussianProcess(inputs, warped, own.logs)
                cost = process.cost + own.cost + (1 - power) * np.log(lifted).sum()
                fits.append((cost, process))
                own.step(process.slopes())
        self._process = min(fits, key=lambda fit: fit[0])[1]
        fitted = self._process.fitted
        self.leader, self._best = int(fitted.argmin()), float(fitted.min())
        if self._failed.any():
            self._expect_nothing(self._features[self._failed])

    def features(self, points: Array) -> Array:
        return self.encoding(points, self._region.active(points))

    def await_values(self, points: Array) -> None:
        features = self.features(points)
        self._expect_nothing(features)
        self._pending = np.vstack([self._pending, features])

    def _expect_nothing(self, features: Array) -> None:
        """Believe these to be as predicted, but no better than the best: they stop luring."""
        self._process.believe(features, np.maximum(self._process.predict(features)[0], self._best))

    def promise(self, points: Array, boldness: float) -> Array:
        """The logarithm of the expected gain, or -inf too near a point that is known or out.

        The standard errors are multiplied by `boldness`.
        """
        features = self.features(points)
        means, errors = self._process.predict(features)
        errors = boldness * errors
        promise = np.log(errors) + _log_gain((self._best - means) / errors)
        taken = np.vstack([self._features, self._pending])
        apart = squared_distances(features, taken, features @ taken.T) + LEAST_DISTANCE**4
        nearest = apart.min(axis=1)
        if self._failed.any():
            weights = (nearest[:, None] / apart[:, : len(self._failed)]) ** (NEARNESS // 2)
            promise += NEARNESS * np.log(weights @ ~self._failed / weights.sum(axis=1))
        return np.where((nearest > LEAST_DISTANCE**2) & ~np.isnan(promise), promise, -np.inf)


def _log_gain(leads: Array) -> Array:
    """Of a standard normal variable over `-leads`."""
    density = -(leads**2) / 2 - math.log(2 * math.pi) / 2
    exact = np.log(np.exp(density) + leads * library("scipy.special").ndtr(leads))
    return np.where(leads > -TAIL, exact, density - np.log(leads**2 + 3))
