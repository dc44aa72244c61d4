"""The first points of a search under noise: both ends of each axis of its region."""

import math

import numpy as np

from probeselect.solvers.numerics.noise.readings import Readings
from probeselect.solvers.protocol import Array, Region

# A bound blocks one end of an axis if it leaves under this share of the other's room.
BLOCKED = 0.3
# Ends may lie on a plateau if both rise this many deviations of the noise above the centre, and
# the lower by this share of the higher.
CLEAR, LEVEL = 3.0, 0.7
# Such an axis is shortened by this factor at a time, and this often at most.
SHORTENING, MOST_SHORTENINGS = 6.0, 8


class Opening:
    """A guess may lie in a well far narrower than its size, as a peak's position does. Noise then
    hides all but the plateau, so such axes of the `frame` are shortened until they end in the well.
    """

    def __init__(self, region: Region, centre: Array, frame: Array) -> None:
        self._region, self._centre, self.frame = region, centre, frame
        self._doubtful = np.full(len(centre), region.guessed)
        self._rises = np.zeros(len(centre))
        self._rounds = 0
        self._ends = self._both_ends()

    def next_points(self, readings: Readings, noise: float) -> Array:
        """None are left once every axis has been settled."""
        self._rounds += 1
        if self._rounds == 1:
            return np.vstack(list(self._ends))
        if self._rounds > MOST_SHORTENINGS or not len(readings.values):
            return self.frame[:0]
        points = np.vstack([self._centre, *self._ends])
        distances = np.abs(points[:, None] - readings.points).sum(axis=2)
        values = readings.values[distances.argmin(axis=1)]
        low, high = np.sort((values[1:] - values[0]).reshape(2, -1), axis=0)
        level = (low > CLEAR * noise) & (low > LEVEL * high) & (high < math.inf)
        # An axis whose ends fell as in a bowl was long enough as it was.
        bowl = self._doubtful & (self._rounds == 3) & (low + high < 4 * self._rises / SHORTENING**2)
        self._doubtful &= level & (low > self._rises / 2)
        self._rises = low
        self.frame = self.frame * SHORTENING ** (bowl * 1.0 - self._doubtful)
        self._ends = self._both_ends()
        return np.vstack(list(self._ends[:, self._doubtful]))

    def _both_ends(self) -> Array:
        centre = self._centre
        ends = self._region.clip(centre + np.stack([self.frame.T, -self.frame.T]))
        room = np.linalg.norm(ends - centre, axis=2, keepdims=True)
        # Where a bound blocks one end of an axis, both points go on the other side.
        return np.where(room < BLOCKED * room[::-1], (centre + ends[::-1]) / 2, ends)
