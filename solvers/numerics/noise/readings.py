"""The evaluations that one search draws on, and what its fits have made of each."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array

# Older ones are dropped, which bounds the time of a fit and the size of a pickle.
MOST_POINTS = 2500
# A twin lies this many radii from the point before it: near enough for only noise to tell the two
# apart, and yet a new point.
TWIN_OFFSET = 1e-6
# The noise may change with the place, so only the latest twins measure it.
KEPT_TWINS = 7


class Readings:
    """A failure is +inf. `luck` is the part of a value that is taken for noise, and `distrust`
    multiplies the variance of an outlier.
    """

    def __init__(self, dimension: int) -> None:
        self.points = np.empty((0, dimension))
        self.values = self.luck = self.distrust = np.empty(0)

    def add(self, points: Array, values: Array) -> None:
        self.points = np.concatenate([self.points, points])[-MOST_POINTS:]
        self.values = np.concatenate([self.values, values])[-MOST_POINTS:]
        self.luck = np.concatenate([self.luck, np.zeros(len(values))])[-MOST_POINTS:]
        self.distrust = np.concatenate([self.distrust, np.ones(len(values))])[-MOST_POINTS:]

    def merge(self, points: Array, values: Array) -> NDArray[np.bool_]:
        """Add those at points that it lacks, and say which they are."""
        mixture = np.sqrt(np.arange(points.shape[1]) + np.pi)
        new = ~np.isin((points * mixture).sum(axis=1), (self.points * mixture).sum(axis=1))
        self.add(points[new], values[new])
        return new

    def twins(self, steps: Array) -> tuple[Array, Array]:
        """The gap and the mean of each of the latest twins. `steps` are the points, in radii."""
        moves, gaps = np.diff(steps, axis=0), np.abs(np.diff(self.values))
        close = np.einsum("ij,ij->i", moves, moves) < TWIN_OFFSET
        first = (close & (gaps < math.inf)).nonzero()[0][-KEPT_TWINS:]
        return gaps[first], (self.values[first] + self.values[first + 1]) / 2
