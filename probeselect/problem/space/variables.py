"""Variables as users declare them, and as they are once checked."""

import math
import sys
from collections.abc import Iterable, Mapping, Sized
from dataclasses import KW_ONLY, dataclass
from numbers import Real as Number
from typing import Any

import numpy as np

from probeselect.problem.space.choices import Choices

MAX_DIMENSION = 2000
# Floating point holds every whole number up to here.
MAX_INTEGER = 2**53
# Steps must be this many times coarser than floating point, or they could not be counted back.
STEP_MARGIN = 2**10


@dataclass(frozen=True)
class Real:
    """A real variable. `None` leaves a side open; with `log`, it is searched by its logarithm.

    With a `step`, its values lie that far apart, from `lower` on. If it is `periodic`, `upper` is
    the same as `lower`. `when` maps other variables' names to the values at which it exists.
    """

    lower: float | None = None
    upper: float | None = None
    log: bool = False
    _: KW_ONLY
    step: float | None = None
    periodic: bool = False
    when: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Integer:
    """A whole-number variable, both bounds included. If `periodic`, the first follows the last."""

    lower: int | None = None
    upper: int | None = None
    log: bool = False
    _: KW_ONLY
    step: int | None = None
    periodic: bool = False
    when: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Categorical:
    """One of some values, which may be any Python objects and have no order."""

    choices: Iterable[Any]
    _: KW_ONLY
    when: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Variable:
    """A checked variable. `label` names it in messages.

    A category's number is its index. `step` is 0 unless the values lie on a grid other than the
    whole numbers. Values that differ by a `period` above 0 are the same.
    """

    label: str
    lower: float
    upper: float
    log: bool
    integer: bool
    step: float = 0.0
    period: float = 0.0
    choices: Choices | None = None
    when: Any = None

    def value(self, number: float) -> Any:
        """What the objective gets for this number."""
        if self.choices:
            return self.choices.values[int(number)]
        return int(number) if self.integer else number


def is_pair(entry: Any) -> bool:
    ordered = np.iterable(entry) and not isinstance(entry, str | bytes | set | Mapping)
    return ordered and isinstance(entry, Sized) and len(entry) == 2


def read_variable(label: str, entry: Any) -> Variable:
    if isinstance(entry, Categorical):
        choices = Choices(label, entry.choices)
        last = len(choices.values) - 1.0
        return Variable(label, 0.0, last, False, True, choices=choices, when=entry.when)
    if not isinstance(entry, Real | Integer):
        if not is_pair(entry):
            raise ValueError(
                f"{label}: expected a (low, high) pair, Real, Integer or Categorical, not "
                f"{entry!r}; bounds look like [(0, 1), (-5, 5)] or scipy.optimize.Bounds(lows, "
                "highs), and a choice among values like Categorical(['a', 'b', 'c'])"
            )
        entry = Real(*entry)
    lower = _bound(label, entry, entry.lower, -math.inf)
    upper = _bound(label, entry, entry.upper, math.inf)
    if lower > upper:
        raise ValueError(f"{label}: the lower bound {lower} is above the upper bound {upper}")
    if lower == math.inf or upper == -math.inf:
        raise ValueError(f"{label}: no number lies between {lower} and {upper}")
    if entry.log and lower <= 0:
        raise ValueError(f"{label}: log=True needs a lower bound above 0, not {lower}")
    integer = isinstance(entry, Integer)
    for bound in (lower, upper) if integer else ():
        if math.isfinite(bound) and not (bound.is_integer() and abs(bound) <= MAX_INTEGER):
            raise ValueError(f"{label}: the bound {bound} is not a whole number up to 2**53")
    step = _step(label, entry, lower, upper)
    period = _period(label, entry, upper - lower, step)
    return Variable(label, lower, upper, bool(entry.log), integer, step, period, None, entry.when)


def _bound(label: str, entry: Real | Integer, bound: Any, open_side: float) -> float:
    if bound is None:
        return open_side
    if isinstance(bound, int) and abs(bound) > sys.float_info.max:
        return math.inf if bound > 0 else -math.inf
    if isinstance(bound, bool) or not isinstance(bound, Number) or math.isnan(bound):
        raise ValueError(
            f"{label}: the bound {bound!r} is not a number. Use None for an open side, or "
            f"Categorical({[entry.lower, entry.upper]!r}) to choose between the two"
        )
    # No integer lies beyond this, so a bound such as 1e20 or sys.maxsize leaves the side open.
    beyond = math.copysign(1, open_side) * float(bound) > MAX_INTEGER
    return open_side if beyond and isinstance(entry, Integer) else float(bound)


def _step(label: str, entry: Real | Integer, lower: float, upper: float) -> float:
    step: Any = entry.step
    if step is None:
        return 0.0
    number = isinstance(step, Number) and not isinstance(step, bool)
    if not (number and 0 < step <= sys.float_info.max):
        raise ValueError(f"{label}: step must be a finite number above 0, not {step!r}")
    step = float(step)
    if isinstance(entry, Integer) and not step.is_integer():
        raise ValueError(f"{label}: an Integer's step must be a whole number, not {step}")
    if isinstance(entry, Integer) and step == 1:
        return 0.0
    if 0 < upper - lower < step * (1 - STEP_MARGIN * sys.float_info.epsilon):
        raise ValueError(f"{label}: the step {step} is longer than the range, {upper - lower}")
    for bound in (lower, upper):
        if math.isfinite(bound) and step < STEP_MARGIN * math.ulp(bound):
            raise ValueError(
                f"{label}: floating point cannot count steps of {step} up to the bound {bound}; "
                "use None for an open side"
            )
    return float(step)


def _period(label: str, entry: Real | Integer, width: float, step: float) -> float:
    if entry.periodic not in (True, False):
        raise ValueError(f"{label}: periodic must be True or False, not {entry.periodic!r}")
    if not entry.periodic:
        return 0.0
    if entry.log or not math.isfinite(3 * width):
        raise ValueError(f"{label}: periodic=True needs two finite bounds, and no log=True")
    if step and not math.isclose(width / step, round(width / step)):
        raise ValueError(f"{label}: periodic=True needs a step that divides the range, {width}")
    return width and width + (step or 1.0) * isinstance(entry, Integer)
