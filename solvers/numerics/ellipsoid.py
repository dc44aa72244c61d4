"""Moves within a trust region and the bounds, in multiples of the region's axes."""

import math
from typing import NamedTuple

import numpy as np

from probeselect.solvers.numerics.newton import newton_step, trust_shift
from probeselect.solvers.protocol import Array, Region
from probeselect.solvers.restarting import EPSILON

# A move that the bounds leave this share of is as good as whole.
WHOLE = 0.68


class Ellipsoid(NamedTuple):
    """Its axes are the columns of `frame`."""

    region: Region
    centre: Array
    frame: Array
    inverse: Array

    def best_move(self, slopes: Array, bends: Array, radius: float) -> Array:
        """To the minimum of a model with these slopes and curvatures along the axes."""
        region, centre, frame, inverse = self
        shift = trust_shift(bends, slopes, radius)
        move = -slopes / (bends + shift)
        goal = centre + frame @ move
        if (region.clip(goal) == goal).all():
            return move
        convex = np.abs(bends) + EPSILON * np.abs(slopes).max()
        # Bounds shorten the step, so the shift is eased until it about fills the radius again.
        for _ in range(3):
            factor = frame / np.sqrt(convex + shift)
            move = inverse @ newton_step(region, centre, slopes @ inverse, factor)
            share = math.sqrt(move @ move) / radius
            if share > WHOLE or shift < convex.min() / 10:
                break
            shift *= share
        return move

    def either_way(self, move: Array) -> tuple[Array, float]:
        """A move or its opposite as the bounds allow, and the share of it that they leave."""
        offset = self.frame @ move
        ends = self.region.clip(self.centre + np.array([offset, -offset]))
        moves = (ends - self.centre) @ self.inverse.T
        shares = np.abs(moves @ move) / (move @ move)
        side = int(shares[0] < WHOLE * shares[1])
        return moves[side], float(shares[side])
