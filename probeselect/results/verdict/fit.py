"""For a fit of residuals: whether a Gauss-Newton step has anything to gain, and the errors."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from probeselect.results.verdict.nearby import Nearby
from probeselect.results.verdict.taylor import LARGEST, THOROUGH, Expansion, by_decades, expand
from probeselect.solvers.protocol import Array

# Nearer points than this, in coordinates, show little but rounding.
NEAREST = 1e-11
# Beyond this distance, or at this many times the usual slope, a point says little of x. So it is
# used only if fewer than this many a variable are left without it.
FARTHEST, STEEP, NEEDED = 0.1, 30.0, 3
# The residuals that are read fill at most this many numbers: 128 MiB.
MOST_NUMBERS = 2**24
# A combination of parameters has no effect if its slope is below this share of theirs, or cannot
# be told from none, by this many of its errors, while those are below the next share.
SINGULAR, TOLD_APART, WELL_SEEN = 1e-7, 3.0, 1e-3
# A parameter takes part in such a combination with this share of it, or less if that is certain.
INVOLVED = 0.02
# A standard error is given if the slopes' errors could not change it by more than this share.
TRUSTED = 0.03
# A step that promises less than this share of the sum of squares is far within the errors. So is
# one that promises less than rounding or jitter hides, up to the next share.
STATIONARY, BLURRED = 1e-5, 1e-3
# Where the residuals vanish, so does the step, in coordinates.
SHORTEST = 1e-7


class Linearisation:
    """The Jacobian at x along the `smooth` variables, each scaled so that its slope is about 1."""

    def __init__(self, nearby: Nearby, residuals: Array, found: Expansion) -> None:
        self._nearby, self.residuals, self._noise = nearby, residuals, found.noise
        self.slopes = found.slopes
        lengths = np.linalg.norm(found.slopes, axis=1)
        self.errors = np.linalg.norm(found.doubt, axis=0)
        idle = (lengths <= TOLD_APART * self.errors) | (lengths <= SINGULAR**2 * lengths.max())
        self._sizes = np.where(idle, lengths.max(), lengths)
        self._jacobian, self._doubt = found.slopes.T / self._sizes, found.doubt / self._sizes
        padded = np.vstack([self._jacobian, np.zeros((len(lengths), len(lengths)))])
        self._strengths, self._axes = np.linalg.svd(np.linalg.qr(padded, mode="r"))[1:]
        self._blurs = np.linalg.norm(self._doubt @ self._axes.T, axis=0)
        unseen = self._strengths <= TOLD_APART * self._blurs
        self._null = np.where(unseen, self._blurs < WELL_SEEN, self._strengths < SINGULAR)
        root = self._axes[~self._null] / self._strengths[~self._null, None]
        self._inverse = root.T @ root
        self._vague = bool((unseen & ~self._null).any())

    @cached_property
    @np.errstate(all="ignore")
    def inseparable(self) -> NDArray[np.bool_]:
        """The parameters that can change, alone or together, without changing the residuals."""
        blur = TOLD_APART * (self._strengths + self._blurs)[self._null].max(initial=0)
        least = np.fmin(TOLD_APART * blur * np.sqrt(self._inverse.diagonal()) + SINGULAR, INVOLVED)
        return np.asarray(np.linalg.norm(self._axes[self._null], axis=0) > least)

    @cached_property
    def covariance(self) -> Array:
        """In the units of steps. NaN where the Jacobian is not known well enough."""
        count, dimension = self._jacobian.shape
        inverse = self._inverse
        doubts = np.linalg.norm(self._doubt @ inverse, axis=0) / np.sqrt(inverse.diagonal())
        known = (doubts <= TRUSTED) & ~self.inseparable
        variance = self.residuals @ self.residuals / (count - dimension)
        covariance = variance * inverse / self._sizes / self._sizes[:, None]
        return np.where(np.outer(known, known), covariance, np.nan)

    def is_stationary(self, sides: Array) -> bool:
        """Whether the best step gains nothing. `sides` is -1 or 1 for a variable at a bound."""
        squares, (gain, length) = float(self.residuals @ self.residuals), self._best_step(sides)
        blur = 2 * self._noise * math.sqrt(squares / len(self.residuals))
        vanishing = length <= SHORTEST and squares <= self._nearby.negligible
        allowed = min(max(blur, STATIONARY * squares), BLURRED * squares)
        return bool(not self._vague and (gain <= allowed or vanishing))

    def is_short_of_minimum(self, sides: Array) -> bool:
        """Whether the best step is longer than the standard errors, whatever a solver has said."""
        count, dimension = self._jacobian.shape
        variance = float(self.residuals @ self.residuals) / max(count - dimension, 1)
        gain, length = self._best_step(sides)
        return gain > max(variance, (TOLD_APART * self._noise) ** 2) and length > SHORTEST

    @np.errstate(all="ignore")
    def _best_step(self, sides: Array) -> tuple[float, float]:
        """What Gauss and Newton's step promises, and its length."""
        free = ~(sides * (self.residuals @ self._jacobian) < 0)
        weakest = self._strengths[~self._null].min(initial=self._strengths[0])
        cutoff = weakest / self._strengths[0] / 2
        step = np.linalg.lstsq(self._jacobian[:, free], self.residuals, rcond=cutoff)[0]
        change = self._jacobian[:, free] @ step
        return float(change @ change), float(np.abs(step / self._sizes[free]).max(initial=0))


