"""A chance for each value of each category, with a floor that keeps every value in play."""

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.numerics.gp.features import level_counts
from probeselect.solvers.protocol import Array, Region

# Each generation moves the chances this far towards the shares among its better points.
LEARNING_RATE = 0.3
# A search from a known point gives that point's values this much of the chance at first.
FAVOUR = 0.6


class Chances:
    """For the `variables` that have levels. With the chance `margin`, a value is drawn evenly."""

    def __init__(self, region: Region, margin: float, favourite: Array | None) -> None:
        counts = level_counts(region)
        (self.variables,) = counts.nonzero()
        counts = counts[self.variables, None]
        self._lower, self._grain = region.lower[self.variables], region.grain[self.variables]
        self._levels = np.arange(counts.max(initial=1))
        self._even, self._margin = (self._levels < counts) / counts, margin
        self._last, self._chances = counts[:, 0] - 1, self._even.copy()
        if favourite is not None:
            self._chances += FAVOUR * (self._marks(favourite[None])[0] - self._chances)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        ends = (self._chances + self._margin * (self._even - self._chances)).cumsum(axis=1)
        levels = (rng.random((count, len(ends), 1)) > ends).sum(axis=2)
        return np.asarray(self._lower + (np.minimum(levels, self._last) + 0.5) * self._grain)

    def update(self, points: Array, weights: Array) -> None:
        """`weights` has a column for each variable, with 0 where that is inactive."""
        pulls = self._marks(points) - self._chances
        self._chances += LEARNING_RATE * np.einsum("pv,pvl->vl", weights[:, self.variables], pulls)

    def _marks(self, points: Array) -> NDArray[np.bool_]:
        levels = ((points[:, self.variables] - self._lower) / self._grain).astype(int)
        return np.asarray(np.minimum(levels, self._last)[:, :, None] == self._levels)
