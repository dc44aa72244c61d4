"""The portfolio that a user asks for, checked before any evaluation is spent."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from probeselect.benchmarks.options import imported, listed
from probeselect.models.selector import Member
from probeselect.options import unknown
from probeselect.solvers import BUILT_IN, Region, Solver


def read_portfolio(
    solvers: Any, settings: Mapping[str, Mapping[str, Any]], dimension: int
) -> dict[str, Member]:
    """Members from names, classes and `module:attribute`, or a mapping of names to those."""
    portfolio = {}
    for name, solver in solver_entries(solvers):
        portfolio[name] = Member(_storable(name, settings.get(name, {})), _factory(name, solver))
        build_solver(name, portfolio[name], dimension)
    for name in settings:
        if name not in portfolio:
            raise ValueError(unknown("solver in the settings", name, portfolio))
    if len(portfolio) < 2:
        raise ValueError("A selector needs two or more solvers to choose from.")
    return portfolio


def solver_entries(solvers: Any) -> list[tuple[str, Any]]:
    """Each solver as it was given, with its name."""
    entries = list(
        solvers.items() if isinstance(solvers, Mapping) else map(_named, listed(solvers))
    )
    for name, count in Counter(name for name, _ in entries).items():
        if count > 1:
            raise ValueError(f"The portfolio has {name!r} twice.")
    return entries


def _named(solver: Any) -> tuple[str, Any]:
    if isinstance(solver, str):
        return solver.rpartition(":")[2], solver
    if not hasattr(solver, "__name__"):
        raise ValueError(f"Name {solver!r} by giving solvers as a mapping, {{'mine': ...}}.")
    return solver.__name__, solver


def _factory(name: str, solver: Any) -> Any:
    if not isinstance(solver, str):
        return solver
    if ":" in solver:
        return imported(solver)
    if solver not in BUILT_IN:
        raise ValueError(unknown("solver", solver, BUILT_IN))
    if solver != name:
        raise ValueError(f"The built-in solver {solver!r} keeps its name, and cannot be {name!r}.")
    return None


def _storable(name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as the file will give them back, so that training runs what is loaded."""
    try:
        return dict(json.loads(json.dumps(dict(settings))))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The settings of {name!r} must be plain JSON data: {error}.") from error


def build_solver(name: str, member: Member, dimension: int) -> Solver:
    factory = member.factory or BUILT_IN[name]
    try:
        solver = factory(Region.cube(dimension), np.random.default_rng(0), **member.settings)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Cannot build {name!r} from (region, rng, **settings): {error}"
        ) from error
    if not isinstance(solver, Solver):
        raise ValueError(f"The solver {name!r} needs the methods ask() and tell(values).")
    return solver
