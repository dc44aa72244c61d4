"""Checks of a run's options."""

import difflib
import math
import secrets
import sys
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_BUDGET = 100_000_000
MAX_WORKERS = 10_000


def read_count(name: str, count: Any, limit: int) -> int:
    """A whole number from 1 to `limit`. A float such as 1e4 will do."""
    number = isinstance(count, Real) and not isinstance(count, bool)
    if not (number and 1 <= count <= limit and count == int(count)):
        raise ValueError(f"{name} must be a whole number from 1 to {limit:,}, not {count!r}")
    return int(count)


def read_flag(name: str, flag: Any) -> bool | None:
    """True, False or None: the text "false" must not pass for true."""
    if flag is not None and not (isinstance(flag, Integral | np.bool_) and flag in (0, 1)):
        raise ValueError(f"{name} must be True or False, not {flag!r}")
    return None if flag is None else bool(flag)


def read_seed(seed: Any) -> int:
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}")
    return int(seed)


def read_target(target: Any) -> float | None:
    if target is not None and (not isinstance(target, Real) or math.isnan(target)):
        raise ValueError(f"target must be a number, not {target!r}")
    return None if target is None else float(target)


def read_tol(tol: Any) -> float | None:
    number = isinstance(tol, Real) and not isinstance(tol, bool)
    if tol is not None and not (number and 0 <= tol <= sys.float_info.max):
        raise ValueError(f"tol must be a finite number from 0 up, not {tol!r}")
    return None if tol is None else float(tol)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a wrong name."""
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    return f"unknown {kind} {name!r}: {hint}The choices are {', '.join(known)}"


def read_catch(catch: Any) -> tuple[type[Exception], ...]:
    kinds = tuple(catch) if isinstance(catch, tuple | list | set) else (catch,) if catch else ()
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise ValueError(f"catch must be one or more subclasses of Exception, not {catch!r}")
    return kinds
