"""Errors that are the same at every call: few printed digits, and the jitter of an inner solver."""

import math
from decimal import Decimal

import numpy as np

from probeselect.problem.evaluation import Evaluation

# This many distinct values are needed: one may be short by chance, as at a round guess.
LEAST_VALUES = 3
# A value with more significant digits is as good as exact, and ends the count.
MOST_DIGITS = 12
SINGLE_DIGITS, DOUBLE_DIGITS = 7, 16
# A nudge goes this share of the way to another point. A smooth objective changes by about as much
# of its range, which is a thousandth of the least error that matters.
NUDGE = 1e-10


class Roughness:
    """Estimates them from the values as they come, and from one nudge of the best point."""

    def __init__(self) -> None:
        self.nudged: bytes | None = None
        self.counting = True
        self.is_steady = False
        self._origin = math.nan
        self._jitter = 0.0
        self._values: set[float] = set()
        self._digits, self._decimals = 0, -math.inf
        self._single = True

    def count_digits(self, value: float) -> None:
        if not value or not math.isfinite(value):
            return
        _, digits, exponent = Decimal(repr(value)).normalize().as_tuple()
        self._digits = max(self._digits, len(digits))
        self._decimals = max(self._decimals, -int(exponent))
        with np.errstate(all="ignore"):
            self._single &= float(np.float32(value)) == value
        self.counting = self._single or self._digits <= MOST_DIGITS
        if len(self._values) <= LEAST_VALUES:
            self._values.add(value)

    def nudge(self, best: Evaluation, other: Evaluation) -> bytes | None:
        """The row of a point that only roughness or noise could tell from the best one."""
        here, there = np.frombuffer(best.row), np.frombuffer(other.row)
        row = (here + (NUDGE * there - NUDGE * here)).tobytes()
        self.nudged, self._origin = None if row == best.row else row, best.value
        return self.nudged

    def measure(self, value: float, least: float) -> bool:
        """Take the nudged point's value. Returns whether it moved by more than `least`."""
        gap = abs(value - self._origin)
        self._jitter = gap if least < gap < math.inf else 0.0
        self.is_steady = gap <= least
        return bool(self._jitter)

    @property
    def digits(self) -> float:
        if self._is_rounded:
            return self._digits if self._digits <= MOST_DIGITS else SINGLE_DIGITS
        return math.nan if self.counting else DOUBLE_DIGITS

    def at(self, value: float) -> float:
        """The error in a value of this size, as far as it is known."""
        return max(0.0, self.jitter(value), self.rounding(value))

    def jitter(self, value: float) -> float:
        """It is taken to shrink with the values. NaN until it has been measured."""
        if not self._jitter:
            return 0.0 if self.is_steady else math.nan
        return self._jitter * (min(1.0, abs(value / self._origin)) if self._origin else 1.0)

    def rounding(self, value: float) -> float:
        return math.nan if math.isnan(self.digits) else self._quantum(value) / 2

    def describe(self) -> str:
        if self._is_rounded:
            few = self._digits <= MOST_DIGITS
            return f"Values have {f'at most {self._digits} digits' if few else 'single precision'}."
        if self._jitter:
            return f"Values jitter by about {self._jitter:.1g} at {self._origin:.3g}, repeatably."
        return ""

    @property
    def _is_rounded(self) -> bool:
        return self.counting and len(self._values) >= LEAST_VALUES

    def _quantum(self, value: float) -> float:
        if not (self._is_rounded and value):
            return 0.0
        place = math.floor(math.log10(abs(value))) + 1 - self.digits
        return float(10.0 ** max(place, -self._decimals))
