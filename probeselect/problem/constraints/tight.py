"""Which cheap constraints are active at a point."""

import numpy as np

from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.space.space import Space

# An inequality is active if a step of this length, in coordinates, could reach it.
AT_EDGE = 1e-5
# The steps go along this many random diagonals, since any one may follow the constraint's edge.
DIRECTIONS = 3
# Among integers, only rounding separates a margin from zero: this share of its limit.
ROUNDING = 1e-12


@np.errstate(all="ignore")
def tight_constraints(constraints: Constraints, space: Space, row: bytes) -> list[str]:
    """Their names. An equality always is. It takes a few calls of the constraints."""
    plain = space.to_plain(np.frombuffer(row)[None])
    point = space.box.to_coordinates(plain)
    steps = np.random.default_rng(0).uniform(-1, 1, (DIRECTIONS, point.size))
    steps *= AT_EDGE * np.maximum(1, np.abs(point)) * ~space.integer[space.free]
    try:
        margins = constraints.margins(np.vstack([plain, space.box.to_rows(point + steps)]))
    except Exception:
        # The run so far must come out even when it is a constraint that has ended it.
        return []
    reach = np.fmax.reduce([*np.abs(margins[1:] - margins[0]), ROUNDING * abs(constraints.limits)])
    return constraints.names(constraints.equal | (margins[0] <= reach))
