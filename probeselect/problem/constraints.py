"""Constraints, and reading them from SciPy's forms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from probeselect.options import unknown
from probeselect.problem.space import Space
from probeselect.solvers.protocol import Array

DICT_KEYS = ("type", "fun", "args", "jac")
# A journal knows its constraints by their values at this many points.
FINGERPRINT_POINTS = 3


@dataclass(frozen=True)
class _Constraint:
    """`lower <= values <= upper`, where the values are `matrix @ row` or else `fun(point)`."""

    label: str
    lower: Any
    upper: Any
    fun: Callable[..., Any] | None = None
    args: tuple[Any, ...] = ()
    matrix: Any = None

    def values(self, space: Space, rows: Array) -> Array:
        if self.fun is None:
            return np.asarray(rows @ self.matrix.T)
        values = [self.fun(point, *self.args) for point in space.to_points(rows)]
        try:
            table = np.array(values)
        except ValueError:
            table = np.array(None)
        if table.dtype.kind not in "fiu":
            raise ValueError(
                f"{self.label} must return one or more numbers, such as a difference of two "
                f"sides, but gave {values[0]!r}"
            )
        return table.astype(float).reshape(len(rows), -1)


class Constraints:
    """All of them, as margins: feasible is 0 where `equal` says so, and elsewhere 0 or more."""

    def __init__(self, parts: list[_Constraint], space: Space) -> None:
        self._parts, self._space = parts, space
        rng = np.random.default_rng(0)
        region = space.region(rng)
        self._examples = space.to_rows(region.sample(rng, FINGERPRINT_POINTS, region.start))
        limits = [_limits(part, space, space.to_rows(region.start[None])) for part in parts]
        lower, upper = np.concatenate(limits, axis=1)
        below = np.flatnonzero(np.isfinite(lower))
        above = np.flatnonzero(np.isfinite(upper) & (lower < upper))
        self._columns = np.concatenate([below, above])
        self._limits = np.concatenate([lower[below], upper[above]])
        self._signs = np.repeat([1.0, -1.0], [len(below), len(above)])
        self.equal = (lower == upper)[self._columns]

    def margins(self, rows: Array) -> Array:
        """A row of margins for each row. NaN is infeasible."""
        with np.errstate(all="ignore"):
            values = np.concatenate([part.values(self._space, rows) for part in self._parts], 1)
            return np.asarray((values[:, self._columns] - self._limits) * self._signs)

    def fingerprint(self) -> dict[str, Any]:
        margins = self.margins(self._examples).tolist()
        return {
            "equal": self.equal.tolist(),
            "x": self._examples.tolist(),
            "margins": [[m if math.isfinite(m) else repr(m) for m in row] for row in margins],
        }

    def matches(self, fingerprint: dict[str, Any]) -> bool:
        if fingerprint["equal"] != self.equal.tolist():
            return False
        recorded = np.array(fingerprint["margins"], dtype=float)
        margins = self.margins(np.array(fingerprint["x"]))
        return np.allclose(margins, recorded, rtol=1e-9, atol=0, equal_nan=True)


def read_constraints(given: Any, space: Space) -> Constraints | None:
    listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
    parts = [_read(f"constraint {index}", entry, space) for index, entry in enumerate(listed)]
    constraints = Constraints(parts, space) if parts else None
    return constraints if constraints and len(constraints.equal) else None


def _read(label: str, entry: Any, space: Space) -> _Constraint:
    if isinstance(entry, Mapping):
        for key in entry:
            if key not in DICT_KEYS:
                raise ValueError(f"{label}: {unknown('key', str(key), DICT_KEYS)}")
        kind = str(entry.get("type")).lower()
        if kind not in ("eq", "ineq") or not callable(entry.get("fun")):
            raise ValueError(f'{label} needs "type": "eq" or "ineq", and a function as "fun"')
        upper = 0.0 if kind == "eq" else math.inf
        return _Constraint(label, 0.0, upper, entry["fun"], tuple(entry.get("args", ())))
    if not (hasattr(entry, "lb") and hasattr(entry, "ub")):
        raise ValueError(
            f"{label} must be a NonlinearConstraint, a LinearConstraint or a dict such as "
            f'{{"type": "ineq", "fun": g}} for g(x) >= 0, not {entry!r}'
        )
    if hasattr(entry, "fun"):
        return _Constraint(label, entry.lb, entry.ub, entry.fun)
    # SciPy's Bounds may stand as a constraint too.
    matrix = entry.A if hasattr(entry, "A") else np.eye(len(space.variables))
    matrix = np.atleast_2d(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    if matrix.shape[1] != len(space.variables):
        raise ValueError(
            f"{label} has {matrix.shape[1]} columns for {len(space.variables)} variables"
        )
    return _Constraint(label, entry.lb, entry.ub, matrix=matrix.astype(float))


def _limits(part: _Constraint, space: Space, example: Array) -> Array:
    """The lower and the upper limit of each of its values."""
    with np.errstate(all="ignore"):
        count = part.values(space, example).shape[1]
    try:
        limits = np.array(
            [np.broadcast_to(side, count) for side in (part.lower, part.upper)], float
        )
    except ValueError:
        raise ValueError(
            f"{part.label} gives {count} values, which its limits do not fit"
        ) from None
    lower, upper = limits
    if not ((lower <= upper) & (lower < math.inf) & (upper > -math.inf)).all():
        raise ValueError(f"{part.label}: no number lies between {part.lower} and {part.upper}")
    return limits
