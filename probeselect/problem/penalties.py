"""Constraints that come out of the objective: when they hold, and what breaking them costs."""

import math

import numpy as np

from probeselect.solvers.protocol import Array, Layout, Samples

# An equality holds within this share of its typical size: about what seven printed digits allow.
EQUALITY_TOLERANCE = 1e-6
# A weight is this many times the objective's slope over the constraint's. A penalty is exact once
# it outweighs the multiplier, which is that ratio if the constraint is the only active one.
EXCESS = 3.0
# New weights restart searches, so old ones stay unless they are this many times too heavy.
TOO_HEAVY = 30.0
# Or too light, and then they grow by this factor at least. That shows when the points around the
# lowest loss lie within this share of its distance from a constraint, or when it runs away.
BOOST, CONVERGED = 5.0, 0.2
NEGLIGIBLE, RUNAWAY = 1e-7, 3.0
# Under noise, solvers aim this many deviations inside, so that the mean of a few repeats holds.
CAUTION = 1.5
# Weights and shortfalls stay finite, so that they can still be compared.
LARGEST = 1e300


class Penalties:
    """An exact penalty. Its weights and tolerances come from the outputs, and so have no units.

    It reads rows of a `Layout`, whose last columns are the constraints and then the equalities.
    `noise` holds their deviations.
    """

    def __init__(self, layout: Layout, first: Array) -> None:
        self._count = layout.constraints + layout.equalities
        self._equal = np.arange(self._count) >= layout.constraints
        self._sizes = np.abs(first[-self._count :])
        self._sizes[self._sizes == 0] = 1.0
        self._weights = (abs(first[0]) or 1.0) / self._sizes
        self._tolerances = np.zeros(self._count)
        self._raised = np.zeros(self._count, dtype=bool)
        self._early_sizes: Array | None = None
        self.noise = np.zeros(self._count)

    def cautious(self, rows: Array) -> Array:
        """Rows with the inequalities tightened by the noise."""
        if not self.noise.any():
            return rows
        rows = rows.copy()
        rows[..., -self._count :] += CAUTION * self.noise * ~self._equal
        return rows

    def shortfall(self, row: Array, measured: bool) -> float:
        """0 if a row is feasible, and otherwise its violations in their typical sizes."""
        violations = self._violations(row if measured else self.cautious(row))
        if (violations <= np.maximum(self._tolerances, CAUTION * self.noise * self._equal)).all():
            return 0.0
        with np.errstate(all="ignore"):
            return float(np.clip((violations / self._sizes).sum(), math.ulp(0), LARGEST))

    def losses(self, rows: Array) -> Array:
        return self.weighed(self.cautious(rows))

    @np.errstate(all="ignore")
    def weighed(self, rows: Array) -> Array:
        """The losses of rows that are `cautious` already, as those of `Samples` are."""
        losses = rows[..., 0] + self._violations(rows) @ self._weights
        return np.where(np.isfinite(losses), losses, np.inf)

    def loss_noise(self, deviation: float) -> float:
        """The deviation of a loss where the constraints are active, given that of the value."""
        return math.hypot(deviation, *self._weights * self.noise / EXCESS)

    @np.errstate(all="ignore")
    def review(self, samples: Samples) -> bool:
        """Learn from the slopes near the lowest loss. Returns whether the weights have changed."""
        finite = np.isfinite(samples.outputs[:, 0])
        points, rows = samples.points[finite], samples.outputs[finite]
        if len(rows) < 2:
            return False
        centre = self.weighed(rows).argmin()
        distances = np.linalg.norm(points - points[centre], axis=1)
        others = np.flatnonzero(distances > 0)
        if not len(others):
            return False
        # Twice as many points as finite differences put close by.
        others, close = others[distances[others].argsort()], 4 * points.shape[1]
        near, radius = others[: max(len(others) // 4, close)], distances[others[:close]].max()
        changes = np.delete(rows[near] - rows[centre], np.s_[1 : -self._count], axis=1)
        slopes = np.abs(changes) / distances[near, None]
        first = self._early_sizes is None
        self._measure(rows, slopes[:, 1:].max(axis=0))
        typical = _typical(slopes)
        wanted = EXCESS * typical[0] / typical[1:]
        outside = self._violations(rows[centre]) / typical[1:]
        # A search along a constraint's edge sees little of its slope, so `wanted` can mislead.
        light = outside > np.clip(radius / CONVERGED, NEGLIGIBLE, RUNAWAY)
        light &= outside < np.inf
        heavy = (TOO_HEAVY * wanted < self._weights) & ~self._raised
        fresh = (first | heavy) & (wanted > 0) & (wanted < np.inf)
        self._weights = np.where(fresh, wanted, self._weights)
        self._weights[light] = np.fmax(BOOST * self._weights, wanted)[light].clip(max=LARGEST)
        self._raised |= light
        return bool((light | (fresh & self._violations(rows).any(axis=0))).any())

    def _measure(self, rows: Array, slopes: Array) -> None:
        if self._early_sizes is None:
            self._early_sizes = np.median(np.abs(rows[:, -self._count :]), axis=0)
        # Either alone may be wild: the first values on a steep wall, and slopes under jitter.
        sizes = np.where(self._early_sizes > 0, np.fmin(self._early_sizes, slopes), slopes)
        self._sizes = np.where(slopes > 0, sizes, self._sizes)
        self._tolerances = np.where(slopes > 0, EQUALITY_TOLERANCE * sizes, self._tolerances)
        self._tolerances *= self._equal

    def _violations(self, rows: Array) -> Array:
        values = rows[..., -self._count :]
        return np.where(self._equal, np.abs(values), np.maximum(values, 0))


def _typical(slopes: Array) -> Array:
    """Each column's median but for zeros: most moves along an axis leave a sparse output alone."""
    middle = len(slopes) - 1 - np.count_nonzero(slopes, axis=0) // 2
    return np.asarray(np.sort(slopes, axis=0)[middle.clip(0), np.arange(slopes.shape[1])])
