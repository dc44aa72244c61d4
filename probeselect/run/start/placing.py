"""Where a search starts, and in which coordinates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probeselect.problem.constraints.projection import Projector
from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.constraints.repair import first_feasible
from probeselect.problem.space.axes import widened
from probeselect.problem.space.space import Space
from probeselect.run.lane import stream
from probeselect.solvers.protocol import Region


class Placing(NamedTuple):
    """Unless it is `feasible`, the region's start is the least infeasible point found."""

    space: Space
    region: Region
    projector: Projector | None
    feasible: bool


def place(
    space: Space, constraints: Constraints | None, seed: int, width: int, row: bytes | None
) -> Placing:
    """At this row, or else at the space's own start. Units grow if nothing near is feasible."""
    for axes in widened(space.axes):
        wider = space.rescaled(axes)
        region = wider.region(stream(seed, "start"), width)
        projector = Projector(constraints, wider, region) if constraints else None
        if row:
            region = replace(region, start=wider.to_coordinates(np.frombuffer(row)[None])[0])
        feasible = True
        if projector:
            # Even a row that was evaluated may be rounded across a limit by its coordinates.
            start, feasible = first_feasible(projector, region, stream(seed, "feasible"))
            region = replace(region, start=start, limits=projector)
        if feasible:
            break
    return Placing(wider, region, projector, feasible)
