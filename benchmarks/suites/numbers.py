"""All the numbers that one evaluation gives, as one vector."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.problem.outputs import Outputs

KINDS = ("fun", "residuals", "constraints", "equalities")


def parts_of(result: Outputs | float) -> dict[str, Array]:
    """The numbers of each kind that the result has, in the order of `KINDS`."""
    outputs = result if isinstance(result, Outputs) else Outputs(result)
    given = {kind: getattr(outputs, kind) for kind in KINDS}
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
    for kind, part in parts_of(result).items():
        own, numbers = numbers[: part.size], numbers[part.size :]
        result = replace(result, **{kind: float(own[0]) if kind == "fun" else own})  # type: ignore[arg-type]
    return result
