"""What a repair needs to know of the solvers' coordinates, in the user's units."""

from typing import NamedTuple

import numpy as np

from probeselect.problem.space.box import Box
from probeselect.solvers.protocol import Array, Region

EPSILON = float(np.finfo(float).eps)


class Place(NamedTuple):
    """Coordinates, and the row that they stand for."""

    point: Array
    row: Array


class Frame:
    """Repairs work on plain rows, where linear constraints are linear. Coordinates give lengths."""

    @np.errstate(all="ignore")
    def __init__(self, box: Box, region: Region) -> None:
        self._box, self._region = box, region
        self.free = box.free
        self.whole = box.integer
        self.reals = self.free[~self.whole[self.free]]
        self.integers = self.free[self.whole[self.free]]
        self.lower, self.upper = box.to_rows(np.array([region.lower, region.upper]))
        self._log = np.array([variable.log for variable in box.variables])
        self.any_log, self._real_log = bool(self._log.any()), self._log[self.reals]
        self._ends: Array = np.array([self.lower, self.upper])[:, self.reals]
        ends = region.clip(np.array([[-0.5], [0.5]]) + np.zeros(region.dimension))
        low, high = box.to_rows(ends)
        halves = np.where(self._log, (np.log(high) - np.log(low)) / 2, high / 2 - low / 2)
        self._units = np.zeros(len(low))
        self._units[self.free] = halves[self.free] / ((ends[1] - ends[0]) / 2)
        origin = self.place(np.zeros(region.dimension)).row
        spans = 1 / box.grain(np.zeros(region.dimension))[self.whole[self.free]]
        self._units[self.integers] = spans / np.where(self._log, origin, 1)[self.integers]

    def place(self, point: Array) -> Place:
        return Place(point, self._box.to_rows(point[None])[0])

    def moved(self, place: Place, row: Array) -> Place:
        """As near to this row as coordinates can say."""
        point = self._box.to_coordinates(self.clip(row)[None])[0]
        changed = (row != place.row)[self.free] & np.isfinite(point)
        return self.place(np.where(changed, point, place.point))

    def room(self, row: Array, geometric: bool) -> Array:
        """The longest steps down and up for the real variables, as `stepped` takes them."""
        values: Array = row[self.reals]
        if geometric:
            return np.where(
                self._real_log, values * np.log(self._ends / values), self._ends - values
            )
        return self._ends - values

    def stepped(self, place: Place, step: Array, geometric: bool) -> Place:
        """With the real variables moved, to their bounds exactly if the step reaches them.

        A `geometric` step multiplies those on a log scale, which suits curved constraints.
        """
        row, values = place.row.copy(), place.row[self.reals]
        row[self.reals] = values + step
        if geometric:
            row[self.reals] = np.where(
                self._real_log, values * np.exp(step / values), values + step
            )
        low, high = self.room(place.row, geometric)
        ended = (step <= low) | (step >= high)
        if not ended.any():
            return self.moved(place, row)
        point, real = self.moved(place, row).point, ~self.whole[self.free]
        edges = np.where(step <= low, self._region.lower[real], self._region.upper[real])
        point[real] = np.where(ended & np.isfinite(edges), edges, point[real])
        return self.place(point)

    def clip(self, rows: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(rows, self.lower), self.upper))

    def units(self, row: Array) -> Array:
        """How far each variable moves with one unit of its coordinate."""
        return np.where(self._log, self._units * row, self._units) if self.any_log else self._units

    def sizes(self, row: Array) -> Array:
        """Each variable's own scale: its magnitude, unless that is mostly a fixed offset."""
        return np.minimum(np.abs(row), self.units(row))

    def resolution(self, place: Place) -> Array:
        """The finest change of each variable that its coordinate can make."""
        spans = np.zeros(len(place.row))
        spans[self.free] = place.point
        return np.asarray(
            np.abs(EPSILON * place.row) + np.abs(EPSILON * spans * self.units(place.row))
        )
