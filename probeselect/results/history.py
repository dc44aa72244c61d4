"""Every evaluation of a run, in the order that its value arrived."""

from array import array
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array

MAX_POINT_BYTES = 128 * 2**20


class Recorder:
    """Grows a history."""

    def __init__(self, integer: list[bool], names: list[str] | None) -> None:
        self.integer, self.names = integer, names
        self.room = MAX_POINT_BYTES // (8 * len(integer))
        self.rows, self.values = array("d"), array("d")
        self.sources: list[str] = []
        self.errors: dict[int, str] = {}

    def add(self, row: bytes, value: float, source: str, error: str) -> None:
        if len(self.values) < self.room:
            self.rows.frombytes(row)
        if error:
            # A file name that is not UTF-8 brings characters that no table or file can hold.
            self.errors[len(self.values)] = error.encode(errors="backslashreplace").decode()
        self.values.append(value)
        self.sources.append(source)


class History:
    """A run's evaluations up to one moment. Each array is built when it is first read.

    Attributes
    ----------
    x
        A row for each evaluation, until the rows fill 128 MiB.
    fun, solver, error
        For every evaluation: its value, who proposed it, and the text of an exception that `catch`
        caught there, or "".
    names
        The names of the columns of `x`, if the variables have any.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._count = recorder, len(recorder.values)
        self.names = recorder.names

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<History of {self._count} evaluations>"

    @cached_property
    def x(self) -> Array:
        dimension = len(self._recorder.integer)
        return np.asarray(self._recorder.rows[: self._count * dimension]).reshape(-1, dimension)

    @cached_property
    def fun(self) -> Array:
        return np.asarray(self._recorder.values[: self._count])

    @cached_property
    def solver(self) -> NDArray[Any]:
        return np.array(self._recorder.sources[: self._count], dtype=object)

    @cached_property
    def error(self) -> NDArray[Any]:
        errors = self._recorder.errors
        return np.array([errors.get(index, "") for index in range(self._count)], dtype=object)

    def to_frame(self) -> Any:
        """A pandas DataFrame with a column for each variable, then `fun`, `solver` and `error`.

        Its index counts evaluations from 1. Unnamed variables are `x0`, `x1` and so on, and a
        variable that has the name of another column gets the prefix `x_`.
        """
        import pandas as pd

        fixed = {"fun": self.fun, "solver": self.solver, "error": self.error}
        names = self.names or [f"x{index}" for index in range(self.x.shape[1])]
        columns = {}
        for name, integer, column in zip(names, self._recorder.integer, self.x.T, strict=True):
            label = name
            while label in (*fixed, "evaluation") or (label != name and label in names):
                label = f"x_{label}"
            columns[label] = pd.Series(column.astype(np.int64) if integer else column)
        frame = pd.DataFrame({**columns, **fixed}, index=range(self._count))
        return frame.set_axis(pd.RangeIndex(1, self._count + 1, name="evaluation"))
