"""Random moves of a few variables off the best point, which reach farther with each miss."""

import math

import numpy as np

from probeselect.solvers.protocol import Array, Findings, Region, Signals
from probeselect.solvers.traits import Profile

# A miss is most often a known point, which costs nothing, so the radius starts small and grows
# slowly: it takes 25 misses to span the box.
FIRST_RADIUS = 0.01
WIDENING = 1.2


class Neighbour:
    """Each integer that it moves goes at least one step. Stalled, it draws from the whole box."""

    profile = Profile(needs=frozenset({"integer"}))

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self._region, self._rng = region, rng
        self._move_to(region.start, math.inf)

    @property
    def stalled(self) -> bool:
        return self._radius > 1

    def ask(self) -> Array:
        region, rng = self._region, self._rng
        if self.stalled:
            self._asked = region.sample(rng, 1, self._best_point, region.stretch(rng))
            return self._asked
        point = region.snap(self._best_point).copy()
        moved = rng.permutation(np.flatnonzero(region.active(point[None])[0]))[: rng.geometric(0.5)]
        steps = self._radius * rng.standard_normal(len(moved))
        point[moved] += np.copysign(np.maximum(abs(steps), region.grain_at(point)[moved]), steps)
        if region.unordered is not None:
            drawn = moved[region.unordered[moved]]
            point[drawn] = region.sample(rng, 1, point)[0, drawn]
        self._asked = region.clip(point[None])
        return self._asked

    def tell(self, values: Array) -> None:
        if values[0] < self._best_value:
            self._move_to(self._asked[0], float(values[0]))
        elif not self.stalled:
            self._radius *= WIDENING

    def inherit(self, findings: Findings) -> None:
        self._move_to(findings.best_point, findings.best_value)

    def shape(self) -> None:
        return None

    def signals(self) -> Signals:
        return Signals(self._best_value, self._radius)

    def _move_to(self, point: Array, value: float) -> None:
        self._best_point, self._best_value, self._radius = point, value, FIRST_RADIUS
