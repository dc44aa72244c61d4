"""A trust region on a quadratic model, which learns from every evaluation."""

import math
from collections import deque

import numpy as np

from probeselect.solvers.local import FIRST_RADIUS, Local
from probeselect.solvers.numerics.ellipsoid import Ellipsoid
from probeselect.solvers.numerics.interpolation import eigen, inverted, row_squares
from probeselect.solvers.numerics.neighbourhood import Neighbourhood
from probeselect.solvers.numerics.opening import axis_ends, uncovered
from probeselect.solvers.protocol import Array, Findings
from probeselect.solvers.restarting import EPSILON, reach
from probeselect.solvers.traits import Profile

# A step that gains this share of what was expected widens the region. Below POOR it has failed,
# and below AWFUL no doubt about the gradient excuses it.
GOOD, POOR, AWFUL = 0.6, 0.1, -5.0
GROW, SHRINK = 1.8, 0.68
# A step below this share of the radius is more likely a wrong gradient than the minimum.
SHORT = 0.3
# Below this certainty, a failure is blamed on the gradient, for at most this many failures a
# variable. One such failure a variable shrinks the region by EASE.
DOUBT, EXCUSES, EASE = 3.5, 1.5, 0.45
# The length of a probe in radii: longer ones meet higher terms, and shorter ones tell little.
PROBE = 0.75
# At each step the region goes this share of the way to the shape of the model's contours. The
# slope counts as some curvature on every axis, which keeps it round where f is nearly linear.
ADAPTATION = 0.22
ROUNDING = 0.5
LONGEST_AXIS, SHORTEST_AXIS = 0.5, 1e-14
# It takes over as wide as the known points lie, but no narrower than this share of the usual.
NARROWEST = 0.1
# Better optima often lie near good ones, so this share of the restarts hop from the best point.
HOPS, HOP = 0.15, 0.2
# A model with its minimum in sight is not wrong by this factor about what is left to gain.
SURPRISE = 30.0
# A descent that has lately gained less than this share of its distance from the best value gives
# way to a restart, which here costs little.
HOPELESS = 0.1
# The region widens while the model varies by less than this many errors of a value across it. With
# fewer, the slope along a valley's floor is lost, and the descent ends there.
AUDIBLE = 20.0


