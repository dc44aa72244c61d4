"""Variables, and reading them from the forms that `bounds` may take."""

import math
import sys
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Real as Number
from typing import Any

import numpy as np

MAX_DIMENSION = 2000
# Floating point holds every whole number up to here.
MAX_INTEGER = 2**53


@dataclass(frozen=True)
class Real:
    """A real variable. `None` leaves a side open; with `log`, it is searched by its logarithm."""

    lower: float | None = None
    upper: float | None = None
    log: bool = False


@dataclass(frozen=True)
class Integer:
    """A whole-number variable, both bounds included."""

    lower: int | None = None
    upper: int | None = None
    log: bool = False


@dataclass(frozen=True)
class Variable:
    """A checked variable. `label` names it in messages."""

    label: str
    lower: float
    upper: float
    log: bool
    integer: bool


def read_variables(bounds: Any, x0: Any) -> tuple[list[str] | None, list[Variable]]:
    """The variables' names, if they have any, and the variables."""
    if bounds is None and x0 is None:
        raise ValueError(
            "say where to search: add bounds=[(low, high), ...] with a pair for each variable, "
            "or a starting point x0=[...], or both"
        )
    if bounds is None:
        bounds = dict.fromkeys(x0, Real()) if isinstance(x0, Mapping) else [Real()] * np.size(x0)
    elif hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        lower, upper = np.broadcast_arrays(np.atleast_1d(bounds.lb), bounds.ub)
        # SciPy lets one pair stand for every variable.
        copies = np.size(x0) if len(lower) == 1 and x0 is not None else 1
        bounds = list(zip(lower, upper, strict=True)) * copies
    elif isinstance(bounds, str) or not np.iterable(bounds):
        raise ValueError(f"bounds must be a list or a dict of (low, high) pairs, not {bounds!r}")
    names = list(bounds) if isinstance(bounds, Mapping) else None
    entries = list(bounds.values() if isinstance(bounds, Mapping) else bounds)
    if not 1 <= len(entries) <= MAX_DIMENSION:
        raise ValueError(f"there must be 1 to {MAX_DIMENSION} variables, not {len(entries)}")
    labels = [f"variable {key!r}" for key in names or range(len(entries))]
    return names, [_variable(label, entry) for label, entry in zip(labels, entries, strict=True)]


def is_pair(entry: Any) -> bool:
    ordered = np.iterable(entry) and not isinstance(entry, str | bytes | set | Mapping)
    return ordered and isinstance(entry, Sized) and len(entry) == 2


def _variable(label: str, entry: Any) -> Variable:
    if not isinstance(entry, Real | Integer):
        if not is_pair(entry):
            raise ValueError(
                f"{label}: expected a (low, high) pair, Real or Integer, not {entry!r}; bounds "
                "look like [(0, 1), (-5, 5)] or scipy.optimize.Bounds(lows, highs), and "
                "categorical variables are not supported"
            )
        entry = Real(*entry)
    lower = _bound(label, entry.lower, -math.inf)
    upper = _bound(label, entry.upper, math.inf)
    if lower > upper:
        raise ValueError(f"{label}: the lower bound {lower} is above the upper bound {upper}")
    if lower == math.inf or upper == -math.inf:
        raise ValueError(f"{label}: no number lies between {lower} and {upper}")
    if entry.log and lower <= 0:
        raise ValueError(f"{label}: log=True needs a lower bound above 0, not {lower}")
    if isinstance(entry, Integer):
        for bound in (lower, upper):
            if math.isfinite(bound) and not (bound.is_integer() and abs(bound) <= MAX_INTEGER):
                raise ValueError(f"{label}: the bound {bound} is not a whole number up to 2**53")
    return Variable(label, lower, upper, bool(entry.log), isinstance(entry, Integer))


def _bound(label: str, bound: Any, open_side: float) -> float:
    if bound is None:
        return open_side
    if isinstance(bound, int) and abs(bound) > sys.float_info.max:
        return math.inf if bound > 0 else -math.inf
    if not isinstance(bound, Number) or math.isnan(bound):
        raise ValueError(
            f"{label}: the bound {bound!r} is not a number; use None for an open side "
            "(categorical variables are not supported)"
        )
    return float(bound)
