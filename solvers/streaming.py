"""`ask` and `tell` for a solver that is written in terms of `propose` and `receive`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from probeselect.solvers.protocol import Array, Region, Samples


class Streaming(ABC):
    region: Region
    _told = 0

    @abstractmethod
    def propose(self, count: int) -> Array: ...

    @abstractmethod
    def receive(self, numbers: Sequence[int], samples: Samples) -> None: ...

    def ask(self) -> Array:
        self._batch = self.propose(self.region.width)
        return self._batch

    def tell(self, values: Array) -> None:
        first, self._told = self._told, self._told + len(values)
        self.receive(range(first, self._told), Samples.plain(self._batch, values))


def values_at_places(region: Region, samples: Samples) -> Array:
    """Without the penalty for a repair, unless other penalties are mixed with that."""
    if not region.limits or samples.layout.constraints or samples.layout.equalities:
        return samples.values
    return np.fmin(samples.values, samples.outputs[:, 0])
