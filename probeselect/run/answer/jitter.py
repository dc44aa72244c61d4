"""Errors that differ between the nearest points and repeat at each, as an inner solver's do."""

import math
from collections import deque

# One gap may be small by chance, and the jitter may change with the place, so the latest few count.
KEPT_GAPS = 4
# A gap that is off by this factor is no chance, and outdates those before it.
OUTDATING = 30.0


class Jitter:
    """Estimated from the gaps in value that nudges show."""

    def __init__(self) -> None:
        self._gaps: deque[tuple[float, float]] = deque(maxlen=KEPT_GAPS)

    def __bool__(self) -> bool:
        return bool(self._gaps)

    @property
    def level(self) -> float:
        """The value at which it was last measured."""
        return self._gaps[-1][1]

    def add(self, gap: float, level: float) -> None:
        if not self.at(level) / OUTDATING < gap < self.at(level) * OUTDATING:
            self._gaps.clear()
        self._gaps.append((gap, level))

    def at(self, value: float) -> float:
        """It is taken to shrink with the values, since too high a guess ends a search."""
        gaps = [gap * (min(1.0, abs(value / level)) if level else 1.0) for gap, level in self._gaps]
        return math.hypot(*gaps) / math.sqrt(len(gaps) or 1)
