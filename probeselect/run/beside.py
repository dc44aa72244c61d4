"""Points right beside an evaluated one, which differ from it in real variables only."""

from collections.abc import Sequence

import numpy as np

from probeselect.problem.space.space import Space
from probeselect.run.repair import Repair
from probeselect.solvers.protocol import Array

# A repair that lands farther off than this many steps has found another point altogether.
STRAYED = 10.0


def places_of(space: Space, rows: Sequence[bytes]) -> Array:
    return space.to_coordinates(np.frombuffer(b"".join(rows)).reshape(len(rows), -1))


class Beside:
    """Steps are in the solvers' coordinates, and points are rows."""

    def __init__(self, space: Space) -> None:
        self.enter(space, None)
        self.has_reals = bool(self._real.any())

    def enter(self, space: Space, repair: Repair | None) -> None:
        """Take the coordinates that are now in use."""
        self.space, self._repair = space, repair
        self._real = ~space.integer[space.free]

    def places(self, rows: Sequence[bytes]) -> Array:
        return places_of(self.space, rows)

    def ways(self, place: Array, others: Array) -> Array:
        """The part of the way to each of the others that lies along variables that can move."""
        return np.where(self._real & self.space.active(place[None]), others - place, 0.0)

    @np.errstate(all="ignore")
    def towards(self, row: bytes, other: bytes, share: float) -> bytes | None:
        place, goal = self.places([row, other])
        return self.moved(row, share * self.ways(place, goal[None])[0])

    @np.errstate(all="ignore")
    def moved(self, row: bytes, step: Array) -> bytes | None:
        """None if no other feasible point is that near."""
        if not np.abs(step).max() > 0:
            return None
        place = self.places([row])
        moved = self._repair.places(place + step) if self._repair else place + step
        if not np.abs(moved - place).max() <= STRAYED * np.abs(step).max():
            return None
        same, new = (self.space.to_rows(each).tobytes() for each in (place, moved))
        return None if new in (same, row) else new
