"""Finding a variable's size from steps of very different lengths along one line."""

import math
from dataclasses import dataclass, field

from probeselect.problem.space.axes import RELATIVE_STEP

# An effect is clear once it is this share of the loss, and this many deviations of the noise: the
# best point so far may have been lucky by several.
CLEAR, DEVIATIONS = 0.03, 8.0
# A smaller share of the loss may be rounding.
ROUNDING = 1e-13
# A rise of this many clear effects comes of a step that is far too long.
WILD = 100.0
# Each rung is at least this many times the last, and the factor itself grows up to the second.
GROWTH, FASTEST = 10.0, 1e4
# Sizes are wanted only to within this factor: solvers adapt that much in a few steps.
NEAR_ENOUGH = 30.0
MOST_RUNGS = 12


@dataclass
class Ladder:
    """A step without a clear effect grows until it has one, and one that gains grows on.

    Rungs are multiples of the first step, and negative ones go the other way. So are the `room` on
    each side, the `plain` step of a variable without a guess, the `farthest` that a step without
    any effect may go, and the size at which the `whole` box is the answer.
    If `trusted`, a clear rise at the first rung settles it.
    """

    loss: float
    noise: float
    room: dict[int, float]
    plain: float
    farthest: float
    whole: float
    trusted: bool
    changes: dict[float, float] = field(default_factory=dict)
    tries: int = 0

    def next_rung(self) -> float | None:
        if self.tries >= MOST_RUNGS:
            return None
        if not self.changes:
            return self._fitted(1, 1.0, 0.5)
        if gains := self._gains():
            return self._onward(gains)
        if rise := self._rise():
            return self._back(rise)
        return self._longer()

    def tell(self, rung: float, moved: float, loss: float) -> None:
        """Constraints may have held the step to a shorter one, `moved`."""
        self.tries += 1
        if moved < abs(rung) / NEAR_ENOUGH:
            self.room[_side(rung)] = moved
            rung = math.copysign(moved, rung) * (moved >= 1)
        if rung:
            self.changes[rung] = loss - self.loss

    def size(self) -> float | None:
        """The first step that suits the variable, or None if no step has had any effect."""
        if not self.changes:
            return 1.0
        if gains := self._gains():
            return max(RELATIVE_STEP * abs(gains[-1]), 1.0)
        if rise := self._rise():
            return max(self._shortened(rise), self._below(rise), 1.0)
        if unfinished := self._longer():
            return min(abs(unfinished), max(self.plain, *map(abs, self.changes)))
        # The effect has levelled off, or the loss has a large constant part.
        largest = max(map(abs, self.changes.values()))
        if largest <= self._faint:
            return None
        return min(abs(rung) for rung, change in self.changes.items() if abs(change) >= largest / 2)

    @property
    def _faint(self) -> float:
        return max(ROUNDING * abs(self.loss), DEVIATIONS * self.noise)

    def _clear(self, change: float = 0.0) -> float:
        return max(CLEAR * abs(self.loss + change), self._faint)

    def _gains(self) -> list[float]:
        """The rungs that are clearly better than the shorter ones."""
        gains, lowest = [], 0.0
        for rung in sorted(self.changes, key=abs):
            if self.changes[rung] < lowest - self._clear(lowest):
                gains.append(rung)
                lowest = self.changes[rung]
        return gains

    def _rise(self) -> float | None:
        """The shortest rung that is clearly worse."""
        rises = (rung for rung, change in self.changes.items() if change > self._clear())
        return min(rises, key=abs, default=None)

    def _below(self, rung: float) -> float:
        return max((abs(other) for other in self.changes if abs(other) < abs(rung)), default=0.0)

    def _shortened(self, rise: float) -> float:
        """The length at which a parabola through this rung would just be clear."""
        share = self._clear() / self.changes[rise]
        return abs(rise) * math.sqrt(share) if share > 0 else 0.0

    def _onward(self, gains: list[float]) -> float | None:
        best, side = abs(gains[-1]), _side(gains[-1])
        if RELATIVE_STEP * best > self.whole:
            return None
        if beyond := [side * rung for rung in self.changes if side * rung > best]:
            gap = min(beyond) / best
            return side * best * math.sqrt(gap) if gap > NEAR_ENOUGH else None
        length = min(best * min(GROWTH ** len(gains), FASTEST), self.room[side])
        return side * length if length > 2 * best else None

    def _back(self, rise: float) -> float | None:
        short, long = self._below(rise), abs(rise)
        if short and long > GROWTH * short and self.changes[rise] > WILD * self._clear():
            middle = math.sqrt(short) * math.sqrt(long)
            return _side(rise) * min(max(2 * self._shortened(rise), middle), long / 3)
        settled = (self.trusted and not short) or -rise in self.changes
        return None if settled or self.room[-_side(rise)] < long else -rise

    def _longer(self) -> float | None:
        last = max(self.changes, key=abs)
        change, length, count = self.changes[last], abs(last), len(self.changes)
        towards_plain = 3 * length < self.plain
        if abs(change) > self._faint:
            length *= max(3 * self._clear() / abs(change), GROWTH**count)
        else:
            length *= math.inf if towards_plain else FASTEST ** min(2**count, 64)
            length = min(length, self.farthest)
        length = min(length, self.plain) if towards_plain else length
        return self._fitted(_side(last) * (-1 if change > 0 else 1), length, 2 * abs(last))

    def _fitted(self, side: int, length: float, least: float) -> float | None:
        """A rung on this side, or on the other if it needs more room."""
        side = side if self.room[side] >= min(length, self.room[-side]) else -side
        length = min(length, self.room[side])
        return side * length if length > least else None


def _side(rung: float) -> int:
    return 1 if rung > 0 else -1
