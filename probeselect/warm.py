"""Reading a warm start: evaluations that were made earlier."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from probeselect.journal.entries import Contents
from probeselect.problem.constraints import Constraints
from probeselect.problem.evaluation import Evaluation, evaluation_of
from probeselect.problem.goal import Goal
from probeselect.problem.projection import Projector
from probeselect.problem.space import Space
from probeselect.problem.variables import is_pair
from probeselect.results.history import History
from probeselect.results.result import Result
from probeselect.run.search import WARM_START


def read_warm_start(
    given: Any, space: Space, constraints: Constraints | None, maximize: bool
) -> list[Evaluation]:
    """Those that succeeded and lie within the bounds and the cheap constraints, the best last."""
    projector = constraints and Projector(
        constraints, space, space.region(np.random.default_rng(0))
    )

    def usable(evaluation: Evaluation) -> bool:
        rows = np.frombuffer(evaluation.row)[None]
        if not (math.isfinite(evaluation.value) and space.contains(rows)[0]):
            return False
        return not projector or projector.allows(space.to_coordinates(rows)[0])

    kept = Goal(maximize).best_last(filter(usable, _evaluations(given, space)))
    if not kept:
        raise ValueError("warm_start holds no feasible point that has a finite value")
    if isinstance(given, Result) and given.noise:
        # The best sample of a noisy run is only its luckiest.
        kept += filter(usable, _evaluations([(given.x, given.fun)], space))
    return kept


def _evaluations(given: Any, space: Space) -> Iterator[Evaluation]:
    names, pairs = _pairs(given)
    for pair in pairs:
        if not is_pair(pair):
            raise ValueError(f"warm_start must hold (x, value) pairs, not {pair!r}")
        point, value = pair
        if space.names and names and None not in names and isinstance(point, np.ndarray):
            point = dict(zip(names, point, strict=True))
        yield evaluation_of(
            0, WARM_START, space.to_bytes(point, "a point of warm_start"), value, point
        )


def _pairs(given: Any) -> tuple[list[Any] | None, Iterable[Any]]:
    """The names of the points' columns, and the points with their values."""
    if isinstance(given, Result):
        # The history of a very long run does not hold its last points.
        history = given.history
        names, pairs = _pairs(history)
        lost = min(len(history.x), len(history.outputs) or given.nfev) < given.nfev
        answer = [(given.x, given.outputs or given.fun)] if lost and not given.noise else []
        return names, chain(pairs, answer)
    if isinstance(given, History):
        values = given.fun if not given.outputs else [o or math.nan for o in given.outputs]
        return given.names, zip(given.x, values, strict=False)
    if isinstance(given, str | os.PathLike):
        contents = Contents(Path(given))
        names = [v["name"] for v in contents.header.variables] if contents.header else None
        found = contents.evaluations()
        return names, ((np.frombuffer(e.row), e.outputs or e.value) for e in found)
    if not np.iterable(given):
        raise ValueError(
            f"warm_start must be a result, a journal's path or (x, value) pairs, not {given!r}"
        )
    return None, given
