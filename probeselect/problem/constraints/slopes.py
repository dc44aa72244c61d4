"""The constraints' slopes at a row: known where they are linear, and otherwise measured."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from probeselect.problem.constraints.frame import EPSILON, Frame, Place
from probeselect.problem.constraints.reading import Constraints
from probeselect.solvers.protocol import Array

# A difference step as a share of the variable's own size, and at least this share of its value.
DIFFERENCE_STEP, LEAST_STEP = 1e-6, 1e-12
# A step grows by this factor while it changes the constraints by under this share of their terms.
GROWTH, MOST_GROWTHS, LOST = 1e3, 8, 1e-11
# Past this many variables, the points of a batch share the slopes at the nearest node of a grid.
FEW_VARIABLES = 10
# That grid has 2**6 nodes to a variable's size, so its slopes are good to about a hundredth.
GRID_BITS = 6
REMEMBERED_NODES = 16
# An equality holds to this share of its terms.
EQUALITY_TOLERANCE = 1e-9
# Or to this share at worst, where the coordinates are too coarse for that.
COARSEST_TOLERANCE = 1e-7
# What rounding alone may leave of a sum's terms.
ROUNDING = 32 * EPSILON
# A step that is predicted worse than this shows that a function only looked linear.
LINEARITY = 1e-6


class Slopes:
    """Each answer depends on its arguments alone: what is remembered only saves calls."""

    def __init__(self, constraints: Constraints, frame: Frame) -> None:
        self._constraints, self._frame = constraints, frame
        self._nodes: dict[tuple[bytes, bool], Array] = {}

    def known(self, trusted: bool) -> NDArray[np.bool_]:
        """The margins whose slopes need no calls, if functions that look linear are `trusted`."""
        return self._constraints.linear if trusted else self._constraints.declared

    def at(self, row: Array, here: Array, trusted: bool = True, both_ways: bool = False) -> Array:
        """A row of slopes for each margin. `here` holds the margins at this row."""
        constraints, known = self._constraints, self.known(trusted)
        if known.all():
            return constraints.slopes
        margins = constraints.curved_margins if trusted else constraints.margins
        measured = self._measure(margins, row, here, ~known, both_ways)
        return np.where(known[:, None], constraints.slopes, measured)

    def near(self, row: Array, here: Array, trusted: bool) -> Array:
        """Slopes that are good enough to step by, and cost no calls if a neighbour has had them."""
        frame = self._frame
        if len(frame.reals) <= FEW_VARIABLES or self.known(trusted).all():
            return self.at(row, here, trusted)
        reals, node = frame.reals, row.copy()
        sizes = np.maximum(frame.sizes(row)[reals], self._usual(row)[reals])
        spacing = np.ldexp(1.0, np.frexp(sizes)[1] - 1 - GRID_BITS)
        node[reals] = np.where(sizes > 0, np.rint(row[reals] / spacing) * spacing + 0.0, row[reals])
        node = frame.clip(node)
        key = node.tobytes(), trusted
        slopes = self._nodes.pop(key, None)
        if slopes is None:
            slopes = self.at(node, self._constraints.margins(node[None])[0], trusted)
        self._nodes[key] = slopes
        if len(self._nodes) > REMEMBERED_NODES:
            del self._nodes[next(iter(self._nodes))]
        return slopes

    def misled(self, before: Array, after: Array, change: Array) -> bool:
        """Whether this change of the margins between two rows belies one that looked linear."""
        constraints = self._constraints
        guessed = constraints.guessed
        if not len(guessed):
            return False
        slopes = constraints.slopes[guessed]
        doubt = LINEARITY * np.abs(after - before) + ROUNDING * (np.abs(before) + np.abs(after))
        allowed = np.abs(slopes) @ doubt + ROUNDING * np.abs(constraints.limits[guessed])
        return not (np.abs(change[guessed] - slopes @ (after - before)) <= allowed).all()

    def tolerances(self, place: Place, margins: Array, slopes: Array) -> Array:
        """How far each margin may be violated: equalities by a share of their terms just here."""
        constraints, frame, row = self._constraints, self._frame, place.row
        if not constraints.equal.any():
            return np.zeros(len(margins))
        steepness = np.abs(slopes)
        rounding = steepness @ (ROUNDING * np.abs(row)) + ROUNDING * np.abs(constraints.limits)
        terms = steepness @ np.where(frame.whole, 0.0, frame.sizes(row))
        coarseness = steepness @ np.where(frame.whole, 0.0, frame.resolution(place))
        # Large terms that cancel do not excuse a linear one from meeting its constant.
        own = np.where(constraints.linear, np.minimum(terms, np.abs(margins - slopes @ row)), terms)
        share = np.maximum(
            EQUALITY_TOLERANCE * own, np.minimum(coarseness, COARSEST_TOLERANCE * terms)
        )
        return np.where(constraints.equal & np.isfinite(rounding + share), rounding + share, 0.0)

    def hold(self, place: Place, margins: Array) -> bool:
        """Whether these margins, which are the place's own, are feasible."""
        constraints = self._constraints
        violations = constraints.violations(margins)
        if not violations.any():
            return True
        if violations[~constraints.equal].any() or violations.max() == np.inf:
            return False
        # Among integers, a miss by a whole number is no rounding error.
        if not len(self._frame.reals) and (violations[violations > 0] % 1 == 0).any():
            return False
        linear = constraints.linear[violations > 0].all()
        slopes = constraints.slopes if linear else self.at(place.row, margins)
        return bool((violations <= self.tolerances(place, margins, slopes)).all())

    def _usual(self, row: Array) -> Array:
        """A size for a variable that is too near zero to have its own: that of the others."""
        frame = self._frame
        sizes, units = frame.sizes(row), frame.units(row)
        others = np.flatnonzero(sizes)
        if not len(others):
            return np.minimum(units, 1.0)
        middle = len(others) // 2
        shares = np.sort(sizes[others] / units[others])
        return np.asarray(np.minimum(units * shares[middle], np.sort(sizes[others])[middle]))

    def _measure(
        self,
        margins: Callable[[Array], Array],
        row: Array,
        here: Array,
        wanted: NDArray[np.bool_],
        both: bool,
    ) -> Array:
        frame = self._frame
        sizes, moving = frame.sizes(row), frame.free
        if not sizes[frame.reals].all():
            sizes = np.where(sizes > 0, sizes, self._usual(row))
        steps = np.maximum(DIFFERENCE_STEP * sizes, LEAST_STEP * np.abs(row))
        steps = np.where(frame.whole, np.maximum(np.rint(steps), 1), steps)
        longest = DIFFERENCE_STEP * frame.units(row)
        slopes = np.zeros((len(here), len(row)))
        for _ in range(MOST_GROWTHS):
            slopes[:, moving] = self._differences(margins, row, here, moving, steps, both)
            moving = moving[(steps * GROWTH < longest)[moving] & ~frame.whole[moving]]
            if not len(moving):
                break
            steepness = np.abs(slopes[wanted])
            terms = (
                steepness @ np.abs(row) + (np.abs(here) + np.abs(self._constraints.limits))[wanted]
            )
            felt = (steepness * steps > LOST * terms[:, None]).any(axis=0)
            moving = moving[~felt[moving]]
            if not len(moving):
                break
            steps = np.maximum(steps * GROWTH, DIFFERENCE_STEP * self._usual(row))
        return slopes

    def _differences(
        self,
        margins: Callable[[Array], Array],
        row: Array,
        here: Array,
        moving: NDArray[np.intp],
        steps: Array,
        both: bool,
    ) -> Array:
        """Forwards; and backwards beside a bound or a NaN, for integers, or if `both` says so."""

        def one_way(moving: NDArray[np.intp], ends: Array) -> Array:
            slopes = np.full((len(here), len(moving)), np.nan)
            room = ends[moving] != row[moving]
            moving = moving[room]
            if len(moving):
                rows = np.tile(row, (len(moving), 1))
                rows[np.arange(len(moving)), moving] = ends[moving]
                slopes[:, room] = (margins(rows) - here).T / (ends - row)[moving]
            return slopes

        frame = self._frame
        slopes = one_way(moving, frame.clip(row + steps))
        again = both | frame.whole[moving] | ~np.isfinite(slopes).all(axis=0)
        if not again.any():
            return slopes
        ahead, behind = slopes[:, again], one_way(moving[again], frame.clip(row - steps))
        ahead = np.where(np.isfinite(ahead), ahead, behind)
        behind = np.where(np.isfinite(behind), behind, ahead)
        # At a kink such as max(0, excess), the steeper side is the one that is violated.
        steeper = np.where(np.abs(ahead) > np.abs(behind), ahead, behind)
        slopes[:, again] = np.where(frame.whole[moving[again]], (ahead + behind) / 2, steeper)
        return np.where(np.isfinite(slopes), slopes, 0.0)
