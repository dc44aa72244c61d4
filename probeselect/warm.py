"""Reading a warm start: evaluations that were made earlier."""

import math
import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from probeselect.journal.contents import Contents
from probeselect.problem.constraints.projection import feasibility
from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.evaluation import Evaluation, evaluation_of
from probeselect.problem.goal import Goal
from probeselect.problem.space.choices import from_json
from probeselect.problem.space.space import Space
from probeselect.problem.space.variables import is_pair
from probeselect.results.history import History
from probeselect.results.result import Result
from probeselect.run.search import WARM_START
from probeselect.solvers.protocol import Array


def read_warm_start(
    given: Any, space: Space, constraints: Constraints | None, maximize: bool
) -> list[Evaluation]:
    """Those that succeeded and lie within the bounds and the cheap constraints, the best last."""
    allows = feasibility(constraints, space)

    def usable(evaluation: Evaluation) -> bool:
        row = np.frombuffer(evaluation.row)
        return math.isfinite(evaluation.value) and space.contains(row[None])[0] and allows(row)

    kept = Goal(maximize).best_last(filter(usable, _evaluations(given, space)))
    if not kept:
        raise ValueError("warm_start holds no feasible point that has a finite value")
    if isinstance(given, Result) and given.noise:
        # The best sample of a noisy run is only its luckiest.
        kept += filter(usable, _evaluations([(given.x, given.fun)], space))
    return kept


def _evaluations(given: Any, space: Space) -> Iterator[Evaluation]:
    for pair in _pairs(given, bool(space.names)):
        if not is_pair(pair):
            raise ValueError(f"warm_start must hold (x, value) pairs, not {pair!r}")
        point, value = pair
        yield evaluation_of(
            0, WARM_START, space.to_bytes(point, "a point of warm_start"), value, point
        )


def _pairs(given: Any, named: bool) -> Iterable[Any]:
    """The points with their values. They are dicts if both runs' variables are `named`."""
    if isinstance(given, Result):
        # The history of a very long run does not hold its last points.
        history = given.history
        lost = min(len(history.x), len(history.outputs) or given.nfev) < given.nfev
        answer = [(given.x, given.outputs or given.fun)] if lost and not given.noise else []
        return chain(_pairs(history, named), answer)
    if isinstance(given, History):
        values = given.fun if not given.outputs else [o or math.nan for o in given.outputs]
        point = partial(_point, given.names if named else None, given.choices)
        return zip(map(point, given.x), values, strict=False)
    if isinstance(given, str | os.PathLike):
        contents = Contents(Path(given))
        variables = contents.header.variables if contents.header else []
        names = [v["name"] for v in variables] if named else None
        point = partial(_point, names, [from_json(v.get("choices", [])) for v in variables])
        return ((point(np.frombuffer(e.row)), e.outputs or e.value) for e in contents.evaluations())
    if not np.iterable(given):
        raise ValueError(
            f"warm_start must be a result, a journal's path or (x, value) pairs, not {given!r}"
        )
    return iter(given)


def _point(names: list[Any] | None, choices: list[Any], row: Array) -> Any:
    """With categories in place of their indices, which may differ in the new space."""
    values: Any = row
    if any(choices):
        pairs = zip(choices, row.tolist(), strict=True)
        values = [listed[int(x)] if listed and x == x else x for listed, x in pairs]
    return dict(zip(names, values, strict=True)) if names and None not in names else values
