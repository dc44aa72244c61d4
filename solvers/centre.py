"""One look at the centre of the box."""

import math

import numpy as np

from probeselect.solvers.protocol import Array, Findings, Region, Signals
from probeselect.solvers.traits import Profile


class Centre:
    """Bounds such as (-100, 100) often just mean "near zero". Run alone, it goes on at random."""

    profile = Profile(needs=frozenset({"symmetric"}))
    stalled = True

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self._region, self._rng = region, rng
        self._looked = False
        self._best_value = math.inf

    def ask(self) -> Array:
        if self._looked:
            return self._region.sample(self._rng, 1, self._region.start)
        self._looked = True
        return self._region.clip(np.zeros((1, self._region.dimension)))

    def tell(self, values: Array) -> None:
        self._best_value = min(self._best_value, float(values[0]))

    def inherit(self, findings: Findings) -> None:
        """Nothing changes where the centre is."""

    def shape(self) -> None:
        return None

    def signals(self) -> Signals:
        return Signals(self._best_value, converged=False)
