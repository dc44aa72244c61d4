"""Turning proposals into feasible points, and finding a first one."""

import math

import numpy as np

from probeselect.problem.constraints.projection import Projector
from probeselect.solvers import SOLVERS
from probeselect.solvers.protocol import HORIZON, Array, Region

# A proposal that cannot be projected is tried again this much of the way from the best point.
RETREATS = (1 / 4, 1 / 16)
BISECTIONS = 20
# The effort spent on finding a first feasible point: about a second with cheap constraints.
PROJECTED_STARTS = 30
RANDOM_POINTS = 5000
SEARCH_POINTS = 5000
# A tenth of the random points are drawn in to each of these sizes.
MODEST_SIZES = (1.0, 1e2, 1e6)
# Everything depends on the first point, so integers get this many times the usual work for it.
FIRST_EFFORT = 20


def repaired(projector: Projector, points: Array, inside: Array) -> Array:
    """A feasible point near each of these. `inside` is a feasible one to fall back towards."""
    points = points.copy()
    violations = projector.violations(projector.margins(points))
    for index in np.flatnonzero(violations.any(axis=1)):
        points[index] = _repair(projector, points[index].clip(-HORIZON, HORIZON), inside)
    return points


def _repair(projector: Projector, point: Array, inside: Array) -> Array:
    # An equality that holds within its tolerance needs no repair, and x0 stays exact.
    if np.array_equal(point, inside):
        return point
    for share in (1, *RETREATS):
        found = projector.project(point + (1 - share) * (inside - point))
        if found is not None:
            return found
    for _ in range(BISECTIONS):
        middle = (inside + point) / 2
        # Only exact margins are asked for, since a tolerance would cost slopes at every turn.
        outside = projector.violations(projector.margins(middle[None])).any()
        inside, point = (inside, middle) if outside else (middle, point)
    return inside


def first_feasible(
    projector: Projector, region: Region, rng: np.random.Generator
) -> tuple[Array, bool]:
    """A feasible point, the start if possible, and True; or the least infeasible one and False."""
    if projector.allows(region.start) or not region.dimension:
        return region.start, projector.allows(region.start)
    if (found := projector.project(region.start, effort=FIRST_EFFORT)) is not None:
        return found, True
    points = region.sample(rng, RANDOM_POINTS, region.start)
    # Bounds that mean "anything" leave every random point far out, where constraints overflow.
    for some, size in zip(np.split(points, 10), MODEST_SIZES, strict=False):
        some[:] = projector.modest(some, size, rng)
    violations = projector.violations(projector.margins(points))
    units = np.array([_typical(column) for column in violations.T])
    with np.errstate(all="ignore"):
        for index in np.argsort((violations / units).sum(axis=1))[:PROJECTED_STARTS]:
            if (found := projector.project(points[index])) is not None:
                return found, True
        # Slopes mislead where constraints are rugged, or made of steps.
        solver, count = SOLVERS["cma"](region, rng), 0
        nearest, least = region.start, math.inf
        while count < SEARCH_POINTS and least > 0:
            points = solver.ask()
            totals = (projector.violations(projector.margins(points)) / units).sum(axis=1)
            solver.tell(totals)
            count += len(totals)
            if totals.min() < least:
                nearest, least = points[totals.argmin()], totals.min()
    found = projector.project(nearest)
    return (nearest, False) if found is None else (found, True)


def _typical(violations: Array) -> float:
    seen = violations[(violations > 0) & (violations < math.inf)]
    return float(np.sort(seen)[len(seen) // 2]) if len(seen) else 1.0
