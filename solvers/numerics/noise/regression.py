"""A Bayesian regression on a polynomial, for values that each have an error of their own size."""

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.numerics.noise.terms import DEGREES, groups, terms
from probeselect.solvers.protocol import Array

# Keeps the equations regular, as a share of their diagonal.
JITTER = 1e-13
# The constant, the slopes and the mean curvature are as good as unknown: their variance is this
# many times that of a quadratic term.
VAGUE = 1e4


class Regression:
    """Fits `heights` whose errors have the variances `errors`. `priors` are those of the terms."""

    def __init__(
        self, steps: Array, heights: Array, errors: Array, priors: Array, directions: Array
    ) -> None:
        d = steps.shape[1]
        self._directions, self._errors, self._groups = directions, errors, groups(d)
        design = terms(steps, directions)
        weighted = design * errors**-0.5
        vague = VAGUE * max(priors[0], errors.min())
        self._priors = np.concatenate([np.full(d + 2, vague), priors[self._groups]])
        normal = weighted @ weighted.T
        normal.flat[:: len(normal) + 1] += 1 / self._priors + JITTER * normal.diagonal()
        lapack = library("scipy.linalg.lapack")
        root, failed = lapack.dpotrf(normal.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the points do not determine a model")
        self._root: Array = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        white = self._root @ weighted
        self.coefficients: Array = (white @ (heights * errors**-0.5)) @ self._root
        if not np.isfinite(self.coefficients).all():
            raise np.linalg.LinAlgError("the model is not finite")
        self.fitted: Array = self.coefficients @ design
        self.residuals = heights - self.fitted
        # The share of each point's error that the fit leaves in its residual.
        self.freedom = np.maximum(1 - np.einsum("ij,ij->j", white, white), 1e-9)

    def predict(self, steps: Array) -> tuple[Array, Array]:
        """The heights, and for each a column of independent errors that all of them share."""
        design = terms(steps, self._directions)
        return self.coefficients @ design, self._root @ design

    def evidence(self, shares: Array) -> tuple[Array, Array]:
        """What each group of terms, and then each part of the errors, has explained and should.

        `shares` has a row for each part, with its share of each point's error.
        """
        count, grouped = len(DEGREES), slice(-len(self._groups), None)
        doubts = np.einsum("ij,ij->j", self._root, self._root) / self._priors
        seen = np.bincount(self._groups, (self.coefficients**2 / self._priors)[grouped], count)
        due = np.bincount(self._groups, np.maximum(1 - doubts[grouped], 0), count)
        return (
            np.concatenate([seen, shares @ (self.residuals**2 / self._errors)]),
            np.concatenate([due, shares @ self.freedom]),
        )
