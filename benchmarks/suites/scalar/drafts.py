"""Each source's problems as drafts, with a box, a guess and units drawn afresh."""

from functools import cache, partial

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.applied import TASKS, best_known
from probeselect.benchmarks.suites.disguise import VARIABLE_DECADES
from probeselect.benchmarks.suites.generated import DRAFTERS
from probeselect.benchmarks.suites.generated.draft import Draft, Draw, Variables
from probeselect.benchmarks.suites.generated.posing import reduced
from probeselect.benchmarks.suites.numbers import value_of
from probeselect.benchmarks.suites.scalar.table import Entry
from probeselect.benchmarks.suites.scalar.terrains import TERRAINS, terrain_draft
from probeselect.benchmarks.suites.standard import unseen_instance
from probeselect.benchmarks.suites.tracks.cases import references
from probeselect.benchmarks.suites.tracks.posing import closed_bounds
from probeselect.benchmarks.suites.tracks.sources import SOURCES
from probeselect.benchmarks.suites.tracks.statement import Statement

BBOB_SHIFT = 2.0  # of the box [-5, 5]: some functions have their optimum near its centre
BBOB_MARGIN = 0.2  # the least room beside the optimum
LEAST_KEPT = 0.5  # of each side of a stated box, which often has its optimum at the centre
SCALED_SHARE = 0.4  # of outside problems get units, and the rest keep their own
GUESS_SPREAD = 0.3  # of a stated guess's distance from the best point


def draft_of(entry: Entry, draw: Draw, dimension: int, boxed: bool) -> Draft:
    """Unless `boxed`, a side that the source leaves open may stay so."""
    if entry.source == "generated":
        return _generated(entry.problem, draw, dimension)
    if entry.source == "bbob":
        return _bbob(entry.problem, draw, dimension)
    if entry.source == "applied":
        return _applied(entry.problem)
    return _stated(entry, draw, boxed)


def _generated(problem: str, draw: Draw, dimension: int) -> Draft:
    name, _, difficulty = problem.partition("+")
    family = partial(terrain_draft, name) if name in TERRAINS else DRAFTERS[name]
    if difficulty:
        family = partial(DRAFTERS[difficulty], family=family)
    return reduced(draw, family(draw, dimension), dimension)


def _bbob(name: str, draw: Draw, dimension: int) -> Draft:
    import ioh

    instance = unseen_instance(draw.rng)
    if name == "manyaffine":
        source = ioh.problem.ManyAffine(instance, dimension)
    else:
        source = ioh.get_problem(int(name.removeprefix("f")), instance, dimension)
    best, shift = np.array(source.optimum.x), draw.rng.uniform(-BBOB_SHIFT, BBOB_SHIFT, dimension)
    lower = np.minimum(shift - 5, best - BBOB_MARGIN)
    upper = np.maximum(shift + 5, best + BBOB_MARGIN)
    guess = best + draw.magnitude(0.1, 1) * (draw.rng.uniform(lower, upper) - best)
    variables = Variables(best, lower, upper, guess, _units(draw, dimension))
    return Draft(lambda x: source(x.tolist()), variables)


def _applied(name: str) -> Draft:
    problem, best = TASKS[name]().problem(name), np.array(best_known()[name]["x"])
    space = problem.space()
    guess = (space.lower + space.upper) / 2 if problem.x0 is None else problem.x0
    variables = Variables(best, space.lower, space.upper, guess, np.ones(best.size))
    return Draft(problem.objective, variables, needs_bounds=problem.bounds is not None)


def _stated(entry: Entry, draw: Draw, boxed: bool) -> Draft:
    stated = _statement(entry.source, entry.problem, entry.dimension)
    assert stated.x0 is not None
    best = np.array(references()[entry.case.key]["x"])
    bounds = stated.bounds
    if boxed:
        kept = draw.rng.uniform(LEAST_KEPT, 1, bounds.shape)
        bounds = best[:, None] + kept * (closed_bounds(stated, best, draw.rng) - best[:, None])
    lower, upper = bounds.T
    # A guess of zero stays: it is how users say that they do not know a variable's size.
    known = stated.x0 != 0
    moves = GUESS_SPREAD * draw.rng.standard_normal(best.size) * (stated.x0 - best) * known
    units = np.where(known | np.isfinite(upper - lower), _units(draw, best.size), 1)
    variables = Variables(best, lower, upper, (stated.x0 + moves).clip(lower, upper), units)
    bounded = bool(np.isfinite(stated.bounds).any())
    return Draft(lambda x: value_of(stated.simulate(x)), variables, needs_bounds=bounded)


@cache
def _statement(source: str, problem: str, dimension: int) -> Statement:
    return SOURCES[source](problem, dimension)


def _units(draw: Draw, size: int) -> Array:
    decades = VARIABLE_DECADES * draw.chance(SCALED_SHARE)
    return 10 ** draw.rng.uniform(-decades, decades, size)
