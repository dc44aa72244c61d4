"""Locating a minimum more finely than single noisy values can."""

import math

import numpy as np

from probeselect.solvers.protocol import FIRST_STEP, Array, Region
from probeselect.solvers.restarting import reach

# The cloud is held where its values spread this much more than the noise. A narrower one sees
# only noise, and a wider one is misled by an uneven basin.
SPREAD = 1.3
# The change in the cloud's size a generation, and the rate at which it learns its shape.
RESIZING = 0.1
LEARNING = 0.5
# A cloud that has seen only noise for this many generations grows faster, by up to this factor, and
# on open sides up to this size: the guess may have been on far too small a scale.
PATIENCE, HASTE, FARTHEST = 3, 8, 1e6
# The mean may lie this many deviations outside a bound, so that it can settle on that bound.
OVERHANG = 1.0


def spread(values: Array) -> float:
    """A standard deviation that ignores outliers and failures."""
    finite = np.sort(values[np.isfinite(values)])
    if len(finite) < 2:
        return math.inf
    low, high = np.quantile(finite, [0.25, 0.75])
    return float(high - low) / 1.349


def noise_window(dimension: int) -> int:
    """How many of the latest values it takes to judge their level and spread."""
    return 20 + 4 * dimension


def better_centre(region: Region, points: Array, values: Array) -> Array:
    """The mean of the better quarter of some points."""
    best = values.argsort(kind="stable")[: 1 + len(values) // 4]
    return region.clip(points[best].mean(axis=0))


class Averaging:
    """An evolution strategy whose cloud never shrinks into the noise.

    So its mean keeps wandering around the minimum, and the average of the means converges.
    `shape` holds the cloud's axes as columns, or in many variables just their lengths.
    """

    def __init__(self, region: Region, rng: np.random.Generator, mean: Array, shape: Array) -> None:
        self._region, self._rng, self._shape = region, rng, shape
        self._means = [mean]
        self._drowned = 0
        self._extent = min(float((region.upper - region.lower).max()), FARTHEST)
        self._normals = np.empty((0, region.dimension))

    @property
    def estimate(self) -> Array:
        """The average of the later means: the first ones may still have been on their way."""
        return self._region.clip(np.mean(self._means[len(self._means) // 3 :], axis=0))

    def ask(self, count: int) -> Array:
        self._normals = self._rng.standard_normal((count, self._region.dimension))
        return self._region.clip(self._means[-1] + self._steps(self._normals))

    def tell(self, values: Array, noise: float) -> None:
        count, dimension = self._normals.shape
        # Ranks, with ties sharing theirs, as weights that sum to zero.
        ordered = np.sort(values)
        ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
        weights = (0.5 - ranks / count) * 4 / count
        mean = self._means[-1] + self._steps(weights @ self._normals)
        # A change of shape that is small beside its own sampling error.
        rate = LEARNING * min(1.0, count / dimension**2) / 2
        self._drowned = self._drowned + 1 if spread(values) < SPREAD * noise else 0
        growth = RESIZING * (min(max(self._drowned - PATIENCE, 1), HASTE) if self._drowned else -1)
        longest = FIRST_STEP * max(reach(mean), self._extent)
        if self._shape.ndim == 1:
            change = LEARNING * weights @ self._normals**2 / 2
            self._shape = np.minimum(self._shape * np.exp(change - change.mean() + growth), longest)
            deviations = self._shape
        else:
            change, axes = np.linalg.eigh(rate * (self._normals.T * weights) @ self._normals)
            shape = self._shape @ (axes * np.exp(change - change.mean() + growth))
            axes, lengths, _ = np.linalg.svd(shape)
            self._shape = axes * np.minimum(lengths, longest)
            deviations = np.linalg.norm(self._shape, axis=1)
        overhang = OVERHANG * deviations
        self._means.append(
            np.clip(mean, self._region.lower - overhang, self._region.upper + overhang)
        )

    def _steps(self, normals: Array) -> Array:
        return normals * self._shape if self._shape.ndim == 1 else normals @ self._shape.T
