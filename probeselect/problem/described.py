"""Objectives that describe themselves: the problems of `ioh` and of `cocoex`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from probeselect.problem.constraints.reading import listed
from probeselect.problem.space.variables import Integer, Real


class Description(NamedTuple):
    bounds: list[Real | Integer] | None = None
    maximize: bool = False
    constraints: Any = None


def describe(f: Any, bounds: Any = None, constraints: Any = None) -> Description:
    """What `f` says of itself, with the constraints that hold beside the user's `bounds`."""
    if hasattr(f, "meta_data") and hasattr(f, "bounds"):
        lower, upper = np.asarray(f.bounds.lb), f.bounds.ub
        integers = len(lower) if lower.dtype.kind == "i" else 0
        maximize = f.meta_data.optimization_type.name == "MAX"
        # Leaving its own out would return their penalty as the optimum.
        constraints = listed(constraints) + _ioh_constraints(f, bounds is None)
        return Description(_variables(lower, upper, integers), maximize, constraints)
    if hasattr(f, "number_of_objectives") and hasattr(f, "lower_bounds"):
        if f.number_of_objectives != 1:
            raise ValueError(f"there must be one objective, not {f.number_of_objectives}")
        variables = _variables(f.lower_bounds, f.upper_bounds, f.number_of_integer_variables)
        if constraints is None and f.number_of_constraints:
            constraints = {"type": "ineq", "fun": lambda x: -f.constraint(x)}
        return Description(variables, False, constraints)
    return Description(constraints=constraints)


def _ioh_constraints(f: Any, own_bounds: bool) -> list[Any]:
    """Those that are switched on, however they are enforced, unless the bounds see to them."""
    constraints: list[Any] = []
    for index in range(f.constraints.n()):
        given = f.constraints[index]
        if given.enforced.name == "NOT":
            continue
        if not hasattr(given, "lb"):
            constraints.append({"type": "ineq", "fun": partial(_ioh_margin, given)})
        elif not own_bounds or np.any(given.lb > f.bounds.lb) or np.any(given.ub < f.bounds.ub):
            constraints.append(given)
    return constraints


def _ioh_margin(constraint: Any, x: Any) -> float:
    # The verdict counts: a violation may have either sign, and need not be 0 where it is met.
    if constraint.compute_violation(list(x.values()) if isinstance(x, dict) else x):
        return -abs(float(constraint.violation())) or -1.0
    return 0.0


def _variables(lower: Any, upper: Any, integers: int) -> list[Real | Integer]:
    pairs = enumerate(zip(lower, upper, strict=True))
    return [Integer(*pair) if index < integers else Real(*pair) for index, pair in pairs]
