"""A trust region on a quadratic model, which learns from every evaluation."""

import math
from collections import deque

import numpy as np

from probeselect.solvers.local import Local
from probeselect.solvers.numerics.interpolation import Model, eigen, interpolate
from probeselect.solvers.numerics.newton import newton_step, trust_shift
from probeselect.solvers.protocol import Array
from probeselect.solvers.restarting import EPSILON, reach
from probeselect.solvers.traits import Profile

# The model keeps twice the points that a quadratic needs, as far as time allows.
SURPLUS = 2
MOST_POINTS = 120
# A step that gains this share of what was expected widens the region; below POOR, it has failed.
GOOD, POOR = 0.7, 0.1
GROW, SHRINK = 1.8, 0.68
# A step below this share of the radius is more likely a wrong gradient than the minimum.
SHORT = 0.3
# Below this certainty, a failure is blamed on the gradient and not on the radius, for at most
# this many failures a variable.
DOUBT = 3.0
EXCUSES = 1.5
# At each step the region goes this share of the way to the shape of the model's contours. The
# slope counts as some curvature on every axis, which keeps it round where f is nearly linear.
ADAPTATION = 0.22
ROUNDING = 0.5
LONGEST_AXIS, SHORTEST_AXIS = 0.5, 1e-14


class TrustRegion(Local):
    """The region is the ellipsoid whose axes are the columns of `frame`.

    Models are fitted in its coordinates, so that once it has the shape of the contours, an
    ill-conditioned objective is as easy as a round one. A step takes time cubic in the dimension.
    """

    # Above 20 variables a step takes milliseconds. The first needs two points a variable.
    profile = Profile(copes=frozenset({"parallel", "rough"}), largest=20, setup=2.5)

    def _descend_from(self, point: Array, value: float, shape: Array | None, step: float) -> None:
        d = len(point)
        self.frame = step * (np.eye(d) if shape is None else shape)
        self.hessian = np.zeros((d, d))
        self.points, self.values = point[None], np.array([value])
        self.capacity = max(min(SURPLUS * d * (d + 3) // 2, MOST_POINTS), 2 * d) + 2
        ends = self.region.clip(point + np.stack([self.frame.T, -self.frame.T]))
        room = np.linalg.norm(ends - point, axis=2, keepdims=True)
        # Where a bound blocks one end of an axis, both points go on the other side.
        self.next = np.where(room < SHORT * room[::-1], (point + ends[::-1]) / 2, ends).reshape(
            -1, d
        )
        self.expected = 0.0  # the gain that the model promised; none for a point that only probes
        self.length = 1.0
        self.unit = 0.0
        self.fit = 0.5
        self.misses = 0
        self.trail: deque[float] = deque(maxlen=3 * d + 10)

    def _next_points(self) -> Array:
        return self.next

    def _advance(self, values: Array) -> None:
        gain = self.values.min() - values.min()
        self._remember(self.asked, values)
        if len(self.values) < 2 or not self.unit:
            self.stalled = True
            return
        failed = self._judge(gain, self.expected)
        if values.max() == np.inf:
            self._resize(SHRINK**2)
        self._watch(self._plan(failed))

    def _remember(self, points: Array, values: Array) -> None:
        finite = values < np.inf
        self.points = np.concatenate([self.points, points[finite]])
        self.values = np.concatenate([self.values, values[finite]])
        self.unit = self.unit or float(np.abs(self.values).max())

    def _judge(self, gain: float, expected: float) -> bool:
        """Resize the region after a step that gained enough. Returns whether it failed."""
        if not expected:
            return False
        ratio = gain / self.unit / expected
        self.fit += (min(max(ratio, 0), 1) - self.fit) / 10
        failed = bool(ratio <= POOR)
        self.misses = 0 if ratio > GOOD else self.misses + failed
        if not failed:
            self._resize(max((GROW if ratio > GOOD else 1) * self.length, SHRINK))
        return failed

    def _watch(self, variation: float) -> None:
        self.trail.append(self.search_value)
        if len(self.trail) == self.trail.maxlen:
            # A tenth of what the model varies over the region is a generous guess at what is left.
            hope = max(self.trail[0] - self.search_value, variation * self.unit / 10)
            self.stalled |= self._is_negligible(hope)

    def _resize(self, factor: float) -> None:
        self.frame = self.frame * factor
        self.hessian = self.hessian * factor**2

    def _fit(self, centre: Array, inverse: Array) -> Model:
        steps = (self.points - centre) @ inverse.T
        changes = (self.values - self.search_value) / self.unit
        squares = np.einsum("ij,ij->i", steps, steps)
        others = squares > 0
        if len(squares) > self.capacity:
            kept = np.ones(len(squares), dtype=bool)
            kept[(-squares).argsort(kind="stable")[: -self.capacity]] = False
            self.points, self.values = self.points[kept], self.values[kept]
            others &= kept
        used = others.nonzero()[0]
        if not len(used):
            raise np.linalg.LinAlgError("all points coincide")
        return interpolate(steps.take(used, axis=0), changes[used], self.hessian)

    def _plan(self, failed: bool) -> float:
        """Choose the next point and reshape the region. Returns how much the model varies in it."""
        centre, inverse = self.search_point, np.asarray(np.linalg.inv(self.frame), dtype=float)
        model = self._fit(centre, inverse)
        bends, axes = eigen(model.hessian)
        frame, inverse, slopes = self.frame @ axes, axes.T @ inverse, model.gradient @ axes
        steepness = math.sqrt(slopes @ slopes)
        curvatures = np.abs(bends)
        variation = steepness + float(curvatures.sum()) / len(bends)
        if not 0 < variation < math.inf:
            raise np.linalg.LinAlgError("the model is flat or not finite")

        doubtful = model.certainty < DOUBT and self.misses <= EXCUSES * len(centre)
        radius = SHRINK * max(self.length, SHRINK) if failed and not doubtful else 1.0
        move = self._best_move(centre, frame, inverse, slopes, bends, radius)
        self.length = math.sqrt(move @ move) / radius
        probed, self.expected = not self.expected, -float(slopes @ move + bends @ move**2 / 2)
        useless = not self.expected > EPSILON * abs(self.search_value / self.unit)
        if useless or (doubtful and (failed or (self.length < SHORT and not probed))):
            radius *= 1.0 if doubtful else SHORT
            move, shortfall = self._probe(centre, frame, inverse, radius * model.blind_spot @ axes)
            radius *= SHRINK if shortfall else 1.0
            self.expected = 0.0
        self.next = (centre + frame @ move)[None]
        self.misses = 0 if radius < 1 else self.misses

        costs = np.log(curvatures + ROUNDING * steepness + math.sqrt(EPSILON) * variation)
        stretch = radius * np.exp(ADAPTATION / 2 * (costs.sum() / len(costs) - costs))
        lengths = np.sqrt(np.einsum("ij,ij->j", frame, frame)) / reach(centre)
        stretch = np.minimum(stretch, LONGEST_AXIS / lengths)
        self.frame, self.hessian = frame * stretch, np.diag(bends * stretch**2)
        self.stalled = bool(lengths.max() < SHORTEST_AXIS)
        return variation

    def _best_move(
        self,
        centre: Array,
        frame: Array,
        inverse: Array,
        slopes: Array,
        bends: Array,
        radius: float,
    ) -> Array:
        """The model's minimum within the radius and the bounds, along the frame's axes."""
        shift = trust_shift(bends, slopes, radius)
        move = -slopes / (bends + shift)
        goal = centre + frame @ move
        if (self.region.clip(goal) == goal).all():
            return move
        convex = np.abs(bends) + EPSILON * np.abs(slopes).max()
        # Bounds shorten the step, so the shift is eased until it about fills the radius again.
        for _ in range(3):
            factor = frame / np.sqrt(convex + shift)
            move = inverse @ newton_step(self.region, centre, slopes @ inverse, factor)
            share = math.sqrt(move @ move) / radius
            if share > SHRINK or shift < convex.min() / 10:
                break
            shift *= share
        return move

    def _probe(
        self, centre: Array, frame: Array, inverse: Array, move: Array
    ) -> tuple[Array, bool]:
        """A move or its opposite as the bounds allow, and whether they leave too little of it."""
        ends = self.region.clip(centre + np.outer([1, -1], frame @ move))
        moves = (ends - centre) @ inverse.T
        shares = np.abs(moves @ move) / (move @ move)
        side = int(shares[0] < SHRINK * shares[1])
        return moves[side], not shares[side] > SHORT

    def _local_shape(self) -> Array | None:
        return self.frame

    def _local_measures(self) -> tuple[float, float]:
        return float(np.linalg.norm(self.frame, axis=0).max()), self.fit
