"""The points that a search keeps, and which of them each of its two models is fitted to."""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.numerics.gp.features import Encoding
from probeselect.solvers.protocol import Array, Region

# A model holds the best points and the latest ones, which bounds the cost of a step.
BEST_POINTS, LATEST_POINTS = 75, 25
# The close model holds so many points a variable more than a quadratic needs, and so many at most.
SPARE_POINTS, MOST_CLOSE = 2, 80
# A point is crowded if a better one is this near, as the root mean square over the variables.
CROWDING = 0.02
# The wide model sees the last few points even so, or it would propose them again.
RECENT = 3


class Memory:
    """Snapped points, oldest first. The wide model leaves out the crowded ones.

    A descent piles points up, and a model of them all would see nothing but that pile.
    """

    def __init__(self, region: Region) -> None:
        self._region, d = region, region.dimension
        self.points, self.values = np.empty((0, d)), np.empty(0)
        self._crowded = np.empty(0, dtype=bool)
        self._close_count = min((d + 1) * (d + 2) // 2 + SPARE_POINTS * (d + 1), MOST_CLOSE)

    @property
    def best_value(self) -> float:
        return float(self.values.min(initial=math.inf))

    @property
    def has_close_view(self) -> bool:
        """Not with integers, where polishing the reals takes evaluations from finding those."""
        finite = int(np.count_nonzero(self.values < math.inf))
        return finite > self._close_count and not self._region.grain.any()

    def add(self, points: Array, values: Array) -> None:
        old, new = len(self.values), self._region.snap(points)
        points, values = np.concatenate([self.points, new]), np.concatenate([self.values, values])
        near = ((new[:, None] - points) ** 2).sum(axis=2) < CROWDING**2 * points.shape[1]
        crowded = np.concatenate(
            [self._crowded, (near & (values < values[old:, None])).any(axis=1)]
        )
        crowded |= (near & (values > values[old:, None])).any(axis=0)
        kept = _best_and_latest(values)
        kept[~crowded] |= _best_and_latest(values[~crowded])
        self.points, self.values, self._crowded = points[kept], values[kept], crowded[kept]

    def view(self, close: bool) -> tuple[Array, Array]:
        """The points of the close model or of the wide one, best first, with their values."""
        points, values = self.points, self.values
        if not close:
            kept = _best_and_latest(values)
            if self.has_close_view and np.count_nonzero(~self._crowded) > points.shape[1] + 2:
                kept = ~self._crowded
                kept[kept] = _best_and_latest(values[kept])
                kept[-RECENT:] = True
            points, values = points[kept], values[kept]
        order = values.argsort(kind="stable")
        if close:
            good = points[order[: 2 * points.shape[1] + 2]]
            distances = (Encoding(self._region, good)(points[order]) ** 2).sum(axis=1)
            order = order[np.sort(distances.argsort(kind="stable")[: self._close_count])]
        return points[order], values[order]


def _best_and_latest(values: Array) -> NDArray[np.bool_]:
    kept = np.ones(len(values), dtype=bool)
    kept[values[:-LATEST_POINTS].argsort(kind="stable")[BEST_POINTS:]] = False
    return kept
