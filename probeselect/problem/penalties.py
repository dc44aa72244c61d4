"""Constraints that come out of the objective: when they hold, and what breaking them costs."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from probeselect.solvers.protocol import Array, Layout, Samples

# An equality holds within this share of the size of its terms: about what seven printed digits
# allow. A variable near zero counts as this share of its range.
EQUALITY_TOLERANCE, LEAST_MAGNITUDE = 1e-6, 1e-7
# Under repeatable jitter it holds within this many deviations of that, up to this share. Scatter is
# jitter once it is this many times what ordinary curvature gives.
JITTERS, LOOSEST, CURVED = 2.0, 1e-3, 10.0
# Within that, a miss costs this many times what it could gain.
SURCHARGE = 10.0
# New tolerances have all points ranked again, so old ones stay while they are within this factor.
RETOLERANCE, MOST_GAUGINGS = 2.0, 5
# A weight is this many times the objective's slope over the constraint's. A penalty is exact once
# it outweighs the multiplier, which is that ratio if the constraint is the only active one.
EXCESS = 3.0
# New weights restart searches, so old ones stay unless they are this many times too heavy.
TOO_HEAVY = 30.0
# Or too light, and then they grow by this factor at least. That shows when the points around the
# lowest loss lie within this share of its distance from a constraint, or when it runs away.
BOOST, CONVERGED = 5.0, 0.2
NEGLIGIBLE, RUNAWAY = 1e-7, 3.0
# Points a variable that count as close by: twice what finite differences put there.
CLOSE = 4
# Under noise, solvers aim this many deviations inside, so that the mean of a few repeats holds.
CAUTION = 1.5
# Weights and shortfalls stay finite, so that they can still be compared.
LARGEST = 1e300
_LEARNT = ("_sizes", "_weights", "_tolerances", "_prices", "_raised")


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
        self._tolerances, self._prices = np.zeros((2, self._count))
        self._raised = np.zeros(self._count, dtype=bool)
        self._reviewed = False
        self.noise = np.zeros(self._count)

    def learnt(self) -> dict[str, Any]:
        return {name.lstrip("_"): getattr(self, name) for name in _LEARNT}

    def recall(self, learnt: Mapping[str, Any]) -> None:
        """Take up what `learnt` gave, as arrays or as lists."""
        given = [learnt.get(name.lstrip("_"), ()) for name in _LEARNT]
        if all(np.shape(numbers) == (self._count,) for numbers in given):
            for name, numbers in zip(_LEARNT, given, strict=True):
                setattr(self, name, np.array(numbers, dtype=getattr(self, name).dtype))
            self._reviewed = True

    def cautious(self, rows: Array, caution: float = 1.0) -> Array:
        """Rows with the inequalities tightened by the noise."""
        if not self.noise.any():
            return rows
        rows = rows.copy()
        rows[..., -self._count :] += caution * CAUTION * self.noise * ~self._equal
        return rows

    def shortfall(self, row: Array, caution: float) -> float:
        """0 if a row is feasible, and otherwise its violations in their typical sizes."""
        return float(self._shortfalls(self.cautious(row, caution)))

    @np.errstate(all="ignore")
    def merits(self, rows: Array) -> Array:
        """Losses for choosing the answer, which should gain nothing by using up a tolerance."""
        if not self._prices.any() or self.noise.any():
            return self.losses(rows)
        return np.asarray(self.losses(rows) + np.nan_to_num(self._violations(rows) @ self._prices))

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

    def gauge(self, samples: Samples, magnitudes: Callable[[Array], Array]) -> bool:
        """Set the equalities' tolerances by their terms at the best point. Returns if they changed.

        `magnitudes` gives each variable's size at a point, in coordinates. The box may be far
        wider than that, and says nothing.
        """
        before = self._tolerances
        for again in range(MOST_GAUGINGS * self._equal.any()):
            wanted = self._tolerances_at_best(samples, magnitudes)
            # Other tolerances may make another point the best, which must then bear them out.
            off = RETOLERANCE * wanted < self._tolerances
            off |= (wanted > RETOLERANCE * self._tolerances) & (not again)
            if not off.any():
                break
            self._tolerances = np.where(off, wanted, self._tolerances)
        return self._tolerances is not before

    @np.errstate(all="ignore")
    def _tolerances_at_best(self, samples: Samples, magnitudes: Callable[[Array], Array]) -> Array:
        order = np.lexsort((self.merits(samples.outputs), self._shortfalls(samples.outputs)))
        if not (found := _neighbourhood(samples, order[0])):
            return self._tolerances
        points, rows, centre, others = found
        near = others[: CLOSE * points.shape[1]]
        steps, changes = points[near] - points[centre], self._columns(rows[near] - rows[centre])
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        # Nearer points weigh more, and the slopes to far ones are too steep on a curved output.
        weights = np.sqrt(lengths.min() / lengths) / lengths
        slopes = np.linalg.pinv(steps * weights, rcond=1e-6) @ (changes * weights)
        sizes = np.clip(magnitudes(points[centre]), LEAST_MAGNITUDE, 1)
        terms = sizes @ np.abs(slopes) * min(1.0, np.linalg.norm(sizes) / lengths.min())
        self._prices = np.nan_to_num(SURCHARGE * terms[0] / terms[1:] * self._equal, posinf=0)
        # Under jitter the slopes between near points are wild.
        terms = np.fmin(terms[1:], np.fmax.reduce(np.abs(rows[:, -self._count :])))
        relative, d = (steps / np.linalg.norm(sizes), changes[:, 1:] / terms), len(sizes)
        jitter = np.maximum(_jitter(*relative, d + 2), _jitter(*relative, 2 * d + 2))
        shares = np.clip(JITTERS * jitter, EQUALITY_TOLERANCE, LOOSEST)
        return np.asarray(np.nan_to_num(shares * terms * self._equal, posinf=0))

    @np.errstate(all="ignore")
    def review(self, samples: Samples) -> bool:
        """Learn from the slopes near the lowest loss. Returns whether the weights have changed."""
        if not (found := _neighbourhood(samples, self.weighed(samples.outputs).argmin())):
            return False
        points, rows, centre, others = found
        distances, close = np.linalg.norm(points - points[centre], axis=1), CLOSE * points.shape[1]
        near, radius = others[: max(len(others) // 4, close)], distances[others[:close]].max()
        changes = self._columns(rows[near] - rows[centre])
        slopes = np.abs(changes) / distances[near, None]
        first, self._reviewed = not self._reviewed, True
        typical = _typical(slopes)
        if first:
            self._sizes = np.where(typical[1:] > 0, typical[1:], self._sizes)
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
        return bool((light | (fresh & (self._violations(rows) > 0).any(axis=0))).any())

    @np.errstate(all="ignore")
    def _shortfalls(self, rows: Array) -> Array:
        violations = self._violations(rows)
        allowed = np.maximum(self._tolerances, CAUTION * self.noise * self._equal)
        totals = np.clip((violations / self._sizes).sum(axis=-1), math.ulp(0), LARGEST)
        return np.where((violations <= allowed).all(axis=-1), 0.0, totals)

    def _columns(self, rows: Array) -> Array:
        """The value, the constraints and the equalities."""
        return np.delete(rows, np.s_[1 : -self._count], axis=1)

    def _violations(self, rows: Array) -> Array:
        values = rows[..., -self._count :]
        return np.where(self._equal, np.abs(values), np.maximum(values, 0))


def _neighbourhood(samples: Samples, centre: np.intp) -> tuple[Array, Array, np.intp, Any] | None:
    """The points, their rows, the centre, and the others that succeeded, nearest first."""
    points, rows = samples.points, samples.outputs
    distances = np.linalg.norm(points - points[centre], axis=1)
    others = np.flatnonzero((distances > 0) & np.isfinite(rows[:, 0]))
    return (points, rows, centre, others[distances[others].argsort()]) if len(others) else None


def _jitter(steps: Array, changes: Array, count: int) -> Array:
    """The scatter of the first changes about a plane, if that is too much for a curve.

    Both are relative to their sizes, so a curve's share is about the square of a step.
    """
    if len(steps) < count:
        return np.zeros(changes.shape[1])
    plane = np.column_stack([np.ones(count), steps[:count] / np.abs(steps[:count]).max()])
    misfits = changes[:count] - plane @ (np.linalg.pinv(plane) @ changes[:count])
    scatter = np.linalg.norm(misfits, axis=0) / math.sqrt(count - plane.shape[1])
    return np.where(scatter > CURVED * np.mean(steps[:count] ** 2), scatter, 0.0)


def _typical(slopes: Array) -> Array:
    """Each column's median but for zeros: most moves along an axis leave a sparse output alone."""
    middle = len(slopes) - 1 - np.count_nonzero(slopes, axis=0) // 2
    return np.asarray(np.sort(slopes, axis=0)[middle.clip(0), np.arange(slopes.shape[1])])
