"""A short step in whole numbers that meets linear constraints, in a bounded amount of work.

SciPy's `milp` would take milliseconds for what mostly takes a few sums here, and its solver keeps
threads and can print whatever its options say.
"""

import math

import numpy as np
from numpy.typing import NDArray

from probeselect.problem.constraints.combinations import meetings
from probeselect.problem.constraints.reduction import solutions
from probeselect.problem.constraints.shortest import Linear, lengths, reach, shortest
from probeselect.solvers.protocol import Array

# A violation that this many single steps could mend needs no real-valued step first.
FEW_STEPS = 3
# Combinations for each half of the variables, in the first, second and last search among them.
COMBINATIONS = (64, 1024, 8192)
# Those searches move at most this many variables, and hold at most this many numbers.
MOST_COMBINED, MOST_NUMBERS = 32, 2_000_000
# Solutions of the equalities to choose from, and the most steps between their targets.
SAMPLES, WIDEST = 256, 1000
# Dead ends that single steps may climb out of, and steps before one may be taken back.
MOST_DEAD_ENDS, TABOO = 40, 3
# Real-valued steps that branch and bound may take.
MOST_NODES = 60
# A real-valued step this near to a whole number is one.
WHOLE = 1e-5


class WholeSteps:
    """The step should be near `target`. Equalities may be missed by their `tolerances`."""

    def __init__(
        self,
        model: Linear,
        whole: NDArray[np.bool_],
        target: Array,
        tolerances: Array,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._whole, self._rng = model, whole, rng
        self._target, self._tolerances = np.clip(target, model.low, model.high), tolerances
        self._slopes, self._low, self._high = (
            model.slopes[:, whole],
            model.low[whole],
            model.high[whole],
        )
        self._weights = (model.units[whole].min() / model.units[whole]) ** 2
        # The integers must bring each margin to where the real variables can do the rest.
        least, most = reach(model.slopes[:, ~whole], model.low[~whole], model.high[~whole])
        self._lower = -model.margins - most - tolerances
        self._upper = np.where(model.equal, -model.margins - least + tolerances, np.inf)
        self._exact = model.equal & (least == most)
        norms = lengths(self._slopes)
        self._norms = np.where(norms > 0, norms, 1.0)

    def find(self, effort: int, lasting: bool) -> Array | None:
        """A step for all variables, if one is found. An `effort` of 0 tries only what is quick.

        Slopes that are `lasting` will come again, so work on them alone pays off.
        """
        least, most = reach(self._slopes, self._low, self._high)
        if (most < self._lower).any() or (least > self._upper).any():
            return None
        moves = np.zeros(len(self._low))
        far = self._misses(np.zeros(len(least))) > FEW_STEPS * np.abs(self._slopes).max(axis=1)
        if (far.any() and (self._high - self._low).max() > 1) or not self._whole.all():
            if (relaxed := self._relaxed(self._model.low, self._model.high)) is None:
                return None
            moves = np.trunc(
                relaxed[self._whole] * (1 + WHOLE / (1 + np.abs(relaxed[self._whole])))
            )
        found = self._search(np.clip(moves, self._low, self._high), effort, lasting)
        step = None if found is None else self._completed(found)
        return self._branch(MOST_NODES * effort) if step is None else step

    def _search(self, moves: Array, effort: int, lasting: bool) -> Array | None:
        moves = self._walk(moves, 0)
        if self._meets(moves):
            return moves
        if (found := self._combine(moves, COMBINATIONS[0])) is not None:
            return found
        if lasting and (found := self._reduce(moves, SAMPLES * max(effort, 1))) is not None:
            return found
        if len(self._norms) > 1 and self._meets(
            found := self._walk(moves, MOST_DEAD_ENDS * max(effort, 1))
        ):
            return found
        for count in (COMBINATIONS[1], COMBINATIONS[2] * effort):
            if count and (found := self._combine(moves, count)) is not None:
                return found
            if np.log(self._high - self._low + 1).sum() < math.log(max(count, 1)):
                break
        return None

    def _misses(self, sums: Array) -> Array:
        return np.maximum(np.maximum(self._lower - sums, sums - self._upper), 0)

    def _meets(self, moves: Array) -> bool:
        return not self._misses(self._slopes @ moves).any()

    def _walk(self, moves: Array, dead_ends: int) -> Array:
        """Single steps, each the cheapest for its gain. Dead ends add weight to the violated."""
        moves, count = moves.copy(), len(moves)
        effects = np.concatenate([self._slopes.T, -self._slopes.T])
        urgency, barred = 1 / self._norms, np.zeros(2 * count)
        target, weights = self._target[self._whole], np.tile(self._weights, 2)
        sums = self._slopes @ moves
        for turn in range(2 * count + 4 * dead_ends + 4 * FEW_STEPS):
            misses = self._misses(sums)
            if not misses.any():
                break
            mended = misses - self._misses(sums + effects)
            allowed = np.concatenate([moves < self._high, moves > self._low]) & (barred <= turn)
            gains = np.where(allowed, mended @ urgency, -np.inf)
            # Gains that are only rounding error would lead round in circles.
            useful = gains > WHOLE * (misses @ urgency) / count
            if useful.any():
                costs = weights * (1 + WHOLE + 2 * np.concatenate([moves - target, target - moves]))
                choice = np.where(useful, costs / gains, np.inf).argmin()
            else:
                helpful = allowed & (mended > 0).any(axis=1)
                if not dead_ends or not helpful.any():
                    break
                dead_ends, urgency = dead_ends - 1, urgency + (misses > 0) / self._norms
                gains = mended @ urgency + WHOLE * self._rng.random(2 * count)
                choice = np.where(helpful, gains, -np.inf).argmax()
                barred[(choice + count) % (2 * count)] = turn + 1 + TABOO
            moves[choice % count] += 1 if choice < count else -1
            sums = sums + effects[choice]
        return moves

    def _combine(self, moves: Array, count: int) -> Array | None:
        """The cheapest of many combinations of further steps, which single steps cannot see."""
        count = max(1, min(count, MOST_NUMBERS // (4 * len(self._norms) + MOST_COMBINED)))
        useful = np.flatnonzero(self._slopes.any(axis=0) & (self._low < self._high))
        chosen = self._rng.permutation(useful)[:MOST_COMBINED]
        if not len(chosen):
            return None
        radius = math.ceil(count ** (1 / max(1, len(chosen) // 2, (len(chosen) > 2) * 1.5)) / 2) + 1
        radius = int(min(radius, (self._high - self._low)[chosen].max(), MOST_NUMBERS // count))
        offsets = np.arange(-radius, radius + 1.0)
        ends = moves[chosen, None] + offsets
        costs = self._weights[chosen, None] * (ends - self._target[self._whole][chosen, None]) ** 2
        costs[(ends < self._low[chosen, None]) | (ends > self._high[chosen, None])] = np.inf
        effects = offsets[:, None] * self._slopes.T[chosen, None]
        sums = self._slopes @ moves
        lower, upper = self._lower - sums, self._upper - sums
        key = pairing_key(self._exact, lower, upper, self._norms, self._rng)
        found = meetings(costs, effects, lower, upper, key, count)
        if not len(found):
            return None
        moves = moves.copy()
        moves[chosen] += offsets[found[0]]
        return moves

    def _reduce(self, moves: Array, count: int) -> Array | None:
        """The cheapest of many solutions to the equalities, however far apart those lie."""
        rows = self._exact & self._slopes.any(axis=1)
        chosen = np.flatnonzero(self._slopes[rows].any(axis=0))
        low, high = (self._low - moves)[chosen], (self._high - moves)[chosen]
        if not 1 < len(chosen) <= MOST_COMBINED or not rows.any():
            return None
        # Targets spread ever wider, and keep clear of the bounds by half as much.
        spreads = np.geomspace(1, min(max((high - low).max(), 1), WIDEST), count)[:, None]
        clear = np.minimum(spreads, high - low) / 2
        targets = spreads * self._rng.standard_normal((count, len(chosen))) / 2
        targets = np.clip(targets, low + clear / 2, high - clear / 2)
        needs = (-self._model.margins - self._slopes @ moves)[rows]
        found = np.tile(moves, (count, 1))
        found[:, chosen] += solutions(self._slopes[rows][:, chosen], needs, targets)
        found = found[((self._low <= found) & (found <= self._high)).all(axis=1)]
        found = found[~self._misses(found @ self._slopes.T).any(axis=1)]
        costs = (found - self._target[self._whole]) ** 2 @ self._weights
        return found[costs.argmin()] if len(found) else None

    def _relaxed(self, low: Array, high: Array) -> Array | None:
        """The shortest step between these bounds, if integers could take any value."""
        model, target = self._model, np.clip(self._target, low, high)
        margins = model.margins + model.slopes @ target
        rounding = self._tolerances + WHOLE**2 * np.abs(model.slopes) @ np.abs(target)
        margins = np.where(np.abs(margins) <= rounding, 0.0, margins)
        step = shortest(model._replace(margins=margins, low=low - target, high=high - target))
        return None if step is None else target + step

    def _completed(self, moves: Array) -> Array | None:
        """The whole step, if real variables can do the rest for all constraints together."""
        if self._whole.all():
            return moves
        low, high = self._model.low.copy(), self._model.high.copy()
        low[self._whole] = high[self._whole] = moves
        return self._relaxed(low, high)

    def _branch(self, nodes: int) -> Array | None:
        """Depth-first branch and bound, up to its first solution."""
        stack, whole = [(self._model.low, self._model.high)], self._whole
        while stack and nodes:
            (low, high), nodes = stack.pop(), nodes - 1
            if (step := self._relaxed(low, high)) is None:
                continue
            apart = np.where(whole & (low < high), np.abs(step - np.rint(step)), 0.0)
            if apart.max() < WHOLE:
                moves = np.rint(step[whole])
                if self._meets(moves) and (found := self._completed(moves)) is not None:
                    return found
                if not apart.any():
                    continue
            # The variable that has gone farthest towards its next whole step goes on first.
            index = np.where(apart >= min(WHOLE, apart.max()), np.abs(step) % 1, -1).argmax()
            raised, lowered = low.copy(), high.copy()
            raised[index], lowered[index] = np.ceil(step[index]), np.floor(step[index])
            sides = [(low, lowered), (raised, high)][:: 1 if step[index] > 0 else -1]
            stack += [side for side in sides if side[0][index] <= side[1][index]]
        return None


def pairing_key(
    exact: NDArray[np.bool_], lower: Array, upper: Array, norms: Array, rng: np.random.Generator
) -> Array:
    """For `meetings`: a random blend of the `exact` limits, or else the most violated one."""
    if exact.any():
        return np.asarray(exact * rng.uniform(1, 2, len(exact)) / norms)
    worst = (np.maximum(lower, -upper) / norms).argmax()
    return np.where(np.arange(len(exact)) == worst, 1.0 if lower[worst] > 0 else -1.0, 0.0)
