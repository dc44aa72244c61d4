"""The search space: the map between the user's variables and the solvers' coordinates."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from probeselect.problem.axes import LARGEST, Axis, axis
from probeselect.problem.variables import MAX_INTEGER, read_variables
from probeselect.solvers.protocol import Array, Region

# Without x0, the start lies this near the centre, which itself is often singular or a saddle.
START_JITTER = 0.05


class Space:
    """Coordinate 0 is x0, or else the centre, and one unit is a bounded variable's range.

    A *row* is a point in the user's units as an array; a *point* is what the objective takes,
    which is a dict where variables have names. Fixed variables have no coordinate.
    """

    def __init__(self, bounds: Any = None, x0: Any = None, scale: Any = None) -> None:
        self.names, self.variables = read_variables(bounds, x0)
        self.lower = np.array([variable.lower for variable in self.variables])
        self.upper = np.array([variable.upper for variable in self.variables])
        self.integer = np.array([variable.integer for variable in self.variables])
        self.free = np.flatnonzero(self.lower < self.upper)
        self.x0 = None if x0 is None else self.checked_row(x0, "x0")
        starts = [None] * len(self.variables) if self.x0 is None else self.x0.tolist()
        steps = self._read_scale(scale)
        self._lay_out([axis(self.variables[i], starts[i], steps[i]) for i in self.free])
        self._log = np.flatnonzero([self.variables[i].log for i in self.free])
        self._whole = np.flatnonzero(self.integer)
        largest = np.where(self.integer, MAX_INTEGER, LARGEST)
        self._floor, self._ceiling = np.fmax(self.lower, -largest), np.fmin(self.upper, largest)

    def rescaled(self, axes: list[Axis]) -> "Space":
        """The same variables, with these `axes` for its coordinates."""
        space = copy.copy(self)
        space._lay_out(axes)
        return space

    def _lay_out(self, axes: list[Axis]) -> None:
        self.axes = axes
        table = np.reshape([(a.anchor, a.unit, a.low, a.high) for a in axes], (-1, 4))
        self._anchor, self._unit, self._low, self._high = table.T.copy()

    def region(self, rng: np.random.Generator, width: int = 1) -> Region:
        """The solvers' view, for `width` evaluations at once."""
        start = np.zeros(len(self.free))
        grain = self.grain(start)
        if self.x0 is None:
            jitter = rng.uniform(-START_JITTER, START_JITTER, len(start))
            start = np.clip(jitter, self._low, self._high)
        return Region(self._low, self._high, start, grain, width, self, guessed=self.x0 is not None)

    @np.errstate(all="ignore")
    def to_rows(self, coordinates: Array) -> Array:
        """Rows within the bounds, with integers rounded."""
        steps = coordinates * self._unit
        rows: Array = self._anchor + steps
        if len(self._log):
            rows[:, self._log] = self._anchor[self._log] * np.exp(steps[:, self._log])
        if len(self.free) < len(self.variables):
            moving, rows = rows, np.tile(self.lower, (len(rows), 1))
            rows[:, self.free] = moving
        if len(self._whole):
            # Adding zero turns -0.0 into 0.0, so that equal points have equal bytes.
            rows[:, self._whole] = np.rint(rows[:, self._whole]) + 0.0
        np.maximum(rows, self._floor, out=rows)
        np.minimum(rows, self._ceiling, out=rows)
        return rows

    @np.errstate(all="ignore")
    def to_coordinates(self, rows: Array) -> Array:
        moving = rows[:, self.free]
        steps = moving - self._anchor
        steps[:, self._log] = np.log(moving[:, self._log] / self._anchor[self._log])
        return np.asarray(np.clip(steps / self._unit, self._low, self._high))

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

    def contains(self, rows: Array) -> Any:
        """For each row, whether it is a point of the space."""
        whole = rows[:, self._whole]
        inside = (self._floor <= rows) & (rows <= self._ceiling)
        return inside.all(axis=1) & (whole == np.rint(whole)).all(axis=1)

    def to_points(self, rows: Array) -> Any:
        """Fresh copies of rows, in the form that the objective takes."""
        if self.names is None:
            return rows.astype(np.int64 if len(self._whole) == len(self.variables) else float)
        kinds = [int if variable.integer else float for variable in self.variables]
        return [
            {name: kind(value) for name, kind, value in zip(self.names, kinds, row, strict=True)}
            for row in rows.tolist()
        ]

    def to_point(self, row: bytes) -> Any:
        return self.to_points(np.frombuffer(row)[None])[0]

    def to_bytes(self, point: Any, what: str) -> bytes:
        """As `to_row`, in the form by which points are compared."""
        if type(point) is np.ndarray and point.dtype == float and point.shape == self.lower.shape:
            return point.tobytes()
        return self.to_row(point, what).tobytes()

    def to_row(self, point: Any, what: str) -> Array:
        """One number for each variable, from a sequence or a dict. `what` names it in messages."""
        if isinstance(point, Mapping):
            if self.names is None:
                raise ValueError(f"{what} is a dict, so bounds must be a dict with the same names")
            for name in (*self.names, *point):
                if name not in point or name not in self.names:
                    cause = "has no value for" if name not in point else "has the unknown"
                    raise ValueError(f"{what} {cause} variable {name!r}")
            point = [point[name] for name in self.names]
        try:
            row = np.array(point, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            raise ValueError(f"{what} must hold numbers, not {point!r}") from None
        if row.ndim != 1:
            raise ValueError(f"{what} must be a flat list of numbers, not of shape {row.shape}")
        if len(row) != len(self.variables):
            short = len(row) < len(self.variables)
            cause = f"{self.variables[len(row)].label} has none" if short else "that is too many"
            raise ValueError(
                f"{what} has {len(row)} values for {len(self.variables)} variables: {cause}"
            )
        return row

    def checked_row(self, point: Any, what: str) -> Array:
        """As `to_row`, for a point that must lie in the space."""
        row = self.to_row(point, what)
        for variable, value in zip(self.variables, row.tolist(), strict=True):
            if not (math.isfinite(value) and variable.lower <= value <= variable.upper):
                raise ValueError(
                    f"{variable.label}: {what} is {value}, outside the bounds "
                    f"({variable.lower}, {variable.upper})"
                )
            if variable.integer and not value.is_integer():
                raise ValueError(f"{variable.label}: {what} is {value}, not a whole number")
        return row

    def _read_scale(self, scale: Any) -> list[float | None]:
        if scale is None:
            return [None] * len(self.variables)
        steps = self.to_row([scale] * len(self.variables) if np.isscalar(scale) else scale, "scale")
        for variable, step in zip(self.variables, steps, strict=True):
            if not 0 < step < math.inf:
                raise ValueError(f"{variable.label}: scale must be finite and above 0, not {step}")
        return list(steps.tolist())
