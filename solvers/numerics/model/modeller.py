"""The evaluations near a descent, and what they have taught it about how to model them."""

import math

import numpy as np

from probeselect.solvers.numerics.model.chart import Chart
from probeselect.solvers.numerics.model.kriging import Kriging, rescaled, usual_variances
from probeselect.solvers.numerics.model.outputs import BYSTANDER, OutputModel
from probeselect.solvers.numerics.model.table import Columns
from probeselect.solvers.protocol import Array

# It keeps twice the points that a quadratic needs, as far as time and memory allow.
SURPLUS, MOST_POINTS, MOST_NUMBERS = 2.0, 90, 10**7
# Outputs that change this many times more than the last model's would, as on an exponential
# wall, say little about the centre.
WILD = 3.0
# The other warp takes over when its log-likelihood is higher by this much.
EVIDENCE = 0.3
# Residuals that grow by this factor over a probe may be on a wall that no polynomial follows.
STEEP = 20.0
# A broken constraint's unit grows no faster than this. Up an exponential wall its slope grows as
# fast as its value, and the merit would never notice.
UNIT_GROWTH = 1.1


class Modeller:
    """`noise` is the deviation of the merit that it has found, in the models' unit."""

    def __init__(self, columns: Columns, point: Array, row: Array) -> None:
        d = len(point)
        self.columns, self.points, self.rows = columns, point[None], row[None]
        wanted = min(SURPLUS * d * (d + 3) / 2, MOST_POINTS, MOST_NUMBERS / len(row))
        self.capacity = int(max(wanted, d + min(d, MOST_POINTS))) + 4
        self.variances = usual_variances()
        self.noise = self._unit = 0.0
        # Weighs changes in the outputs so that a usual one over the radius has length 1.
        self._gauge = np.zeros(len(row))
        self._radius = 0.0
        self._largest = np.full(len(columns.roomy), np.inf)

    def add(self, points: Array, rows: Array) -> None:
        self.points = np.concatenate([self.points, points])
        self.rows = np.concatenate([self.rows, rows])

    def wall(self, row: Array) -> tuple[Array, Array] | None:
        """The top and the foot of a wall in the residuals, if these outputs are at either."""
        sizes = self.columns.misfits(self.rows)
        size, top, foot = self.columns.misfits(row), sizes.argmax(), sizes.argmin()
        centre = self.points[np.abs(sizes - size).argmin()]
        if size > STEEP * sizes[foot]:
            return centre, self.points[foot]
        return (self.points[top], centre) if sizes[top] > STEEP * size else None

    def design(self, chart: Chart, row: Array) -> tuple[Kriging, Array, Array]:
        """The kriging about a centre with these outputs, its points, and the outputs' changes."""
        factor, self._radius = chart.radius / (self._radius or chart.radius), chart.radius
        self.variances, self._gauge = rescaled(self.variances, factor), self._gauge / factor
        steps = chart.steps(self.points)
        lengths = np.sqrt((steps * steps).sum(axis=1))
        if len(lengths) > self.capacity:
            kept = np.sort(lengths.argsort(kind="stable")[: self.capacity])
            self.points, self.rows = self.points[kept], self.rows[kept]
            steps, lengths = steps[kept], lengths[kept]
        others = lengths > 0
        changes, lengths = self.rows[others] - row, lengths[others]
        wildness = np.linalg.norm(changes * self._gauge, axis=1) / (lengths + lengths**2)
        if len(wildness):
            # If nearly all seem wild, it is the last model that was wrong.
            wildness /= max(np.sort(wildness)[: len(chart.centre) // 2 + 1][-1], 1)
        distrust = np.minimum(lengths * wildness / WILD, 1e30) ** 4 * (wildness > 1)
        return Kriging(steps[others], self.variances, distrust), self.points[others], changes

    def fit(self, chart: Chart, row: Array, multipliers: Array) -> tuple[Chart, OutputModel]:
        """The likelier of the models with and without the warp, and the chart that it lives in."""
        if not self._unit:
            sizes = np.abs(self.rows[:, : self.columns.terms]).max(axis=1)
            self._unit = float(sizes[0] or sizes.max())
        cheap = self.columns.cheap_slopes(chart.region, chart.centre)

        def fitted(chart: Chart) -> tuple[OutputModel, Array]:
            kriging, points, changes = self.design(chart, row)
            known = chart.frame.T @ cheap
            return OutputModel(
                kriging,
                self.columns,
                row,
                changes,
                known,
                self._unit or 1,
                self._largest * chart.radius,
            ), points

        model, points = fitted(chart)
        if chart.warp.bendable.any() and len(points) > len(chart.centre):
            warp, pooled = chart.warp.toggled(), model.changes * model.importance(multipliers)
            rival = Kriging(chart.steps(points, warp), self.variances, model.kriging.distrust)
            if rival.surprise(pooled) < model.kriging.surprise(pooled) - EVIDENCE:
                chart = Chart(chart.region, warp, chart.centre, chart.frame)
                model, _ = fitted(chart)
        return chart, model

    def adapt(self, model: OutputModel, importance: Array) -> None:
        """Learn the variances and the usual changes from the latest model."""
        size = float(np.linalg.norm(model.sizes * importance))
        self.noise = math.sqrt(self.variances[-1]) * size
        self.variances = model.kriging.likelier_variances(model.weights * importance, size)
        broken = model.centre[model.terms :] > 0
        self._largest = np.where(broken, UNIT_GROWTH * model.units / self._radius, np.inf)
        objective = np.full(self.columns.terms, importance[0] / model.unit)
        limits = np.maximum(importance[model.terms :], BYSTANDER * model.steepness)
        self._gauge = np.concatenate([objective, limits / model.units])
        self._gauge /= float(np.linalg.norm(model.slopes * importance)) + size or math.inf
