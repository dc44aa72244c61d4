"""One search under noise: a centre that a regression moves, and an ellipsoid around it."""

import math
from typing import NamedTuple

import numpy as np

from probeselect.solvers.numerics.interpolation import eigen
from probeselect.solvers.numerics.newton import newton_step, trust_shift
from probeselect.solvers.numerics.noise.design import SPAN, draw_offsets, most_telling
from probeselect.solvers.numerics.noise.learner import Learner
from probeselect.solvers.numerics.noise.opening import Opening
from probeselect.solvers.numerics.noise.readings import TWIN_OFFSET, Readings
from probeselect.solvers.numerics.noise.regression import Regression
from probeselect.solvers.numerics.noise.terms import derivatives
from probeselect.solvers.protocol import Array, Region
from probeselect.solvers.restarting import reach

# Steps of these lengths compete, each handicapped by this many standard errors of its gain.
STEP_RADII, CAUTION = (0.25, 0.6, 1.2, 2.4), 0.3
# The lowest of the earlier points are often the luckiest, so their handicap is this much larger.
RETURNING = 4.0
# A step has failed if it falls short by this share of its promise, beyond the noise.
SHORTFALL = 0.8
# The radius goes this share of the way to the one wanted, which is within this factor of it.
RESIZING, MOST_RESIZING = 0.5, 2.0
# A region whose misfit is above this many deviations of the noise is too wide to end in.
MISFIT = 3.0
# At each fit the region goes this share of the way to the shape of the model's contours.
ADAPTATION = 0.7
# The slope and the noise count as this much curvature on every axis. So the region stays round
# where the objective is nearly linear, and no axis shrinks until its curvature is lost in noise.
ROUNDING, DROWNED = 0.5, 6.0
LONGEST_AXIS, SHORTEST_AXIS = 0.6, 1e-13
# A twin of the centre measures the noise once in this many evaluations, for each variable and two.
# The first twins come sooner.
TWIN_SPACING = 3
# Points show the slope on an axis if they spread this many radii along it.
LEAST_SPREAD = 0.3
# Slopes are taken over this many radii, and a point that may fail tells this much less.
NUDGE, FAILING = 0.1, 1e6


class CentreMove(NamedTuple):
    """A `step` to a predicted `height`, which has a standard `error`. `gain` is the most that any
    step promised. A move that `returns` goes to an earlier point.
    """

    step: Array
    height: float
    error: float
    gain: float
    returns: bool


