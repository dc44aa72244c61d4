"""Moving the integers of a point, and its reals with them, until it is feasible."""

import zlib

import numpy as np
from numpy.typing import NDArray

from probeselect.problem.constraints.combinations import cheapest, meetings
from probeselect.problem.constraints.frame import Frame, Place
from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.constraints.real_repair import RealRepair
from probeselect.problem.constraints.shortest import Linear, lengths, nearest_miss, shortest
from probeselect.problem.constraints.slopes import Slopes
from probeselect.problem.constraints.whole_steps import (
    COMBINATIONS,
    MOST_COMBINED,
    WholeSteps,
    pairing_key,
)
from probeselect.solvers.protocol import Array

# Steps on the slopes in all, and those that may fail to halve the violation.
MOST_STEPS, MOST_STALLS = 60, 4
# Calls for the effect of each variable alone, to check what those predict, and for neighbours.
TABLE_CALLS, CHECKS, NEIGHBOURS = 60, 10, 60
# A variable that the caller moved on purpose is this many times stiffer than the others.
STIFFNESS = 30
# Stiffness varies by this share from point to point, so that ties do not favour one variable.
VARIETY = 0.05


class IntegerRepair:
    """One repair. `target` holds how far each integer was wanted from its whole number.

    `moves` is the move that led here, which is undone only if nothing else helps.
    """

    def __init__(
        self,
        constraints: Constraints,
        frame: Frame,
        slopes: Slopes,
        place: Place,
        target: Array,
        moves: Array,
        variant: int,
    ) -> None:
        self._constraints, self._frame, self._source = constraints, frame, slopes
        self._start, self._target, self._moves = place, target, moves
        self._rng = np.random.default_rng(
            zlib.crc32(np.array([place.row, target, moves]).tobytes(), variant)
        )
        variety = 1 + VARIETY * self._rng.random(len(moves))
        self._units = frame.units(place.row) * variety / np.where(moves, STIFFNESS, 1)
        self._trusted = True

    def run(self, effort: int) -> Place | None:
        constraints, source, place = self._constraints, self._source, self._start
        margins = constraints.margins(place.row[None])[0]
        tried, visited, stalls = [], set(), 0
        for _ in range(MOST_STEPS):
            violations = constraints.violations(margins)
            if violations.max() == np.inf or place.row.tobytes() in visited or stalls > MOST_STALLS:
                break
            visited.add(place.row.tobytes())
            slopes = source.at(place.row, margins, self._trusted)
            tried.append((place, margins, slopes))
            step = self._step(place, margins, slopes, effort)
            if step is None:
                return None
            before, earlier = place.row, margins
            place = self._frame.moved(place, place.row + step)
            margins = constraints.margins(place.row[None])[0]
            self._trusted &= not source.misled(before, place.row, margins - earlier)
            if (found := self._finished(place, margins)) is not None:
                return self._drawn_back(found)
            left = self._distance(constraints.violations(margins), slopes)
            stalls += not left < self._distance(violations, slopes) / 2
        if not tried or len(self._frame.reals):
            return None
        best = min(tried, key=lambda t: self._distance(constraints.violations(t[1]), tried[-1][2]))
        return self._nearby(*best)

    def _finished(self, place: Place, margins: Array) -> Place | None:
        if len(self._frame.reals):
            return RealRepair(self._constraints, self._frame, self._source, place).run()
        return place if self._source.hold(place, margins) else None

    def _distance(self, violations: Array, slopes: Array) -> float:
        norms = lengths(slopes * self._units)
        return float((violations / np.where(norms > 0, norms, np.inf)).sum())

    def _step(self, place: Place, margins: Array, slopes: Array, effort: int) -> Array | None:
        """The next step, or None if the constraints are linear and no step was found."""
        frame, row, free = self._frame, place.row, self._frame.free
        whole, linear = frame.whole[free], bool(self._source.known(self._trusted).all())
        tolerances = self._source.tolerances(place, margins, slopes)
        low, high = (frame.lower - row)[free], (frame.upper - row)[free]
        equal, units = self._constraints.equal, self._units[free]
        model = Linear(
            slopes[:, free], np.minimum(margins, np.finfo(float).max), equal, low, high, units
        )
        back = (self._start.row - row)[free]
        target = np.where(whole, self._target[free] + (back if linear else 0), 0.0)
        found = None
        if (moves := np.where(whole, self._moves[free], 0)).any():
            low, high = np.where(moves > 0, back, low), np.where(moves < 0, back, high)
            kept = model._replace(low=np.minimum(low, 0), high=np.maximum(high, 0))
            found = WholeSteps(kept, whole, target, tolerances, self._rng).find(0, linear)
        if found is None:
            search = WholeSteps(model, whole, target, tolerances, self._rng)
            found = search.find(effort if linear else int(not whole.all()), linear)
        if found is None and linear:
            return None
        if found is None or not (linear or np.rint(found[whole]).any()):
            found = self._forced(model, whole)
        step = np.zeros(len(row))
        step[free] = np.where(whole, np.rint(found), found)
        return step

    def _forced(self, model: Linear, whole: NDArray[np.bool_]) -> Array:
        """At least one whole step the way that the slopes point."""
        wanted = shortest(model)
        wanted = nearest_miss(model) if wanted is None else wanted
        step = np.where(whole, np.trunc(wanted), wanted)
        if not step[whole].any():
            index = np.where(whole, np.abs(wanted), -1).argmax()
            step[index] = np.sign(wanted[index])
        return step

    def _drawn_back(self, place: Place) -> Place:
        """Curved slopes may overshoot, so take back as many of the steps as bisection allows."""
        frame, start = self._frame, self._start.row
        if (
            len(frame.reals)
            or self._constraints.equal.any()
            or self._source.known(self._trusted).all()
        ):
            return place
        gaps, phases = start - place.row, self._rng.random(len(start))
        best, good, bad = place.row, 0.0, 1.0
        for _ in range(int(np.abs(gaps).sum() - 1).bit_length()):
            share = (good + bad) / 2
            row = place.row + np.sign(gaps) * np.floor(share * np.abs(gaps) + phases)
            if self._constraints.violations(self._constraints.margins(row[None])).any():
                bad = share
            else:
                best, good = row, share
        return frame.moved(place, best)

    def _nearby(self, place: Place, margins: Array, slopes: Array) -> Place | None:
        """Where slopes are too crude: add up the effects of single variables, or try neighbours."""
        constraints, frame, row = self._constraints, self._frame, place.row
        felt = slopes[:, frame.integers].any(axis=0)
        order = np.argsort(self._rng.random(len(frame.integers)) - felt)
        chosen = frame.integers[order[:MOST_COMBINED]]
        radius = max(1, TABLE_CALLS // (2 * len(chosen)))
        offsets = np.arange(-radius, radius + 1.0)
        ends = row[chosen, None] + offsets
        valid = (frame.lower[chosen, None] <= ends) & (ends <= frame.upper[chosen, None])
        variables, options = np.nonzero(valid)
        rows = np.tile(row, (len(options), 1))
        rows[np.arange(len(rows)), chosen[variables]] = ends[valid]
        effects = np.zeros((*ends.shape, len(margins)))
        effects[valid] = constraints.margins(rows) - margins
        valid &= np.isfinite(effects).all(axis=2)
        wanted = (self._start.row + self._target)[chosen, None]
        costs = np.where(valid, ((ends - wanted) / self._units[chosen, None]) ** 2, np.inf)
        tolerances = self._source.tolerances(place, margins, slopes)
        lower, upper = (
            -margins - tolerances,
            np.where(constraints.equal, tolerances - margins, np.inf),
        )
        norms = lengths(slopes)
        key = pairing_key(constraints.equal, lower, upper, np.where(norms > 0, norms, 1), self._rng)
        predicted = meetings(costs, effects, lower, upper, key, COMBINATIONS[1])[:CHECKS]
        steps = np.where(valid, (offsets / self._units[chosen, None]) ** 2, np.inf)
        for choices in (predicted, cheapest(steps, NEIGHBOURS)[0]):
            candidates = np.tile(row, (len(choices), 1))
            candidates[:, chosen] += offsets[choices]
            if (found := self._first(place, candidates, tolerances)) is not None:
                return found
        return self._first(place, rows, tolerances)

    def _first(self, place: Place, rows: Array, tolerances: Array) -> Place | None:
        """The first of these rows that is feasible."""
        margins = self._constraints.margins(rows)
        promising = (self._constraints.violations(margins) <= tolerances).all(axis=1)
        for row, own in zip(rows[promising], margins[promising], strict=True):
            if self._source.hold(found := self._frame.moved(place, row), own):
                return found
        return None
