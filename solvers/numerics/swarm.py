"""A particle swarm in some of the variables."""

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array, Region

# A particle sets off towards another, at this share of their distance a generation.
FIRST_SPEED = 0.2
# A particle that hits a wall comes back at half its speed, so that it does not stick there.
REBOUND = -0.5


class Swarm:
    """`places` has a row for each particle, and a column for each of the `variables`."""

    def __init__(
        self, places: Array, variables: NDArray[np.int64], inertia: float, attraction: float
    ) -> None:
        self.places, self.variables = places, variables
        self._inertia, self._attraction = inertia, attraction
        self._speeds = FIRST_SPEED * (places[::-1] - places)
        self._bests, self._values = places.copy(), np.full(len(places), np.inf)

    @property
    def best(self) -> Array:
        return np.asarray(self._bests[self._values.argmin()])

    def levels(self) -> tuple[float, float]:
        """The lowest and the median of the particles' best values."""
        values = np.sort(self._values)
        return float(values[0]), float(values[len(values) // 2])

    def remember(self, values: Array) -> None:
        better = values < self._values
        self._bests[better], self._values[better] = self.places[better], values[better]

    def fly(self, leader: Array, region: Region, rng: np.random.Generator) -> None:
        """Each particle is drawn to its own best place, and to the leader."""
        own, shared = self._attraction * rng.random((2, *self.places.shape))
        pull = own * (self._bests - self.places) + shared * (leader - self.places)
        self._speeds = self._inertia * self._speeds + pull
        moved = self.places + self._speeds
        self.places = moved.clip(region.lower[self.variables], region.upper[self.variables])
        self._speeds[self.places != moved] *= REBOUND
