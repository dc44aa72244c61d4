"""Starting from evaluations that were made earlier."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from probeselect.journal.entries import Evaluation, read_entries
from probeselect.problem.constraints import Constraints
from probeselect.problem.projection import Projector
from probeselect.problem.space import Space
from probeselect.problem.values import agree, read_value
from probeselect.problem.variables import is_pair
from probeselect.results.history import History
from probeselect.results.result import Result
from probeselect.run.conductor import WARM_START
from probeselect.run.lane import Batch
from probeselect.run.layers import Layer
from probeselect.solvers.protocol import Array

# A value is confirmed within this share of its lead over a typical earlier value.
CONFIRMED = 1e-9


@dataclass(frozen=True)
class Samples:
    """Points in the solvers' coordinates, and their losses."""

    points: Array
    losses: Array

    @classmethod
    def of(cls, points: Array, losses: Array) -> "Samples":
        """Worst first, since the solvers' pool keeps only the latest points."""
        order = np.argsort(losses, kind="stable")[::-1]
        return cls(points[order], losses[order])


class WarmStart:
    """Passes earlier values on once the best of them has been confirmed.

    They may come from another version of the objective, and a value that is too good would hide
    every real improvement from the solvers.
    """

    def __init__(self, inner: Layer, samples: Samples) -> None:
        self._inner, self._samples = inner, samples

    def ask(self, limit: int) -> Batch:
        return self._inner.ask(limit)

    def tell(self, batch: Batch, values: Array) -> None:
        points, losses = self._samples.points[:-1], self._samples.losses[:-1]
        if batch.source == WARM_START and len(points):
            value, expected = float(values[0]), float(self._samples.losses[-1])
            lead = float(losses[len(losses) // 2]) - expected
            if agree(value, expected) or abs(value - expected) <= CONFIRMED * lead:
                self._inner.tell(Batch(points, WARM_START), losses)
        self._inner.tell(batch, values)


def read_warm_start(
    given: Any, space: Space, constraints: Constraints | None, sign: float
) -> Samples:
    """Those of the earlier evaluations that succeeded, and are feasible in this space."""
    rows, values = [], []
    for pair in _pairs(given, space):
        if not is_pair(pair):
            raise ValueError(f"warm_start must hold (x, value) pairs, not {pair!r}")
        point, value = pair
        rows.append(space.to_row(point, "a point of warm_start"))
        values.append(read_value(value, point))
    table = np.reshape(rows, (-1, len(space.variables)))
    usable = np.isfinite(values) & space.contains(table)
    points, losses = space.to_coordinates(table[usable]), sign * np.array(values)[usable]
    if constraints:
        projector = Projector(constraints, space, space.region(np.random.default_rng(0)))
        feasible = np.array([projector.allows(point) for point in points], dtype=bool)
        points, losses = points[feasible], losses[feasible]
    if not len(points):
        raise ValueError("warm_start holds no feasible point that has a finite value")
    return Samples.of(points, losses)


def _pairs(given: Any, space: Space) -> Any:
    if isinstance(given, Result):
        # The history of a very long run does not hold its last points.
        pairs = _pairs(given.history, space)
        lost = len(pairs) < given.nfev and given.success
        return [*pairs, (given.x, given.fun)] if lost else pairs
    if isinstance(given, History):
        names, pairs = given.names, list(zip(given.x, given.fun, strict=False))
    elif isinstance(given, str | os.PathLike):
        header, entries, _ = read_entries(Path(given))
        names = [variable["name"] for variable in header.variables] if header else None
        pairs = [(np.frombuffer(e.row), e.value) for e in entries if isinstance(e, Evaluation)]
    elif np.iterable(given):
        return given
    else:
        raise ValueError(
            f"warm_start must be a result, a journal's path or (x, value) pairs, not {given!r}"
        )
    if space.names is None or names is None or None in names:
        return pairs
    return [(dict(zip(names, row, strict=True)), value) for row, value in pairs]
