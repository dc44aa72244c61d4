"""The search for a problem's best known point. It uses SciPy, and nothing of probeselect's own."""

from contextlib import suppress
from functools import lru_cache, partial

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.numbers import numbers_of, parts_of, value_of
from probeselect.benchmarks.suites.request import seeded
from probeselect.benchmarks.suites.tracks.cases import Case, Reference
from probeselect.benchmarks.suites.tracks.posing import magnitudes, output_sizes, posed
from probeselect.benchmarks.suites.tracks.sources import SOURCES
from probeselect.benchmarks.suites.tracks.statement import Statement

FEASIBLE = 1e-8  # of a constraint's size: a hundredth of the tolerance by which runs are judged
BETTER = 1e-8  # of the gap: a hundredth of the last target. Smaller gains keep the stored point
ITERATIONS, POLISHES = 100, 8
STEEPNESS = 100  # SLSQP stops short on an objective with gentle slopes
BOX_SAMPLES = 400


def searched(case: Case, known: Reference | None, starts: int, seed: int) -> Reference:
    """The best of local searches from the hint, the guess and `starts` random points."""
    stated = SOURCES[case.source](case.problem, case.dimension)
    if stated.solution is not None:
        return _reference(case, stated, stated.solution())
    given = [x for x in (stated.hint, stated.x0) if x is not None]
    rng = seeded(f"{case.key}/{seed}")
    spread = np.max([abs(x) for x in given], axis=0)
    moves = rng.standard_normal((starts, case.dimension)) * np.where(spread == 0, 1, spread)
    ends = [] if known is None else [np.array(known["x"])]
    for start in [*given, *(given[0] + moves).clip(*stated.bounds.T)]:
        with suppress(ValueError):  # SciPy refuses a start at which the simulation fails
            ends.append(_descended(stated, start, magnitudes(stated, start), "2-point"))
    best = _polished(stated, min(ends, key=partial(_merit, stated)))
    if _merit(stated, best) == np.inf:
        raise RuntimeError(f"No feasible point was found for {case.key}: try more starts.")
    if known and _merit(stated, best) > _merit(stated, ends[0]) - BETTER * known["gap"]:
        best = ends[0]
    return _reference(case, stated, best)


def _polished(stated: Statement, best: Array) -> Array:
    """Restart with finer differences, in the variables' own sizes and in common ones."""
    for _ in range(POLISHES):
        sizes = magnitudes(stated, best)
        units = sizes, np.full(sizes.size, sizes.max())
        ends = [_descended(stated, best, unit, "3-point") for unit in units]
        before, best = _merit(stated, best), min(best, *ends, key=partial(_merit, stated))
        if np.isclose(_merit(stated, best), before, rtol=1e-11, atol=0):
            break
    return best


def _reference(case: Case, stated: Statement, best: Array) -> Reference:
    """The gap is how far the value is from the best, at the guess or the box's lower quartile."""
    plain, value = posed(case, stated, best), value_of(stated.simulate(best))
    if plain.x0 is None:
        lower, upper = plain.bounds.T
        points = seeded(f"{case.key}/box").uniform(lower, upper, (BOX_SAMPLES, best.size))
    else:
        points = plain.x0[None]
    gaps = np.array([abs(value_of(plain.exact(x)) / plain.factor - value) for x in points])
    gap = float(np.quantile(gaps[np.isfinite(gaps)], 0.25))
    return {"value": value, "gap": gap, "x": best.tolist()}


def _merit(stated: Statement, x: Array) -> float:
    outputs = stated.simulate(x)
    value, parts = value_of(outputs), parts_of(outputs)
    excess = np.append(parts.get("constraints", []), np.abs(parts.get("equalities", [])))
    if excess.size and not (excess <= FEASIBLE * output_sizes(stated, x)[1:]).all():
        return np.inf
    return value if np.isfinite(value) else np.inf


def _descended(stated: Statement, start: Array, units: Array, differences: str) -> Array:
    from scipy.optimize import least_squares, minimize

    parts = parts_of(stated.simulate(start))
    bounds = stated.bounds / units[:, None]

    @lru_cache(4 * start.size)  # SLSQP asks for the value and the constraints separately
    def numbers(z: tuple[float, ...]) -> Array:
        return numbers_of(stated.simulate((units * z).clip(*stated.bounds.T)))

    if "residuals" in parts:
        tolerances = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15)
        found = least_squares(
            lambda z: numbers(tuple(z)),
            start / units,
            differences,
            bounds.T,
            x_scale="jac",
            max_nfev=ITERATIONS,
            **tolerances,
        )
    else:
        sizes, split = output_sizes(stated, start), 1 + len(parts.get("constraints", []))
        sizes[sizes == 0] = 1
        constraints = [
            {"type": "ineq", "fun": lambda z: -(numbers(tuple(z)) / sizes)[1:split]},
            {"type": "eq", "fun": lambda z: (numbers(tuple(z)) / sizes)[split:]},
        ]
        options = {"ftol": 1e-12, "maxiter": ITERATIONS}
        slsqp = partial(
            minimize,
            method="SLSQP",
            jac=differences,
            bounds=bounds,
            constraints=constraints,
            options=options,
        )
        found = slsqp(lambda z: numbers(tuple(z))[0] * STEEPNESS / sizes[0], start / units)
        found = slsqp(lambda z: 0.0, found.x)  # it can stop just outside its constraints
    return np.asarray((units * found.x).clip(*stated.bounds.T))
