"""Calling the objective, one point after another."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probeselect.problem.values import read_value

# A longer error keeps both its ends: the first says what failed, and the last says why.
MAX_ERROR_LENGTH = 4000

# A value, and the text of the exception that stands in for it, if any.
Reply = tuple[float, str]
# Takes a point's number and its reply, and returns whether to start no more evaluations.
Receiver = Callable[[int, float, str], bool]
Evaluate = Callable[[Sequence[int], Any, Receiver], None]


@dataclass(frozen=True)
class Objective:
    """The user's function, and how to call it."""

    f: Callable[[Any], Any]
    batch: bool
    catch: tuple[type[Exception], ...]

    def evaluate(self, numbers: Sequence[int], points: Any, receive: Receiver) -> None:
        if self.batch and numbers:
            for number, reply in zip(numbers, self.replies(points), strict=True):
                receive(number, *reply)
            return
        for index, number in enumerate(numbers):
            if receive(number, *self._reply(points[index])):
                return

    def replies(self, points: Any) -> list[Reply]:
        if not self.batch:
            return [self._reply(point) for point in points]
        count = len(points)
        try:
            values = self.f(points)
        except self.catch as error:
            return [failure(error)] * count
        values = list(values) if np.iterable(values) else [values]
        if len(values) != count:
            raise ValueError(
                f"with batch=True the objective must return a value for each of its {count} "
                f"points, but gave {len(values)}: {values!r}"
            )
        return [(read_value(v, point), "") for v, point in zip(values, points, strict=True)]

    def _reply(self, point: Any) -> Reply:
        try:
            value = self.f(point)
        except self.catch as error:
            return failure(error)
        return read_value(value, point), ""


def failure(error: BaseException) -> Reply:
    text = f"{type(error).__name__}: {error}"
    if len(text) > MAX_ERROR_LENGTH:
        text = f"{text[: MAX_ERROR_LENGTH // 4]} [...] {text[-3 * MAX_ERROR_LENGTH // 4 :]}"
    return math.nan, text


def _check_one_argument(f: Any) -> None:
    try:
        inspect.signature(f, follow_wrapped=False).bind(None)
    except ValueError:
        pass  # a compiled function, which has no signature to check
    except TypeError as error:
        raise ValueError(
            "the objective must take one argument: an array, or a dict where variables have "
            f"names ({error})"
        ) from None


def read_objective(f: Any, batch: bool, catch: Any) -> Objective:
    if not callable(f):
        raise ValueError(f"the objective must be a function, not {f!r}")
    _check_one_argument(f)
    kinds = tuple(catch) if isinstance(catch, tuple | list | set) else (catch,) if catch else ()
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise ValueError(f"catch must be one or more subclasses of Exception, not {catch!r}")
    return Objective(f, batch, kinds)
