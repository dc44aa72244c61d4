"""Basin hopping: BFGS descents from random jumps off the best point."""

import math

import numpy as np

from probeselect.solvers.bfgs import BFGS
from probeselect.solvers.protocol import Array

# Jumps of all variables range over a decade from here: the spacing of basins is unknown.
SHORTEST_JUMP = 0.04
MOST_MOVED = 3


class BasinHopping(BFGS):
    follows_best = False

    def _starting_points(self) -> Array:
        if self.best_value == math.inf:
            return super()._starting_points()
        count, d = self.region.width, self.region.dimension
        goals = self.region.sample(self.rng, count, self.best_point, self.stretch)
        if self.rng.random() < 0.5:
            # A few variables jump anywhere, as when one particle or one peak is misplaced.
            moved = self.rng.permutation(d) <= self.rng.integers(min(MOST_MOVED, d))
            return np.where(moved, goals, self.best_point)
        lower, upper = self.region.window(self.best_point)
        length = SHORTEST_JUMP * 10 ** self.rng.random()
        return self.best_point + length * (upper - lower) * self.rng.standard_normal((count, d))