class Basin:
    """The region is the ellipsoid whose axes are the columns of `frame`.

    `level` is the value at the last centre that was evaluated, and `error` is its standard error.
    `calm` counts the evaluations since it last fell by more than the `noise`. When the values are
    flat or rounding has destroyed the model, `advance` raises one of `restarting.BREAKDOWN`.
    """

    def __init__(self, region: Region, centre: Array, frame: Array, noise: float) -> None:
        self._region, self.centre, self.frame, self.noise = region, centre, frame, noise
        self.readings = Readings(region.dimension)
        self.level = self.error = self.variation = self._mark = math.inf
        self.spent = self.calm = self._twinned_at = self._twins = 0
        self.fit = 0.5
        self._opening: Opening | None = Opening(region, centre, frame)
        self._learner: Learner | None = None
        self._inverse = np.linalg.inv(frame)
        self._promised = 0.0

    def distance(self, point: Array) -> float:
        """From the centre, in radii."""
        return float(np.linalg.norm(self._steps(point)))

    def advance(self, rng: np.random.Generator, count: int) -> Array:
        """The points to evaluate next: after the opening, `count` of them."""
        points = self._open()
        if not len(points):
            points = self._next(rng, count)
        self.spent += len(points)
        self.calm += len(points)
        return points

    def _steps(self, points: Array) -> Array:
        return np.asarray((points - self.centre) @ self._inverse.T)

    def _open(self) -> Array:
        """The centre twice and the opening's points, unless the readings tell as much."""
        if self._opening is None or (not self.spent and self._is_surrounded()):
            self._opening = None
            return self.frame[:0]
        points = self._opening.next_points(self.readings, self.noise)
        self.frame, self._inverse = self._opening.frame, np.linalg.inv(self._opening.frame)
        if not len(points):
            self._opening = None
        return points if self.spent else np.vstack([self.centre, self._twin(points[0]), points])

    def _is_surrounded(self) -> bool:
        steps = self._steps(self.readings.points[self.readings.values < math.inf])
        near = steps[np.linalg.norm(steps, axis=1) < SPAN]
        return len(near) > 2 * len(self.centre) and eigen(near.T @ near)[0][0] > LEAST_SPREAD**2

    def _twin(self, towards: Array) -> Array:
        self._twinned_at, self._twins = self.spent, self._twins + 1
        return self.centre + TWIN_OFFSET * (towards - self.centre)

    def _next(self, rng: np.random.Generator, count: int) -> Array:
        d, steps = len(self.centre), self._steps(self.readings.points)
        learner = self._learner = self._learner or Learner(self.readings, steps, self.noise)
        model = learner.fit(steps, self.frame / np.linalg.norm(self.frame, axis=1, keepdims=True))
        self.noise = learner.noise
        move = self._move(learner, model)
        twinned = self.spent - self._twinned_at >= min(self._twins, TWIN_SPACING) * (d + 2)
        points, radius = self._design(learner, model, move, rng, max(count - 1 - twinned, 1))
        factor = self._resizing(learner, model, move, radius)
        centre = self._region.clip(self.centre + self.frame @ move.step)
        self._reshape(learner, model, move.gain, factor)
        self.centre = centre
        learner.level += move.height
        return np.vstack([centre, self._twin(points[0]), points] if twinned else [centre, points])

    def _move(self, learner: Learner, model: Regression) -> CentreMove:
        slopes, hessian = derivatives(model.coefficients, len(self.centre))
        bends, axes = eigen(hessian)
        along, frame, gradient = slopes @ axes, self.frame @ axes, slopes @ self._inverse
        goals = [self.centre]
        for radius in STEP_RADII:
            shift = trust_shift(bends, along, radius)
            factor = frame / np.sqrt(bends + shift)
            goals.append(self.centre + newton_step(self._region, self.centre, gradient, factor))
            if shift < bends[0] / 10:
                break
        steps = np.vstack([self._steps(np.array(goals)), learner.refuges])
        heights, doubts = model.predict(steps)
        apart = doubts - doubts[:, :1]
        remainders = learner.errors(steps, np.zeros(len(steps)))
        remainders -= remainders[0]
        remainders[len(goals) :] = 0
        risks = np.sqrt(np.einsum("ij,ij->j", apart, apart) + remainders)
        risks[len(goals) :] *= RETURNING
        merits = heights + CAUTION * risks
        best = int(np.where(learner.fails(steps) | np.isnan(merits), math.inf, merits).argmin())
        error, gain = np.linalg.norm(doubts[:, 0]), heights[0] - np.nanmin(heights[: len(goals)])
        return CentreMove(steps[best], heights[best], float(error), gain, best >= len(goals))

    def _design(
        self,
        learner: Learner,
        model: Regression,
        move: CentreMove,
        rng: np.random.Generator,
        count: int,
    ) -> tuple[Array, float]:
        """The points that tell most about the slopes at the new centre, and their usual radius."""
        region, d = self._region, len(self.centre)
        offsets = draw_offsets(rng, count, d)
        points = region.snap(region.clip(self.centre + (move.step + offsets) @ self.frame.T))
        steps, nudges, total = self._steps(points), NUDGE * np.eye(d), len(points)
        heights, doubts = model.predict(np.vstack([steps, move.step + nudges, move.step - nudges]))
        slopes = doubts[:, total : total + d] - doubts[:, total + d :]
        errors = learner.errors(steps - move.step, np.abs(heights[:total] - move.height))
        errors[learner.fails(steps)] *= FAILING
        chosen = most_telling(doubts[:, :total], errors, slopes, count)
        return points[chosen], math.exp(np.log(np.linalg.norm(offsets[chosen], axis=1)).mean())

    def _resizing(
        self, learner: Learner, model: Regression, move: CentreMove, radius: float
    ) -> float:
        """Judge the last step. The region follows the most telling points, or a longer step."""
        height, too_wide = (
            float(model.coefficients[0]),
            learner.variances.misfit > MISFIT * self.noise,
        )
        self.level, self.error = learner.level + height, move.error
        if self.level < self._mark - self.noise or too_wide:
            self._mark, self.calm = self.level, 0
        wanted = min(radius, 1 / SPAN) if too_wide else radius
        if not move.returns:
            wanted = max(wanted, math.sqrt(move.step @ move.step))
        failed = bool(self._promised) and height > SHORTFALL * self._promised + 2 * self.noise
        self.fit += (1 - failed - self.fit) / 5
        self._promised = max(height - move.height, 0)
        return float(min(wanted, 1 / MOST_RESIZING if failed else MOST_RESIZING) ** RESIZING)

    def _reshape(self, learner: Learner, model: Regression, gain: float, factor: float) -> None:
        region, d = self._region, len(self.centre)
        slopes, hessian = derivatives(model.coefficients, d)
        gradient = slopes @ self._inverse
        held = np.where(gradient > 0, self.centre <= region.lower, self.centre >= region.upper)
        if (held := held & (gradient != 0)).any():
            # A slope that leads out of the box counts as curvature, so the region lies along it.
            walls = self.frame[held] * gradient[held, None]
            hessian = hessian + (walls.T / np.linalg.norm(walls, axis=1)) @ walls
        bends, axes = eigen(hessian)
        # Higher terms may make an axis steeper than its curvature at the centre.
        ends = model.predict(np.vstack([axes.T, -axes.T]))[0] - model.coefficients[0]
        curvatures = np.maximum(np.abs(bends), ends[:d] + ends[d:])
        self.variation = learner.variation = gain + float(curvatures.mean()) + self.noise
        costs = np.log(curvatures + ROUNDING * gain + DROWNED * self.noise)
        frame = self.frame @ (axes * factor * np.exp(ADAPTATION / 2 * (costs.mean() - costs)))
        axes, lengths, _ = np.linalg.svd(frame)
        size = reach(self.centre)
        if not lengths[0] > SHORTEST_AXIS * size:
            raise np.linalg.LinAlgError("the region has shrunk to a point")
        kept = lengths.clip(SHORTEST_AXIS * size / 10, LONGEST_AXIS * size)
        self.frame, self._inverse = axes * kept, (axes / kept).T
        factor *= math.exp(np.log(kept / lengths).mean())
        learner.variances = learner.variances.rescaled(factor)
