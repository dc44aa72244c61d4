"""The portfolio and the probe that a user asks for, checked before any evaluation is spent."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from probeselect.benchmarks.options import BudgetSpec, imported, listed
from probeselect.models.probe import PROBE_SHARE, Probe
from probeselect.models.selector import Member
from probeselect.options import read_count, unknown
from probeselect.solvers import SOLVERS, Region, Solver

# No probe needs more, and a slip of the finger is caught before it is run.
MAX_GENERATIONS = 100_000


def read_portfolio(
    solvers: Any, settings: Mapping[str, Mapping[str, Any]], dimension: int
) -> dict[str, Member]:
    """Members from names, classes and `module:attribute`, or a mapping of names to those."""
    entries = solvers.items() if isinstance(solvers, Mapping) else map(_named, listed(solvers))
    portfolio = {}
    for name, solver in entries:
        if name in portfolio:
            raise ValueError(f"The portfolio has {name!r} twice.")
        portfolio[name] = Member(_storable(name, settings.get(name, {})), _factory(name, solver))
        _build(name, portfolio[name], dimension)
    for name in settings:
        if name not in portfolio:
            raise ValueError(unknown("solver in the settings", name, portfolio))
    if len(portfolio) < 2:
        raise ValueError("A selector needs two or more solvers to choose from.")
    return portfolio


def read_probe(
    portfolio: Mapping[str, Member],
    solvers: str | Iterable[str] | None,
    inputs: str,
    generations: int | None,
    share: float | None,
    dims: Sequence[int],
) -> Probe:
    """The probe of `solvers`, in that order: by default the whole portfolio."""
    names = tuple(portfolio if solvers is None else listed(solvers))
    for name in names:
        if name not in portfolio:
            raise ValueError(unknown("solver in the probe", str(name), portfolio))
    if generations is None:
        return Probe(names, inputs, share=PROBE_SHARE if share is None else share)
    if share is not None:
        raise ValueError("Give the probe a share of the budget or generations, not both.")
    if len(dims) > 1:
        raise ValueError(f"A probe of whole generations needs one dimension, not {list(dims)}.")
    count = read_count("generations", generations, MAX_GENERATIONS)
    sizes = [len(_build(name, portfolio[name], dims[0]).ask()) for name in names]
    return Probe(names, inputs, tuple(count * size for size in sizes), dims[0])


def check_room(probe: Probe, dims: Sequence[int], budgets: Sequence[BudgetSpec]) -> None:
    """Refuse a budget that leaves no room for the probe."""
    dimension, budget = min(dims), budgets[0].evaluations(min(dims))
    plan = probe.plan(dimension, budget)
    if not plan or sum(plan.values()) > budget:
        size = f" of {sum(plan.values())}" if plan else ""
        raise ValueError(
            f"In {dimension} variables, a budget of {budget} evaluations has no room for the "
            f"probe{size}. Raise the budget, or shorten the probe."
        )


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
    if solver not in SOLVERS:
        raise ValueError(unknown("solver", solver, SOLVERS))
    if solver != name:
        raise ValueError(f"The built-in solver {solver!r} keeps its name, and cannot be {name!r}.")
    return None


def _storable(name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as the file will give them back, so that training runs what is loaded."""
    try:
        return dict(json.loads(json.dumps(dict(settings))))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The settings of {name!r} must be plain JSON data: {error}.") from error


def _build(name: str, member: Member, dimension: int) -> Solver:
    factory = member.factory or SOLVERS[name]
    try:
        solver = factory(Region.cube(dimension), np.random.default_rng(0), **member.settings)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Cannot build {name!r} from (region, rng, **settings): {error}"
        ) from error
    if not isinstance(solver, Solver):
        raise ValueError(f"The solver {name!r} needs the methods ask() and tell(values).")
    return solver
