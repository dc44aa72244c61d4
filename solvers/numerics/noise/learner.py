"""Fits one regression after another around a moving centre, and learns what to trust."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.numerics.noise.readings import Readings
from probeselect.solvers.numerics.noise.regression import Regression
from probeselect.solvers.numerics.noise.variances import Variances, error_parts
from probeselect.solvers.protocol import Array
from probeselect.solvers.restarting import FLAT

# Points beyond this many radii weigh too little to be worth their time, unless they are needed.
FAR = 6.0
# A value further than this many deviations from what the others predict is an outlier.
OUTLIER = 2.5
# A fit is done again, this often at most, if it raises a point's distrust by this factor.
MOST_FITS, WILD = 3, 4.0
# Heights count by their logarithm from this many times the median one within this many radii, so
# that a wall does not bend the model of the floor.
SQUASH, INNER = 30.0, 1.7
# The noise is first taken to be this share of the variation, if nothing has measured it.
FIRST_NOISE = 0.01
# The centre may go back to one of this many lowest points.
REFUGES = 3


class Learner:
    """Heights are measured from `level`, the value expected at the centre. `variation` is about
    how much the objective varies over the region. The search keeps both up to date.
    """

    def __init__(self, readings: Readings, steps: Array, noise: float) -> None:
        self._readings = readings
        nearest = readings.values[np.linalg.norm(steps, axis=1).argsort(kind="stable")]
        values = np.sort(nearest[nearest < math.inf][: 2 * steps.shape[1] + 2])
        if len(values) < 2:
            raise np.linalg.LinAlgError("too few values")
        self.level = float(values[0])
        self.variation = float(values[len(values) // 2] - values[0] or np.ptp(values))
        self.variances = Variances.usual(self.variation, noise or FIRST_NOISE * self.variation)
        self.refuges = self._failures = self._successes = steps[:0]
        self._fits = 0

    @property
    def noise(self) -> float:
        return self.variances.noise(self.level)

    def errors(self, steps: Array, heights: Array) -> Array:
        """The variances that values would have there."""
        squares = np.einsum("ij,ij->i", steps, steps)
        return self.variances.errors @ error_parts(squares, heights, self.level)

    def fails(self, steps: Array) -> NDArray[np.bool_]:
        """Where the nearest evaluation has failed."""
        if not len(self._failures):
            return np.zeros(len(steps), dtype=bool)
        # Squared distances, less each step's own squared length.
        failure, success = (
            ((others**2).sum(axis=1) - 2 * steps @ others.T).min(axis=1)
            for others in (self._failures, self._successes)
        )
        return np.asarray(failure < success)

    def fit(self, steps: Array, directions: Array) -> Regression:
        """`steps` lead to all the readings, and the rows of `directions` are the variables."""
        if not self.variation > FLAT * abs(self.level):
            raise np.linalg.LinAlgError("the values are flat")
        readings, level = self._readings, self.level
        twins, squares = readings.twins(steps), np.einsum("ij,ij->i", steps, steps)
        self.variances = self.variances.anchored(*twins, level)
        used, heights = self._near(steps, squares)
        steps, squares, luck = steps[used], squares[used], readings.luck[used]
        distrust = readings.distrust[used]
        for attempt in range(MOST_FITS):
            variances, parts = self.variances, error_parts(squares, heights - luck, level)
            errors = variances.errors @ parts
            model = Regression(steps, heights, errors * distrust, variances.terms, directions)
            # Each residual is compared with what the other points alone would have left.
            free = model.freedom
            surprise = model.residuals**2 / (free * errors * (free + (1 - free) * distrust))
            before, distrust = distrust, np.maximum(surprise / OUTLIER**2, 1)
            noise = 2 * np.sqrt(variances.errors[:3] @ parts[:3])
            luck = model.residuals.clip(-noise, noise)
            wild = (distrust / before).max() > WILD
            if attempt or not wild:
                evidence = model.evidence(variances.errors[:, None] * parts / errors)
                revised = variances.revised(*evidence, self.variation, level)
                self.variances = revised.anchored(*twins, level)
            self._fits += 1
            if self._fits >= MOST_FITS and not wild:
                break
        readings.luck[used], readings.distrust[used] = luck, distrust
        self.refuges = steps[np.maximum(model.fitted, heights - luck).argsort()[:REFUGES]]
        return model

    def _near(self, steps: Array, squares: Array) -> tuple[NDArray[np.intp], Array]:
        """The readings to fit, and their heights."""
        d, values = steps.shape[1], self._readings.values
        good = values < math.inf
        ordered = np.sort(squares[good])
        if len(ordered) < 2:
            raise np.linalg.LinAlgError("too few values")
        near = squares <= max(FAR**2, ordered[: (d + 1) * (d + 2)][-1])
        self._failures, self._successes = steps[near & ~good], steps[near & good]
        inner = good & (squares <= max(INNER**2, ordered[: 2 * d + 1][-1]))
        sizes = np.sort(np.abs(values[inner] - self.level))
        knee = SQUASH * max(sizes[len(sizes) // 2], 2 * self.noise)
        used = (near & good).nonzero()[0]
        return used, knee * np.arcsinh((values[used] - self.level) / knee)
