"""The map between plain ranges of reals and integers and the solvers' coordinates."""

from collections.abc import Sequence

import numpy as np

from probeselect.problem.space.axes import LARGEST, Axis, axis
from probeselect.problem.space.variables import MAX_INTEGER, Variable
from probeselect.solvers.protocol import Array


class Box:
    """Coordinate 0 is each variable's start, or else its centre. Fixed ones have no coordinate.

    A periodic variable reaches a period past each bound: room for any descent from within them.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        starts: Sequence[float | None],
        steps: Sequence[float | None],
    ) -> None:
        self.variables = variables
        self.lower = np.array([variable.lower for variable in variables])
        self.upper = np.array([variable.upper for variable in variables])
        self.integer = np.array([variable.integer for variable in variables])
        self.free = np.flatnonzero(self.lower < self.upper)
        self._log = np.flatnonzero([variables[i].log for i in self.free.tolist()])
        self._whole = np.flatnonzero(self.integer)
        periods = np.array([variable.period for variable in variables]) * (self.lower < self.upper)
        largest = np.where(self.integer, MAX_INTEGER, LARGEST)
        self._floor = np.fmax(self.lower - periods, -largest)
        self._ceiling = np.fmin(self.upper + periods, largest)
        self.lay_out([axis(variables[i], starts[i], steps[i]) for i in self.free.tolist()])

    def lay_out(self, axes: list[Axis]) -> None:
        self.axes = axes
        table = [(a.anchor, a.unit, a.low, a.high, a.variable.period / a.unit) for a in axes]
        self._anchor, self._unit, low, high, self.period = np.reshape(table, (-1, 5)).T.copy()
        self._low, self._high = low - self.period, high + self.period

    @property
    def sides(self) -> tuple[Array, Array]:
        """The bounds, as coordinates."""
        return self._low, self._high

    @property
    def zero(self) -> Array:
        """The coordinate at which each variable is 0, or NaN if it is periodic or logarithmic."""
        linear = [not (a.variable.log or a.variable.period) for a in self.axes]
        return np.where(linear, [-a.anchor / a.unit for a in self.axes], np.nan)

    @np.errstate(all="ignore")
    def to_rows(self, coordinates: Array) -> Array:
        """Rows within the bounds, with integers rounded."""
        # numpy takes half the time over a single point if it need not broadcast.
        rows: Array = coordinates * self._unit[None]
        rows += self._anchor[None]
        if len(log := self._log):
            rows[:, log] = self._anchor[log] * np.exp(coordinates[:, log] * self._unit[log])
        if len(self.free) < len(self.variables):
            moving, rows = rows, np.tile(self.lower, (len(rows), 1))
            rows[:, self.free] = moving
        if len(self._whole):
            # Adding zero turns -0.0 into 0.0, so that equal points have equal bytes.
            rows[:, self._whole] = np.rint(rows[:, self._whole]) + 0.0
        np.maximum(rows, self._floor[None], out=rows)
        np.minimum(rows, self._ceiling[None], out=rows)
        return rows

    @np.errstate(all="ignore")
    def to_coordinates(self, rows: Array) -> Array:
        moving = rows[:, self.free]
        steps = moving - self._anchor
        if len(log := self._log):
            steps[:, log] = np.log(moving[:, log] / self._anchor[log])
        return np.asarray(np.minimum(np.maximum(steps / self._unit, self._low), self._high))

    def snap(self, points: Array) -> Array:
        """The same points, with each integer's coordinate at its whole number."""
        if not len(self._whole):
            return points
        rounded = self.to_coordinates(self.to_rows(np.atleast_2d(points))).reshape(points.shape)
        return np.where(self.integer[self.free], rounded, points)

    @np.errstate(all="ignore")
    def grain(self, point: Array) -> Array:
        """The spacing of each integer at a point, in coordinates, and 0 for a real variable."""
        grain = np.where(self.integer[self.free], 1 / self._unit, 0.0)
        if len(self._log):
            grain[self._log] /= self.to_rows(point[None])[0, self.free[self._log]]
        return grain
