"""Errors that are the same at every call: few printed digits, and the jitter of an inner solver."""

import math
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.run.answer.jitter import OUTDATING, Jitter
from probeselect.run.beside import Beside

# This many distinct values are needed: one may be short by chance, as at a round guess.
LEAST_VALUES = 3
# A value with more significant digits is as good as exact, and ends the count.
MOST_DIGITS = 12
SINGLE_DIGITS, DOUBLE_DIGITS = 7, 16
# A variable that is round but for this share of its size was meant to be round.
ROUND = 1e-14
# A nudge goes this share of the way to another point. A smooth objective changes by about as much
# of its range, which is a thousandth of the least error that matters.
NUDGE = 1e-10


class Roughness:
    """Estimates them from the values as they come, and from nudges of the best point."""

    def __init__(self, beside: Beside) -> None:
        self.nudged: bytes | None = None
        self.compared: tuple[bytes | None, ...] = ()
        self.counting = True
        self.is_steady = False
        self._beside = beside
        self._origin = math.nan
        self._jitter = Jitter()
        self._values: set[float] = set()
        self._digits, self._decimals = 0, -math.inf
        self._single = True
        self._is_shortened = False

    @property
    def has_jitter(self) -> bool:
        return bool(self._jitter)

    def count_digits(self, evaluation: Evaluation) -> None:
        value = evaluation.value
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
        # Round points give round values, so one must have had more digits than the values have.
        self._is_shortened = self._is_shortened or _is_longer(evaluation.row, self._precision)

    def nudge(self, best: Evaluation, others: Iterable[Evaluation]) -> bytes | None:
        """The row of a point that only roughness or noise could tell from the best one."""
        rows = (self._beside.towards(best.row, other.row, NUDGE) for other in others)
        self.nudged, self._origin = next(filter(None, rows), None), best.value
        self.compared = best.row, self.nudged
        return self.nudged

    def measure(self, value: float, least: float) -> bool:
        """Take the nudged point's value. Returns whether it moved by more than was expected."""
        gap, expected = abs(value - self._origin), self._jitter.at(self._origin)
        self.is_steady = gap <= least and not self._jitter
        if not self.is_steady and gap < math.inf:
            self._jitter.add(gap, self._origin)
        return max(least, OUTDATING * expected) < gap < math.inf

    @property
    def digits(self) -> float:
        if self._is_rounded:
            return self._precision
        return math.nan if self.counting else DOUBLE_DIGITS

    def at(self, value: float) -> float:
        """The error in a value of this size, as far as it is known."""
        return max(self._jitter.at(value), self._quantum(value) / 2)

    def jitter(self, value: float) -> float:
        """NaN until it has been measured."""
        return self._jitter.at(value) if self._jitter or self.is_steady else math.nan

    def rounding(self, value: float) -> float:
        return math.nan if math.isnan(self.digits) else self._quantum(value) / 2

    def describe(self) -> str:
        if self._is_rounded:
            few = self._digits <= MOST_DIGITS
            return f"Values have {f'at most {self._digits} digits' if few else 'single precision'}."
        if self._jitter:
            level = self._jitter.level
            return (
                f"Values jitter by about {self._jitter.at(level):.1g} at {level:.3g}, repeatably."
            )
        return ""

    @property
    def _precision(self) -> int:
        return self._digits if self._digits <= MOST_DIGITS else SINGLE_DIGITS

    @property
    def _is_rounded(self) -> bool:
        return self.counting and self._is_shortened and len(self._values) >= LEAST_VALUES

    def _quantum(self, value: float) -> float:
        if not (self._is_rounded and value):
            return 0.0
        place = math.floor(math.log10(abs(value))) + 1 - self._precision
        return float(10.0 ** max(place, -self._decimals))


def _is_longer(row: bytes, digits: int) -> bool:
    numbers = np.frombuffer(row).tolist()
    return any(abs(float(f"{x:.{digits}g}") - x) > ROUND * abs(x) for x in numbers)
