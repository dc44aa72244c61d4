"""The rows of the page's tables, as text."""

import math
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from probeselect.cli.page.scales import Scale
from probeselect.journal.looking import Sighting
from probeselect.problem.space.variables import Variable
from probeselect.results.display import by_name, printable, rounded
from probeselect.results.result import Result

# A name or a category is cut to this many characters, and a list of categories to this many.
LONGEST_LABEL, LONGEST_LIST = 60, 50


class VariableRow(NamedTuple):
    """`place` and `weight` are shares: of its range, and of the largest sensitivity."""

    name: str
    value: str
    stderr: str
    range: str
    place: float | None
    sensitivity: str
    weight: float
    remark: str


class ConstraintRow(NamedTuple):
    name: str
    value: float
    state: str
    met: str


class Stint(NamedTuple):
    """A solver's turns in a row, from one evaluation to another."""

    first: int
    last: int
    solver: str
    reason: str


def short(text: str, longest: int = LONGEST_LABEL) -> str:
    text = printable(text[: longest + 1])
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def label(value: Any, digits: int = 8) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    return f"{value:.{digits}g}" if isinstance(value, float) else short(str(value))


def names_of(sighting: Sighting) -> list[str]:
    return sighting.space.names or [f"x[{i}]" for i in range(len(sighting.space.variables))]


def variables(sighting: Sighting) -> list[VariableRow]:
    result, rows = sighting.result, []
    x, errors, effects = (
        {} if point is None else by_name(point)
        for point in (result.x, result.stderr, result.sensitivity)
    )
    largest = max(
        (effect for effect in effects.values() if 0 < effect < math.inf), default=math.inf
    )
    for name, variable in zip(names_of(sighting), sighting.space.variables, strict=True):
        effect, error = effects.get(name, math.nan), errors.get(name, math.nan)
        bounds = [
            side for side in ("lower", "upper") if f"the {side} bound of {name}" in result.active
        ]
        remark = "".join(f"at its {side} bound" for side in bounds)
        rows.append(
            VariableRow(
                short(name),
                label(x[name]) if name in x else "",
                "not determined" if error == math.inf else rounded(error) * (name in errors),
                _range(variable),
                _place(variable, x[name]) if name in x else None,
                rounded(effect) * (name in effects),
                min(effect / largest, 1) if 0 < effect < math.inf else 0.0,
                remark if name in x else "inactive",
            )
        )
    return rows


def _range(variable: Variable) -> str:
    if variable.choices:
        return short(", ".join(map(label, variable.choices.values[:LONGEST_LIST])), LONGEST_LIST)
    kinds = {
        "log": variable.log,
        f"step {variable.step:g}": variable.step,
        "periodic": variable.period,
    }
    ends = f"{variable.lower:g} to {variable.upper:g}".replace("inf", "∞")
    return ", ".join([ends, *(kind for kind, holds in kinds.items() if holds)])


def _place(variable: Variable, value: Any) -> float | None:
    if variable.choices or not 0 < variable.upper - variable.lower < math.inf:
        return None
    return float(Scale(variable.lower, variable.upper, variable.log).shares(value))


def constraints(result: Result) -> list[ConstraintRow]:
    """Those that are missed come first, and then the active ones."""
    rows, active = [], set(result.active)
    for field, equal in (("constraints", False), ("equalities", True)):
        if (values := getattr(result.outputs, field, None)) is None:
            continue
        vectors: list[Any] = [getattr(outputs, field, None) for outputs in result.history.outputs]
        alike = [vector for vector in vectors if np.shape(vector) == values.shape]
        shares = np.mean(np.array(alike or [values]) <= 0, axis=0).tolist()
        for index, value in enumerate(values.tolist()):
            name = f"outputs.{field}[{index}]"
            state = "active" if name in active or equal else "slack"
            missed = not result.success and (value if equal else value > 0)
            met = "" if equal else f"{shares[index]:.0%}"
            rows.append(ConstraintRow(name, value, "missed" if missed else state, met))
    return sorted(rows, key=lambda row: ("missed", "active", "slack").index(row.state))


@np.errstate(all="ignore")
def correlations(result: Result, names: list[str]) -> dict[str, list[float]]:
    """Among the parameters that have a standard error."""
    if result.covariance is None:
        return {}
    errors = np.sqrt(result.covariance.diagonal())
    known = np.flatnonzero((errors > 0) & (errors < np.inf))
    matrix = (result.covariance / errors / errors[:, None])[np.ix_(known, known)]
    return {names[index]: row for index, row in zip(known.tolist(), matrix.tolist(), strict=True)}


def stints(result: Result) -> list[Stint]:
    changes = [next(same) for _, same in groupby(result.decisions, lambda d: d.solver)]
    stops = [*(decision.nfev for decision in changes), result.nfev]
    found = [
        Stint(decision.nfev + 1, stop, decision.solver, decision.evidence)
        for decision, stop in zip(changes, stops[1:], strict=True)
    ]
    if changes:
        opening = ", ".join(dict.fromkeys(result.history.solver[: stops[0]]))
        found.insert(0, Stint(1, stops[0], opening, "The opening."))
    return [stint for stint in found if stint.first <= stint.last]
