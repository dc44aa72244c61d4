"""Sending points to workers as rows, when their categories are objects.

The objects travel once, with the objective. So they need not pickle in the ordinary way, and a
worker's objective can tell them by identity.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from probeselect.evaluation.evaluator import Evaluator
from probeselect.evaluation.objective import Objective, Reply
from probeselect.problem.space.choices import is_plain
from probeselect.problem.space.space import Space
from probeselect.solvers.protocol import Array


def carrying(
    start: Callable[[Objective], Evaluator], objective: Objective, space: Space
) -> Evaluator:
    """The evaluator that `start` makes for the objective, fit for this space's points."""
    if all(is_plain(value) for v in space.variables if v.choices for value in v.choices.values):
        return start(objective)
    inner = start(replace(objective, f=partial(_at_rows, objective.f, space)))
    return cast(Evaluator, _ByRow(inner, space))


def _at_rows(f: Callable[[Any], Any], space: Space, rows: Array) -> Any:
    return f(space.to_points(rows) if rows.ndim == 2 else space.to_points(rows[None])[0])


class _ByRow:
    def __init__(self, inner: Evaluator, space: Space) -> None:
        self._inner, self._space = inner, space

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def submit(self, points: Sequence[Any]) -> None:
        self._inner.submit([self._space.to_row(point, "a point") for point in points])

    def collect(self) -> Iterable[tuple[Any, Reply]]:
        return map(self._as_point, self._inner.collect())

    def abandon(self) -> Iterable[tuple[Any, Reply]]:
        return map(self._as_point, self._inner.abandon())

    def _as_point(self, answered: tuple[Array, Reply]) -> tuple[Any, Reply]:
        return self._space.to_point(answered[0].tobytes()), answered[1]