class TrustRegion(Local):
    """The region is the ellipsoid whose axes are the columns of `frame`.

    Models are fitted in its coordinates, so that once it has the shape of the contours, an
    ill-conditioned objective is as easy as a round one. A step takes time cubic in the dimension.
    """

    # Above 20 variables others do as well in far less time. It opens with up to two points each.
    profile = Profile(copes=frozenset({"parallel", "rough"}), largest=20, setup=2.5)

    next: Array | None
    spare: Array | None  # the other end of the axis that is being explored

    def inherit(self, findings: Findings) -> None:
        searches = self.searches
        super().inherit(findings)
        if self.searches == searches and self.starts is None:
            self.near.absorb(findings.points, findings.values, self.frame)

    def _starting_points(self) -> Array:
        points = super()._starting_points()
        self.hopped = self.best_value < math.inf and self.rng.random() <= HOPS
        if not self.hopped:
            return points
        hops = HOP * reach(self.best_point) * self.rng.standard_normal(points.shape)
        return self.best_point + hops

    def _descend_from(self, point: Array, value: float, shape: Array | None, step: float) -> None:
        d, (points, values) = len(point), self.earlier
        if len(values) > 2 * d:
            spacing = math.sqrt(np.sort(row_squares(points - point))[2 * d])
            step = max(min(spacing, max(step, FIRST_RADIUS * reach(point))), NARROWEST * step)
        self.frame = step * (np.eye(d) if shape is None else shape)
        self.hessian = np.zeros((d, d))
        self.near = near = Neighbourhood(point, value)
        near.absorb(points, values, self.frame)
        # Points on a plateau have yet to show any slope.
        sloping = near.points[near.values > value] - point
        self.unexplored = uncovered(sloping @ np.linalg.pinv(self.frame).T)
        self.next = self.spare = None
        self.expected = 0.0  # the gain that the model promised; none for a point that only probes
        self.length, self.ratio, self.fit = 1.0, 1.0, 0.5
        self.misses = 0
        self.restarted = value > self.best_value
        self.trail: deque[float] = deque(maxlen=3 * d + 10)

    def _next_points(self) -> Array:
        if self.next is None and self.unexplored:
            axis = self.frame[:, self.unexplored.pop(0)]
            self.next, self.spare = axis_ends(self.region, self.search_point, axis)
        if self.next is None:
            self.next = self._plan(failed=False)
        return self.next[None]

    def _advance(self, values: Array) -> None:
        value, spare = float(values[0]), self.spare
        gain = self.near.values.min() - value
        self.near.add(self.asked[0], value)
        self.next = self.spare = None
        # An axis that leads downhill moves the centre, and needs no second point.
        if spare is not None and not gain > 0:
            self.next = spare
        elif not self.unexplored:
            self.next = self._plan(self._judge(gain, self.expected))

    def _judge(self, gain: float, expected: float) -> bool:
        """Resize the region after a step that gained enough, or crashed. Returns if it failed."""
        if gain == -math.inf:
            self._resize(SHRINK**2)
        if not expected:
            return False
        self.ratio = ratio = gain / self.near.unit / expected
        self.fit += (min(max(ratio, 0), 1) - self.fit) / 10
        failed = bool(ratio <= POOR)
        self.misses = 0 if ratio > GOOD else self.misses + failed
        if not failed:
            self._resize(max((GROW if ratio > GOOD else 1) * self.length, SHRINK))
        return failed

    def _resize(self, factor: float) -> None:
        self.frame = self.frame * factor
        self.hessian = self.hessian * factor**2

    def _plan(self, failed: bool) -> Array:
        """The next point. This also reshapes the region, and sees whether the descent is over."""
        centre, inverse = self.search_point, inverted(self.frame)
        model = self.near.model(centre, self.frame, inverse, self.hessian, self.noise)
        bends, axes = eigen(model.hessian)
        space = Ellipsoid(self.region, centre, self.frame @ axes, axes.T @ inverse)
        slopes, curvatures, d = model.gradient @ axes, np.abs(bends), len(bends)
        steepness = math.sqrt(slopes @ slopes)
        variation = steepness + float(curvatures.sum()) / d
        if not 0 < variation < math.inf:
            raise np.linalg.LinAlgError("the model is flat or not finite")

        doubtful = model.certainty < DOUBT and self.misses <= EXCUSES * d
        radius = SHRINK * max(self.length, SHRINK) if failed else 1.0
        if failed and doubtful and self.restarted:
            radius = 1.0  # a restart stays wide for longer, to see past ripples
        elif failed and doubtful:
            radius = SHRINK if self.ratio < AWFUL else EASE ** (1 / d)
        move = space.best_move(slopes, bends, radius)
        self.length, probed = math.sqrt(move @ move) / radius, not self.expected
        self.expected = model.flattening.real_gain(-float(move @ (slopes + bends * move / 2)))
        self._watch(variation, sure=not (failed or doubtful or probed) and self.length < SHRINK)
        useless = not self.expected > EPSILON * abs(self.search_value / self.near.unit)
        if useless or (doubtful and (failed or (self.length < SHORT and not probed))):
            radius *= 1.0 if doubtful else SHORT
            move, share = space.either_way(PROBE * radius * model.blind_spot() @ axes)
            radius *= 1.0 if share > SHORT else SHRINK
            self.expected = 0.0
        self.misses = 0 if radius < 1 and not doubtful else self.misses
        if variation * self.near.unit < AUDIBLE * self.noise:
            radius = 1 / SHRINK

        costs = np.log(curvatures + (ROUNDING * steepness + math.sqrt(EPSILON) * variation))
        stretch = radius * np.exp(ADAPTATION / 2 * (costs.sum() / d - costs))
        lengths = np.sqrt(row_squares(space.frame.T)) / reach(centre)
        stretch = np.minimum(stretch, LONGEST_AXIS / lengths)
        self.frame, self.hessian = space.frame * stretch, np.diag(bends * stretch * stretch)
        self.stalled |= bool(lengths.max() < SHORTEST_AXIS)
        return np.asarray(centre + space.frame @ move)

    def _watch(self, variation: float, sure: bool) -> None:
        """Stall if too little is left to gain. A model that is `sure` has its minimum in sight."""
        unit, behind = self.near.unit, self.search_value - self.best_value
        self.stalled = bool(sure and 0 < SURPRISE * self.expected * unit < behind)
        self.trail.append(self.search_value)
        if len(self.trail) == self.trail.maxlen:
            # A tenth of what the model varies over the region is a generous guess at what is left,
            # but for what it varies only to be heard above the noise.
            left = (variation * unit - 2 * AUDIBLE * self.noise) / 10
            hope = max(self.trail[0] - self.search_value, left)
            self.stalled |= self._is_negligible(hope) or bool(hope < HOPELESS * behind)

    def _local_shape(self) -> Array | None:
        return self.frame

    def _local_measures(self) -> tuple[float, float]:
        return float(np.linalg.norm(self.frame, axis=0).max()), self.fit
