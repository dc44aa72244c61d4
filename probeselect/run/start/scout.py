"""Leaving a plateau: while every value is the same, no solver has anything to go on."""

import math

import numpy as np

from probeselect.problem.space.axes import Axis
from probeselect.run.lane import Batch
from probeselect.solvers.protocol import LONGEST_STRETCH, Region

SCOUT = "scout"
# Two equal values may be symmetry or chance.
LEAST_TIES = 3
# These shares of the points ignore the guess's size, and come from the whole box.
PLAIN_SHARE, BOX_SHARE = 0.15, 0.15
# No wider box is sampled whole: its bounds mean "anything", and would overflow the objective.
WIDEST_BOX = 1e30


class Scout:
    """Draws points ever farther from the start, until a value differs from the `level`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.level = math.inf
        self._ties = self._drawn = 0

    @property
    def flat(self) -> bool:
        return self._ties >= LEAST_TIES

    def sees_slope(self, loss: float) -> bool:
        """Take a loss. Returns whether there have now been two different ones, failures aside."""
        if loss < self.level == math.inf:
            self.level, self._ties = loss, 0
        self._ties += loss == self.level
        return self.level != loss < math.inf

    def take(self, region: Region, axes: list[Axis], count: int) -> Batch:
        points, rng = [], self._rng
        for kind in rng.random(count):
            self._drawn += 1
            longest = min((1 + self._drawn) ** 2, LONGEST_STRETCH)
            stretch = longest ** (rng.random() * rng.random(region.dimension))
            if kind < PLAIN_SHARE:
                stretch = np.array([1 if a.firm else max(a.plain_step / a.step, 1) for a in axes])
            elif kind < PLAIN_SHARE + BOX_SHARE:
                boxed = [axis.span < WIDEST_BOX for axis in axes]
                stretch = np.where(boxed, np.inf, stretch)
            points.append(region.sample(rng, 1, region.start, stretch)[0])
        return Batch(np.array(points), SCOUT)
