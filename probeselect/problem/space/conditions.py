"""`when=`: the variables that exist only at some values of others."""

from collections.abc import Mapping, Sequence, Set
from graphlib import CycleError, TopologicalSorter
from numbers import Real as Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeselect.options import unknown
from probeselect.problem.space.choices import MAX_CHOICES, describe
from probeselect.problem.space.grid import Grid
from probeselect.problem.space.variables import Variable
from probeselect.solvers.protocol import Array


class Conditions:
    """`needs[child][parent]` holds the parent's numbers at which the child exists.

    It exists if all its parents do, and each has one of those numbers. Parents come first.
    """

    def __init__(self, variables: Sequence[Variable], names: list[str] | None) -> None:
        self._variables, self._names = variables, names or []
        needs = {i: self._read(v) for i, v in enumerate(variables) if v.when is not None}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            circle = ", which needs ".join(variables[i].label for i in error.args[1][::-1])
            raise ValueError(f"the conditions go in a circle: {circle}") from None
        self.needs = {child: needs[child] for child in order if needs.get(child)}
        # Children often share a condition, which is then tested once.
        tests: dict[tuple[int, tuple[float, ...]], list[int]] = {}
        for child, own in self.needs.items():
            for parent, numbers in own.items():
                tests.setdefault((parent, tuple(numbers)), []).append(child)
        self._tests = [
            (parent, np.array(numbers), np.array(tests[parent, numbers]))
            for parent, numbers in sorted(tests, key=lambda test: order.index(test[0]))
        ]

    def active(self, rows: Array) -> NDArray[np.bool_]:
        active = np.ones(rows.shape, dtype=bool)
        for parent, numbers, children in self._tests:
            met = rows[:, parent, None] == numbers
            met = met.any(axis=1, keepdims=True) if len(numbers) > 1 else met
            active[:, children] &= met & active[:, parent, None]
        return active

    def _read(self, variable: Variable) -> dict[int, Array]:
        label, when, names = variable.label, variable.when, self._names
        if not names:
            raise ValueError(f"{label}: when= names other variables, so bounds must be a dict")
        if not isinstance(when, Mapping):
            raise ValueError(
                f"{label}: when must be a dict such as {{'kernel': 'poly'}}, with a value or a "
                f"list of values for each name, not {when!r}"
            )
        for name in when:
            if name not in names:
                raise ValueError(
                    f"{label}: when has the {unknown('variable', str(name), list(map(str, names)))}"
                )
        parents = {names.index(name): values for name, values in when.items()}
        return {i: _numbers(label, self._variables[i], values) for i, values in parents.items()}


def _numbers(label: str, parent: Variable, given: Any) -> Array:
    if not (parent.integer or parent.step):
        raise ValueError(
            f"{label}: when needs a Categorical, an Integer or a Real with a step, and "
            f"{parent.label} is none of these"
        )
    several = isinstance(given, list | tuple | range | Set | np.ndarray)
    # A category may itself be a list.
    if not several or (parent.choices and parent.choices.index(given) is not None):
        given = [given]
    if not 1 <= len(given) <= MAX_CHOICES:
        raise ValueError(f"{label}: when takes 1 to {MAX_CHOICES:,} values of {parent.label}")
    numbers = []
    for value in given:
        if (number := _number(parent, value)) is None:
            choices = f". Its choices are {parent.choices}" if parent.choices else ""
            raise ValueError(
                f"{label}: when has the value {describe(value)}, which {parent.label} never "
                f"takes{choices}"
            )
        numbers.append(number)
    return np.unique(np.array(numbers, dtype=float))


def _number(parent: Variable, value: Any) -> float | None:
    if parent.choices:
        return parent.choices.index(value)
    if not (isinstance(value, Number) and parent.lower <= float(value) <= parent.upper):
        return None
    grid = Grid([parent])
    rows = grid.tidied(np.array([[float(value)]]))
    return float(rows[0, 0]) if grid.holds(rows).all() else None
