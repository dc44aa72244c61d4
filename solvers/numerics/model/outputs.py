"""A model of an objective and its constraints, from a table with a row for each evaluation."""

import math

import numpy as np

from probeselect.solvers.numerics.model.kriging import Kriging
from probeselect.solvers.numerics.model.table import Columns
from probeselect.solvers.protocol import Array

# A constraint within reach matters this much, beside the objective, before it has a multiplier.
BYSTANDER = 0.1
# A constraint's unit is at least this share of its slack, as one that is flat here may not stay so.
SLACK = 0.3
# A step towards an equality comes about this many times nearer.
CONTRACTION = 20.0
# The region narrows where residuals are steep as if by this share of curvature. The slope counts
# as some curvature on every axis, which keeps it round where the outputs are nearly linear.
STIFFNESS, ROUNDING = 0.3, 0.7


class OutputModel:
    """The outputs as functions of a step from the best point.

    They are in `units`: the given one for the objective, and its slope for each constraint.
    """

    def __init__(
        self,
        kriging: Kriging,
        columns: Columns,
        centre: Array,
        changes: Array,
        known_slopes: Array,
        unit: float,
        largest_units: Array,
    ) -> None:
        self.kriging, self.columns = kriging, columns
        self.unit, terms = unit, columns.terms
        objective = np.vstack([centre[:terms], changes[:, :terms]]) / unit
        if terms > 2 * len(objective):
            # Residuals count only by their lengths and angles, which a rotation keeps.
            objective = np.asarray(np.linalg.qr(objective.T, mode="r")).T
        self.terms = terms = objective.shape[1]
        levels, changes = centre[columns.terms :], changes[:, columns.terms :]
        scales = np.abs(np.vstack([levels, changes])).max(axis=0)
        scales[scales == 0] = 1.0
        changes = np.hstack([objective[1:], changes / scales])
        slopes, weights, sizes = kriging.fit(
            changes,
            known_slopes / scales[len(scales) - known_slopes.shape[1] :],
        )
        spans = np.linalg.norm(slopes[:, terms:], axis=0) + 0.1 * sizes[terms:]
        spans = np.maximum(spans, np.maximum(1e-8 * levels, -SLACK * levels) / scales) + 1e-100
        spans = np.where(levels > 0, np.minimum(spans, largest_units / scales), spans)
        self.units = scales * spans
        spans = np.append(np.ones(terms), spans)
        self.centre = np.append(objective[0], levels / self.units)
        self.slopes, self.weights, self.sizes = slopes / spans, weights / spans, sizes / spans
        self.changes = changes / spans
        self.sloping = columns.roomy & self.slopes[:, terms:].any(axis=0)
        self.errors = self.sizes[terms:] * columns.roomy
        if not np.isfinite(self.weights.sum() + self.slopes.sum()):
            raise np.linalg.LinAlgError("the outputs are beyond floating point")
        self.steepness = float(np.linalg.norm(self.slopes[:, :terms] @ self._pulls(self.centre)))

    def at(self, step: Array) -> Array:
        curved = self.kriging.shared(self.kriging.steps @ step) @ self.weights
        return np.asarray(self.centre + step @ self.slopes + curved)

    def value(self, outputs: Array) -> float:
        part = outputs[: self.terms]
        return float(part @ part if self.columns.squared else part[0])

    def violation(self, outputs: Array) -> float:
        excess = np.maximum(outputs[self.terms :], 0)
        return math.sqrt(excess @ excess)

    def restorations(self, tolerance: float) -> int:
        """About how many steps would bring the centre inside, and this near to any equalities."""
        levels, roomy = self.centre[self.terms :], self.columns.roomy
        missed = levels[~roomy].max(initial=tolerance) / tolerance
        return max(2 * bool((levels[roomy] > 0).any()), math.ceil(math.log(missed, CONTRACTION)))

    def expand(self, step: Array, multipliers: Array) -> tuple[Array, Array, Array, Array]:
        """The objective's gradient, the Lagrangian's Hessian, the constraints and their rows."""
        values, first, second = self.kriging.terms(step)
        known, terms = self.kriging.steps, self.terms
        outputs = self.centre + step @ self.slopes + values @ self.weights
        slopes = self.slopes + (known.T * first) @ self.weights
        pulls = self._pulls(outputs)
        hessian = (
            known.T * (second * (self.weights @ np.concatenate([pulls, multipliers])))
        ) @ known
        if self.columns.squared:
            hessian += 2 * slopes[:, :terms] @ slopes[:, :terms].T
        return slopes[:, :terms] @ pulls, hessian, outputs[terms:], slopes[:, terms:].T

    def constraints(self, step: Array) -> tuple[Array, Array]:
        values, first, _ = self.kriging.terms(step)
        slopes, weights = self.slopes[:, self.terms :], self.weights[:, self.terms :]
        levels = self.centre[self.terms :] + step @ slopes + values @ weights
        return levels, (slopes + (self.kriging.steps.T * first) @ weights).T

    def importance(self, multipliers: Array) -> Array:
        """What an error in each output costs."""
        pull = float(np.linalg.norm(self._pulls(self.centre))) or 1.0
        near = self.centre[self.terms :] > -1
        floor = BYSTANDER * (self.steepness or 1.0) * near
        return np.append(np.full(self.terms, pull), multipliers + floor)

    def difficulty(self, importance: Array, slope: float) -> Array:
        """A matrix that is large in the directions where steps should be short."""
        known, weights = self.kriging.steps, self.weights * importance
        # The sum of the squares of all the outputs' Hessians.
        matrix = 4 * known.T @ ((weights @ weights.T) * (known @ known.T)) @ known
        if self.columns.squared:
            slopes = STIFFNESS * importance[0] * self.slopes[:, : self.terms]
            matrix += slopes @ slopes.T
        return np.asarray(matrix + (ROUNDING * slope) ** 2 * np.eye(len(matrix)))

    def _pulls(self, outputs: Array) -> Array:
        return 2 * outputs[: self.terms] if self.columns.squared else np.ones(1)