@np.errstate(all="ignore")
def linearise(nearby: Nearby) -> Linearisation | None:
    """None unless there are residuals, and enough points to show their slopes."""
    outputs, dimension = nearby.facts.answer.outputs, np.count_nonzero(nearby.smooth)
    if outputs is None or outputs.residuals is None or not 0 < dimension <= LARGEST:
        return None
    residuals = np.asarray(outputs.residuals)
    kept = np.array([evaluation.outputs is not None for evaluation in nearby.evaluations])
    apart = (nearby.distances == 0) | (nearby.distances > NEAREST)
    usable = np.flatnonzero(kept & apart & nearby.alike)
    chosen = usable[by_decades(nearby.distances[usable], int(dimension))]
    chosen = chosen[: MOST_NUMBERS // len(residuals)]
    changes = np.array([getattr(nearby.evaluations[i].outputs, "residuals", 0) for i in chosen])
    changes -= residuals
    tame = _tame(nearby.distances[chosen], changes, int(dimension))
    steps, changes = nearby.steps[chosen[tame]][:, nearby.smooth], changes[tame]
    found = expand(steps, changes)
    if found is None or not found.slopes.any():
        return None
    # Curvature is often more alike in all variables once their slopes are.
    sizes = np.linalg.norm(found.slopes, axis=1)
    sizes = np.maximum(sizes / sizes.max(), WELL_SEEN)
    other = expand(steps * sizes, changes) if dimension <= THOROUGH else None
    if other and other.likelihood + np.log(sizes).sum() > found.likelihood:
        found = other._replace(slopes=other.slopes * sizes[:, None], doubt=other.doubt * sizes)
    sound = np.isfinite(found.slopes).all() and np.isfinite(found.doubt).all()
    return Linearisation(nearby, residuals, found) if sound else None


def _tame(distances: Array, changes: Array, dimension: int) -> NDArray[np.bool_]:
    needed = np.arange(len(distances)) <= NEEDED * (dimension + 1)
    slopes = np.nan_to_num(np.linalg.norm(changes, axis=1) / distances)
    gentle = slopes <= STEEP * np.quantile(slopes[needed | (distances <= FARTHEST)], 0.75)
    # Noise makes the slopes to the nearest points steep, and those show its size.
    return np.asarray((needed | (distances <= FARTHEST)) & (gentle | (distances < FARTHEST**3)))
