"""The outputs of each evaluation as one row: the objective, and then numbers to keep at most 0."""

from dataclasses import dataclass

import numpy as np

from probeselect.solvers.numerics.model.chart import Chart
from probeselect.solvers.numerics.model.walls import Walls
from probeselect.solvers.protocol import Array, Layout, Limits, Region, Samples

# The step of the differences that give the slopes of cheap constraints.
DIFFERENCE = 1e-7


class Columns:
    """The first `terms` are the objective: residuals if `squared`, or else one value.

    The simulation's constraints follow, and then the cheap ones. An equality is there with both
    signs. `roomy` says which constraints a step should aim to be well inside.
    """

    def __init__(self, layout: Layout, limits: Limits | None) -> None:
        self._limits = limits
        self.squared = bool(layout.residuals)
        self.terms = layout.residuals or 1
        self.cheap = 0 if limits is None else len(limits.equal) + int(limits.equal.sum())
        count = layout.constraints + 2 * layout.equalities + self.cheap
        self.roomy = np.arange(count) < layout.constraints
        self._slopes_at: Array = np.empty(0)
        self._slopes: Array = np.empty(0)

    def rows(self, samples: Samples) -> Array:
        values, residuals, constraints, equalities = samples.layout.split(samples.outputs)
        parts = [residuals if self.squared else values, constraints, equalities, -equalities]
        if self.cheap:
            # The run has moved these points inside, so any excess is rounding.
            parts.append(np.minimum(self._cheap_levels(samples.points), 0))
        return np.concatenate(parts, axis=1)

    def misfits(self, rows: Array) -> Array:
        """The largest residual of each row, or 0 if there are none."""
        return np.asarray(np.abs(rows[..., : self.terms]).max(axis=-1) * self.squared)

    def cheap_slopes(self, region: Region, point: Array) -> Array:
        """A column for each cheap constraint."""
        if not self.cheap:
            return np.empty((len(point), 0))
        if np.array_equal(point, self._slopes_at):
            return self._slopes
        steps = np.maximum(DIFFERENCE * np.maximum(np.abs(point), 1), region.grain_at(point))
        steps = np.where(point + steps > region.upper, -steps, steps)
        levels = self._cheap_levels(np.vstack([point, point + np.diag(steps)]))
        slopes: Array = (levels[1:] - levels[0]) / steps[:, None]
        slopes[~np.isfinite(slopes)] = 0
        self._slopes_at, self._slopes = point, slopes
        return slopes

    def cheap_walls(self, chart: Chart, row: Array) -> Walls:
        """The cheap constraints as they are at the centre, whose outputs are `row`."""
        if not self.cheap:
            return Walls.none(len(chart.centre))
        normals = self.cheap_slopes(chart.region, chart.centre).T @ chart.frame
        lengths = np.hypot.reduce(normals, axis=1) + np.finfo(float).tiny
        return Walls(normals / lengths[:, None], -row[-self.cheap :] / lengths)

    def _cheap_levels(self, points: Array) -> Array:
        assert self._limits is not None
        margins = self._limits.margins(points)
        return np.concatenate([-margins, margins[:, self._limits.equal]], axis=1)


@dataclass(frozen=True)
class Merit:
    """The objective plus a price on the violation, with each output in a unit of its own."""

    columns: Columns
    unit: float
    units: Array
    price: float

    def of_value(self, change: float) -> float:
        """A change in the objective's value, in the merit's unit."""
        return change / self.unit / (self.unit if self.columns.squared else 1)

    def __call__(self, rows: Array) -> Array:
        part = rows[..., : self.columns.terms] / self.unit
        values = (part * part).sum(axis=-1) if self.columns.squared else part[..., 0]
        excess = np.maximum(rows[..., self.columns.terms :], 0) / self.units
        return np.asarray(values + self.price * np.sqrt((excess * excess).sum(axis=-1)))
