"""What an objective returns when it has more to say than one number."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probeselect.problem.values import read_value
from probeselect.solvers.protocol import Array, Layout

MAX_OUTPUTS = 100_000
VECTORS = Layout._fields
# A value that is given beside residuals is their sum of squares, if only to a few printed digits.
PRINTED = 1e-4


@dataclass(frozen=True, eq=False)
class Outputs:
    """The results of one evaluation.

    Attributes
    ----------
    fun
        The value. Leave it out if there are residuals.
    residuals
        The misfits of a model, whose sum of squares is the value.
    constraints, equalities
        Numbers that must be 0 or less, and numbers that must be 0.
    info
        Anything else, by name. It is recorded, and never read.
    """

    fun: float | None = None
    _: KW_ONLY
    residuals: ArrayLike | None = None
    constraints: ArrayLike | None = None
    equalities: ArrayLike | None = None
    info: Mapping[str, Any] | None = None


def read_outputs(given: Any, point: Any) -> float | Outputs:
    """What the objective returned, checked and copied: a float, or `Outputs` of flat arrays.

    Their `fun` is filled in, and is NaN if any of their numbers is not finite.
    """
    if not isinstance(given, Outputs):
        return read_value(given, point)
    vectors = {name: _vector(name, getattr(given, name), point) for name in VECTORS}
    present = [vector for vector in vectors.values() if vector is not None]
    if (count := sum(map(len, present))) > MAX_OUTPUTS:
        raise ValueError(f"the objective gave {count:,} outputs, and the limit is {MAX_OUTPUTS:,}")
    fun = _value(given.fun, vectors["residuals"], point)
    if not all(np.isfinite(vector).all() for vector in present):
        fun = math.nan
    return Outputs(fun, info=_info(given.info), **vectors)


def layout_of(outputs: Outputs | None) -> Layout:
    vectors = [getattr(outputs, name, None) for name in VECTORS]
    return Layout(*(0 if vector is None else len(vector) for vector in vectors))


def as_row(value: float, outputs: Outputs | None) -> Array:
    """A value and the outputs that go with it, in the order of a `Layout`."""
    vectors = [getattr(outputs, name, None) for name in VECTORS]
    return np.concatenate([[value], *(vector for vector in vectors if vector is not None)])


def from_row(row: Array, layout: Layout, info: Mapping[str, Any] | None) -> Outputs:
    value, *vectors = layout.split(row)
    named = {name: v if len(v) else None for name, v in zip(VECTORS, vectors, strict=True)}
    return Outputs(float(value[0]), info=info, **named)


def _vector(name: str, given: Any, point: Any) -> Array | None:
    if given is None:
        return None
    try:
        array = np.ravel(np.ma.filled(given * 1.0, np.nan) if np.ma.isMA(given) else given)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind == "c" and name != "constraints":
        array = np.concatenate([array.real, array.imag])
    if array.dtype.kind not in "fiu":
        hint = ", such as a difference of two sides" if array.dtype.kind == "b" else ""
        raise ValueError(
            f"{name} must be an array of numbers{hint}, but the objective gave {given!r} at "
            f"{point!r}"
        )
    return array.astype(float) if len(array) else None


def _value(fun: Any, residuals: Array | None, point: Any) -> float:
    if residuals is None:
        if fun is None:
            raise ValueError(f"Outputs needs a value or residuals, and has neither at {point!r}")
        if np.size(fun) > 1:
            raise ValueError(
                "the value in Outputs must be one number: write residuals=... for many"
            )
        return read_value(fun, point)
    with np.errstate(all="ignore"):
        squares = float(residuals @ residuals)
    value = squares if fun is None else read_value(fun, point)
    if not math.isfinite(value + squares):
        return value + squares
    if not math.isclose(value, squares, rel_tol=PRINTED):
        raise ValueError(
            f"Outputs has the value {value!r}, but its residuals' sum of squares is {squares!r}, "
            f"at {point!r}. Give the residuals alone, with any weight or prior as part of them"
        )
    return squares


def _info(info: Any) -> dict[str, Any] | None:
    if info is None:
        return None
    if not isinstance(info, Mapping):
        raise ValueError(f"info must be a dict, not {info!r}")
    # A simulation may fill the same array at every call.
    return {str(k): v.copy() if isinstance(v, np.ndarray | list) else v for k, v in info.items()}
