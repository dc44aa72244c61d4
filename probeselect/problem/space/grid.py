"""`step=` and `periodic=`: between a variable's values and the plain range that is searched."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeselect.problem.space.variables import MAX_INTEGER, Variable
from probeselect.solvers.protocol import Array

# A value within this share of a step from the grid is on it, as 0.1 + 0.2 is at 0.3.
NEAR = 1e-9
# Floating point holds the powers of ten exactly up to this one.
MOST_DECIMALS = 22


class _Ladder(NamedTuple):
    """The value `origin / divisor` has the count `first`, and the next is `step / divisor` on.

    The divisor makes both whole, so that three steps of 0.1 are 0.3 and not 0.30000000000000004.
    """

    origin: float
    step: float
    divisor: float
    first: float

    def values(self, counts: Array) -> Array:
        return (self.origin + (counts - self.first) * self.step) / self.divisor

    @np.errstate(all="ignore")
    def counts(self, values: Array) -> Array:
        """Whole for the values that are on the grid."""
        counts = (values * self.divisor - self.origin) / self.step + self.first
        near = np.abs(counts - np.rint(counts)) <= NEAR + 4 * np.spacing(np.abs(counts))
        return np.where(near, np.rint(counts), counts)


class Grid:
    """In `plain`, a variable with a step is an integer that counts them.

    A periodic one keeps its `period` there, and any number stands for one within its bounds.
    """

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._ladders = {i: _ladder(v) for i, v in enumerate(variables) if v.step}
        self.plain = [
            _counting(v, self._ladders[i]) if v.step else v for i, v in enumerate(variables)
        ]
        self._periodic = [i for i, variable in enumerate(self.plain) if variable.period]
        self._whole = np.array([variable.integer for variable in self.plain])
        self.needed = bool(self._ladders or self._periodic)
        self.steps = np.array([variable.step or 1.0 for variable in variables])

    def values(self, plain: Array) -> Array:
        rows = plain.copy()
        for index in self._periodic:
            variable, column = self.plain[index], rows[:, index]
            lower, end = variable.lower, variable.lower + variable.period
            end = end if variable.integer else variable.upper
            wrapped = lower + (column - lower) % variable.period
            wrapped = np.where((lower <= column) & (column < end), column, wrapped)
            rows[:, index] = np.where(wrapped >= end, lower, wrapped)
        for index, ladder in self._ladders.items():
            variable = self._variables[index]
            rows[:, index] = (
                ladder.values(rows[:, index]).clip(variable.lower, variable.upper) + 0.0
            )
        return rows

    def counts(self, rows: Array) -> Array:
        plain = rows.copy()
        for index, ladder in self._ladders.items():
            plain[:, index] = ladder.counts(rows[:, index])
        return plain

    def holds(self, rows: Array) -> NDArray[np.bool_]:
        """Which values are on their grid, or have none."""
        counts = self.counts(rows)
        return np.asarray(~self._whole | (counts == np.rint(counts)))

    @np.errstate(all="ignore")
    def tidied(self, rows: Array) -> Array:
        """With one spelling for each value: none off by rounding, and no period's upper end."""
        if not self.needed:
            return rows
        lower, upper = np.array([(v.lower, v.upper) for v in self._variables]).T
        slack = NEAR * np.array([variable.step for variable in self._variables])
        valid = self.holds(rows) & (lower - slack <= rows) & (rows <= upper + slack)
        return np.where(valid, self.values(self.counts(rows)), rows)


def _ladder(variable: Variable) -> _Ladder:
    ends = [bound for bound in (variable.lower, variable.upper) if math.isfinite(bound)] or [0.0]
    # Counts are about the values over the step, which keeps their sizes and their logarithms.
    first = float(max(round(ends[0] / variable.step), 1 if variable.log else -MAX_INTEGER))
    typed = [Decimal(repr(number)) for number in (ends[0], variable.step)]
    decimals = max(0, *(-int(number.normalize().as_tuple().exponent) for number in typed))
    if decimals > MOST_DECIMALS or max(variable.step, *map(abs, ends)) > MAX_INTEGER / 10**decimals:
        return _Ladder(ends[0], variable.step, 1.0, first)
    origin, step = (float(number.scaleb(decimals)) for number in typed)
    return _Ladder(origin, step, float(10**decimals), first)


def _counting(variable: Variable, ladder: _Ladder) -> Variable:
    lower, upper = ladder.counts(np.array([variable.lower, variable.upper]))
    lower, upper = float(np.rint(lower)), float(np.floor(upper))
    period = float(round(variable.period / variable.step))
    upper = lower + period - 1 if period else upper
    return Variable(variable.label, lower, upper, variable.log, True, period=period)
