"""Slopes and curvatures at x, with their errors, from points that lie wherever solvers put them.

The outputs are taken to be a plane, plus a random quadratic, plus independent errors: noise, and a
remainder that grows as the cube of the step. The sizes of these three are the likeliest ones
(restricted maximum likelihood), so the points that count most are neither drowned nor too far.
"""

import math
from typing import NamedTuple

import numpy as np

from probeselect.results.verdict.nearby import Indices, evenly
from probeselect.solvers.protocol import Array

# The work is cubic in the variables and in the points beyond them: a few seconds at these, so
# only smaller problems get a thorough search for the sizes.
LARGEST, SURPLUS, THOROUGH = 500, 200, 100
# Errors can be told only from points that the plane does not need.
LEAST_SURPLUS = 2
# The steps at which the quadratic equals the noise, and the inverse of those at which it equals
# the remainder, as powers of ten of the longest step.
BLURS, CUBICS = np.arange(-8.0, 1.0), np.arange(-4.0, 3.0)
# Keeps the kernel positive definite, and a direction that no point took finite.
JITTER, UNSEEN = 1e-12, 1e-14
# A point that the others miss by more than this many deviations is trusted that much less.
OUTLIER = 2.0


class Expansion(NamedTuple):
    """`slopes` has a row for each variable. Along `v`, their error is the length of `doubt @ v`.

    `bends` are the first output's second derivatives along each variable. `noise` is the length
    of the error in one point's outputs, and `remainder` that of the cubic term at a unit step.
    """

    slopes: Array
    doubt: Array
    bends: Array
    bend_errors: Array
    noise: float
    remainder: float
    likelihood: float


def by_decades(distances: Array, dimension: int) -> Indices:
    """Of points from the nearest up, some from each decade of distance, and no more than serve."""
    with np.errstate(all="ignore"):
        decades = np.floor(np.log10(distances))
    shells = [evenly(np.flatnonzero(decades == d), 2 * dimension + 8) for d in np.unique(decades)]
    return np.concatenate(shells)[: dimension + SURPLUS]


@np.errstate(all="ignore")
def expand(steps: Array, outputs: Array) -> Expansion | None:
    """From a row of each for every point, x included. None if they cannot support one."""
    count, dimension = steps.shape
    length, size = np.linalg.norm(steps, axis=1).max(initial=0), np.abs(outputs).max(initial=0)
    enough = 0 < dimension <= LARGEST and count > dimension + LEAST_SURPLUS
    if not (enough and length > 0 and 0 < size < math.inf):
        return None
    try:
        found = _likeliest(steps / length, outputs / size)
    except np.linalg.LinAlgError:
        return None
    slope, bend = size / length, size / length**2
    likelihood = found.likelihood - dimension * math.log(length)
    return Expansion(
        *(found.slopes * slope, found.doubt * slope, found.bends * bend, found.bend_errors * bend),
        *(found.noise * size, found.remainder * bend / length, likelihood),
    )


def _likeliest(steps: Array, outputs: Array) -> Expansion:
    # Only the outputs' inner products matter, so many columns can be folded into few.
    folded = (
        np.transpose(np.linalg.qr(outputs.T, mode="r"))
        if outputs.shape[1] > len(steps)
        else outputs
    )
    trust, cubic = np.ones(len(steps)), 0.0

    def likelihood(blur: float, cubic: float) -> float:
        return _Regression(steps, folded, blur, cubic, trust).likelihood

    if steps.shape[1] > THOROUGH:
        blur = max(BLURS[::2], key=lambda blur: likelihood(blur, cubic))
        return _Regression(steps, outputs, blur, cubic, trust).expansion()
    blur = max(BLURS, key=lambda blur: likelihood(blur, cubic))
    cubic = max(CUBICS, key=lambda cubic: likelihood(blur, cubic))
    for _ in range(2):
        trust /= np.maximum(1, _Regression(steps, folded, blur, cubic, trust).surprises() / OUTLIER)
        blur = max(blur + np.array([0, -1, -0.5, 0.5]), key=lambda blur: likelihood(blur, cubic))
        cubic = max(cubic + np.array([0, -1, 1]), key=lambda cubic: likelihood(blur, cubic))
    return _Regression(steps, outputs, blur, cubic, trust).expansion()


class _Regression:
    """Generalised least squares. Rows are scaled first, as steps span many decades."""

    def __init__(self, steps: Array, outputs: Array, blur: float, cubic: float, trust: Array):
        count, dimension = steps.shape
        self._steps, self._noise, self._cubic = steps, 100**blur, 10**cubic
        squares = (steps**2).sum(axis=1)
        errors = (self._noise**2 + 100**cubic * squares**3 + JITTER * squares**2) / trust**2
        scales = np.sqrt(squares**2 + errors)
        kernel = (steps @ steps.T) ** 2 + np.diag(errors)
        factor = np.linalg.cholesky(kernel / scales / scales[:, None])
        self._whiten = np.linalg.inv(factor) / scales
        design = self._whiten @ np.column_stack([np.ones(count), steps])
        self._level = design[:, 0] / (height := np.linalg.norm(design[:, 0]))
        self._span, spreads, self._axes = np.linalg.svd(
            self._centred(design[:, 1:]), full_matrices=False
        )
        self._span[:, spreads < UNSEEN * spreads[0]] = 0
        self._spreads = np.maximum(spreads, UNSEEN * spreads[0])
        self._outputs = self._centred(self._whiten @ outputs)
        self._misfits = self._unexplained(self._outputs)
        freedom = count - dimension - 1
        self._amplitude = float(np.linalg.norm(self._misfits)) / math.sqrt(freedom) + math.ulp(0)
        volume = np.log(np.concatenate([factor.diagonal(), scales, self._spreads, [height]])).sum()
        self.likelihood: float = -freedom * math.log(self._amplitude) - float(volume)

    def surprises(self) -> Array:
        """By how many deviations each point is missed when it is left out."""
        spare = self._unexplained(self._centred(self._whiten))
        misses = np.linalg.norm(spare.T @ self._misfits, axis=1) / np.linalg.norm(spare, axis=0)
        return np.asarray(np.nan_to_num(misses / self._amplitude))

    def expansion(self) -> Expansion:
        doubt = self._axes / self._spreads[:, None]
        slopes = doubt.T @ (self._span.T @ self._outputs)
        along = self._unexplained(self._centred(self._whiten @ self._steps**2))
        unknown = np.sqrt(np.maximum(1 - (along**2).sum(axis=0), 0))
        amplitude = self._amplitude
        bends, errors = 2 * along.T @ self._misfits[:, 0], 2 * amplitude * unknown
        noise, remainder = amplitude * self._noise, amplitude * self._cubic
        return Expansion(
            slopes, amplitude * doubt, bends, errors, noise, remainder, self.likelihood
        )

    def _centred(self, columns: Array) -> Array:
        return np.asarray(columns - np.outer(self._level, self._level @ columns))

    def _unexplained(self, columns: Array) -> Array:
        return np.asarray(columns - self._span @ (self._span.T @ columns))
