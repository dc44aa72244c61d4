"""Where the tracks' problems come from. Each source takes a problem's name and its size."""

import zlib
from collections.abc import Callable
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated import GeneratedRecipe
from probeselect.benchmarks.suites.tracks.odes import ode_fit
from probeselect.benchmarks.suites.tracks.statement import Statement
from probeselect.problem.outputs import Outputs


def _require(module: str) -> None:
    if find_spec(module) is None:
        raise ImportError(f"This problem needs {module}: pip install 'probeselect[peers]'")


def _unbounded(size: int) -> Array:
    return np.tile([-np.inf, np.inf], (size, 1))


def _generated(name: str, size: int) -> Statement:
    """`name` is a family and an instance, as in `peaks-1001`."""
    family, instance = name.split("-")
    recipe = GeneratedRecipe(family, size, int(instance))
    draft, posed = recipe.draft(), recipe.build()
    outputs, units = draft.outputs, draft.variables.units
    assert outputs is not None
    return Statement(
        lambda x: outputs(x / units),
        _unbounded(size) if posed.bounds is None else np.asarray(posed.bounds),
        None if posed.x0 is None else np.asarray(posed.x0),
        solution=lambda: draft.variables.best * units,
    )


def _more_wild(name: str, size: int) -> Statement:
    _require("optimagic")
    from optimagic.benchmarking.more_wild import MORE_WILD_PROBLEMS

    entry = MORE_WILD_PROBLEMS[name]
    return Statement(
        lambda x: Outputs(residuals=entry["fun"](x)),
        _unbounded(size),
        np.array(entry["start_x"], dtype=float),
        hint=None if entry["solution_x"] is None else np.array(entry["solution_x"], dtype=float),
    )


def _cutest(name: str, size: int) -> Statement:
    """Variables that the bounds fix are left out."""
    if zlib.crc32(name.encode()) % 2:
        raise ValueError(f"{name} has an odd CRC-32: those problems are kept for outside tests.")
    _require("optiprofiler")
    from optiprofiler.problem_libs.s2mpj import s2mpj_load

    source = s2mpj_load(name)
    free, start = source.xl < source.xu, source.x0.clip(source.xl, source.xu)

    def simulate(x: Array) -> Outputs:
        point = start.copy()
        point[free] = x
        return Outputs(
            source.fun(point),
            constraints=np.append(source.aub @ point - source.bub, source.cub(point)),
            equalities=np.append(source.aeq @ point - source.beq, source.ceq(point)),
        )

    return Statement(simulate, np.column_stack([source.xl, source.xu])[free], start[free])


def _cutest_equations(name: str, size: int) -> Statement:
    """CUTEst states a fit as equations, one for each residual."""
    stated = _cutest(name, size)
    return Statement(
        lambda x: Outputs(residuals=stated.simulate(x).equalities), stated.bounds, stated.x0
    )


def _bbob_constrained(name: str, size: int) -> Statement:
    """`name` is a function, as in `f8`. COCO's initial solution is feasible."""
    _require("cocoex")
    import cocoex

    options = f"function_indices: {name.removeprefix('f')} dimensions: {size}"
    source = cocoex.Suite("bbob-constrained", "instances: 1", options).get_problem(0)

    return Statement(
        lambda x: Outputs(source(x), constraints=source.constraint(x)),
        np.column_stack([source.lower_bounds, source.upper_bounds]),
        np.array(source.initial_solution),
        solution=lambda: coco_solution(source),
    )


def coco_solution(source: Any) -> Array:
    with TemporaryDirectory() as folder, chdir(folder):
        source._best_parameter("print")  # COCO's only way to tell: a file in this folder
        return np.loadtxt(next(Path(folder).iterdir()))


SOURCES: dict[str, Callable[[str, int], Statement]] = {
    "generated": _generated,
    "ode": lambda name, size: ode_fit(name),
    "more-wild": _more_wild,
    "cutest": _cutest,
    "cutest-equations": _cutest_equations,
    "bbob-constrained": _bbob_constrained,
}
