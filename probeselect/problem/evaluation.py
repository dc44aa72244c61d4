"""The record of one evaluation."""

import math
import sys
from typing import Any, NamedTuple

from probeselect.problem.outputs import VECTORS, Outputs, read_outputs

# What an evaluation's tuple, its number and an array's header take, roughly.
OVERHEAD_BYTES = 400
# A longer error keeps both its ends: the first says what failed, and the last says why.
MAX_ERROR_LENGTH = 4000
# The source of an evaluation that was made elsewhere.
ADDED = "added"


class Evaluation(NamedTuple):
    """Numbered as its point was handed out. `row` holds the point's numbers as float64.

    `source` says who proposed it. It has failed unless `value` is finite, and `error` is then the
    text of any exception. If it was made at another point than was handed out, that is `asked`.
    """

    number: int
    source: str
    value: float
    row: bytes
    error: str = ""
    outputs: Outputs | None = None
    asked: bytes = b""

    @property
    def identity(self) -> tuple[bytes, float | None]:
        """Its point and value. All failures are alike."""
        return self.row, self.value if math.isfinite(self.value) else None

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        if self.outputs is None:
            return OVERHEAD_BYTES + len(self.row)
        parts = [getattr(self.outputs, name, None) for name in VECTORS]
        parts += self.outputs.info.values() if self.outputs and self.outputs.info else ()
        sizes = (getattr(part, "nbytes", 0) or sys.getsizeof(part) for part in parts)
        return OVERHEAD_BYTES + len(self.row) + sum(sizes)


class Failure(Exception):
    """Stands for an exception by its text, which can be sent from any worker."""


def failure(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    text = f"{type(error).__name__}: {error}"
    if len(text) > MAX_ERROR_LENGTH:
        text = f"{text[: MAX_ERROR_LENGTH // 4]} [...] {text[-3 * MAX_ERROR_LENGTH // 4 :]}"
    return Failure(text)


def evaluation_of(number: int, source: str, row: bytes, reply: Any, point: Any) -> Evaluation:
    """The record of what came back for a point: a number, `Outputs` or an exception."""
    if type(reply) is float:
        return Evaluation(number, source, reply, row)
    if isinstance(reply, BaseException):
        return Evaluation(number, source, math.nan, row, str(failure(reply)))
    read = read_outputs(reply, point)
    if not isinstance(read, Outputs):
        return Evaluation(number, source, read, row)
    assert read.fun is not None
    return Evaluation(number, source, read.fun, row, "", read)
