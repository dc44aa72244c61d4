"""Finding feasible points, by calling the constraints alone."""

from collections.abc import Callable

import numpy as np

from probeselect.problem.constraints.frame import Frame
from probeselect.problem.constraints.integer_repair import IntegerRepair
from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.constraints.real_repair import RealRepair
from probeselect.problem.constraints.slopes import Slopes
from probeselect.problem.space.space import Space
from probeselect.solvers.protocol import Array, Region


class Projector:
    """The constraints in the solvers' coordinates. No answer depends on earlier questions."""

    def __init__(self, constraints: Constraints, space: Space, region: Region) -> None:
        self._constraints, self._box = constraints, space.box
        self._frame = Frame(space.box, region)
        self._slopes = Slopes(constraints, self._frame)
        self.equal = constraints.equal

    def margins(self, points: Array) -> Array:
        return self._constraints.margins(self._box.to_rows(points))

    def violations(self, margins: Array) -> Array:
        return self._constraints.violations(margins)

    def modest(self, points: Array, size: float, rng: np.random.Generator) -> Array:
        """The points, with each value drawn in to below this size, as far as the bounds allow."""
        rows = self._box.to_rows(points)
        sizes = size * rng.random(rows.shape)
        return self._box.to_coordinates(self._frame.clip(np.clip(rows, -sizes, sizes)))

    @np.errstate(all="ignore")
    def allows(self, point: Array) -> bool:
        return self._slopes.hold(self._frame.place(point), self.margins(point[None])[0])

    @np.errstate(all="ignore")
    def project(
        self, point: Array, away_from: Array | None = None, variant: int = 0, effort: int = 1
    ) -> Array | None:
        """A feasible point near this one, if one can be found. Integers move only if they must.

        If the point is a move `away_from` another, other integers give way before those that
        moved, and each `variant` breaks ties among them in its own way. `effort` multiplies the
        work that linear constraints on integers may take.
        """
        constraints, frame, box = self._constraints, self._frame, self._box
        place = frame.place(box.snap(point))
        if len(frame.reals):
            found = RealRepair(constraints, frame, self._slopes, place).run()
        else:
            found = place if self.allows(point) else None
        if found is None and len(frame.integers):
            target, moves = np.zeros((2, len(place.row)))
            fractions = (point - place.point) / box.grain(place.point)
            target[frame.integers] = np.clip(fractions[frame.whole[frame.free]], -0.5, 0.5)
            if away_from is not None:
                moves = place.row - frame.place(away_from).row
            repair = IntegerRepair(constraints, frame, self._slopes, place, target, moves, variant)
            found = repair.run(effort)
        return None if found is None else found.point


def feasibility(constraints: Constraints | None, space: Space) -> Callable[[Array], bool]:
    """A test of whether a row of the space meets the constraints."""
    if constraints is None:
        return lambda row: True
    projector = Projector(constraints, space, space.region(np.random.default_rng(0)))
    return lambda row: projector.allows(space.to_coordinates(row[None])[0])
