"""All the numbers that one evaluation gives, as one vector."""

from collections.abc import Callable
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.problem.outputs import Outputs


def parts_of(result: Any) -> dict[str, Array]:
    """The value or the residuals, then any constraints and equalities, of `Outputs` or a number.

    It names nothing of the solving code, so that peers' stored runs outlive changes to that.
    """
    first = "fun" if getattr(result, "residuals", None) is None else "residuals"
    given = {first: getattr(result, first, result)}
    given |= {kind: getattr(result, kind, None) for kind in ("constraints", "equalities")}
    return {kind: np.ravel(part).astype(float) for kind, part in given.items() if part is not None}


def numbers_of(result: Outputs | float) -> Array:
    return np.concatenate(list(parts_of(result).values()))


def value_of(result: Outputs | float) -> float:
    parts = parts_of(result)
    return float(parts["fun"][0] if "fun" in parts else parts["residuals"] @ parts["residuals"])


def changed(result: Outputs | float, change: Callable[[Array], Array]) -> Outputs | float:
    """The same kind of result, with `change` applied to the vector of its numbers."""
    numbers = change(numbers_of(result))
    if not isinstance(result, Outputs):
        return float(numbers[0])
    fields: dict[str, Any] = {}
    for kind, part in parts_of(result).items():
        own, numbers = numbers[: part.size], numbers[part.size :]
        fields[kind] = float(own[0]) if kind == "fun" else own
    return Outputs(**fields, info=result.info)
