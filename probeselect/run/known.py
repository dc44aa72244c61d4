"""Points that need no second evaluation, and new ones for when solvers propose only those."""

import math
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import numpy as np

from probeselect.problem.constraints.projection import Projector
from probeselect.problem.evaluation import Evaluation
from probeselect.problem.space.space import Space
from probeselect.solvers import Findings
from probeselect.solvers.neighbour import Neighbour
from probeselect.solvers.protocol import Array

# Beyond this, the oldest points are forgotten: some 400,000 of them in ten variables.
REMEMBERED_BYTES = 200 * 2**20
# A space of up to this many points is gone through in order, after this many misses at random.
LISTED_POINTS, MISSES_BEFORE_LISTING = 1_000_000, 30
LISTED_AT_ONCE = 256  # enough to spread numpy's overhead
# In a larger space, so many misses in a row mean that next to nothing is left.
MOST_MISSES = 500


class Exhausted(Exception):
    """There is no point left to evaluate. Its text says why."""


class Complete(Exhausted):
    """Every point has been evaluated, so the best of them is the optimum."""


class Known:
    """Evaluations by their rows, and the numbers of those that are still out."""

    def __init__(self, space: Space) -> None:
        self.evaluations: OrderedDict[bytes, Evaluation] = OrderedDict()
        self.awaited: dict[bytes, int] = {}
        self._space = space
        self._size = self._listed = 0
        self._counts = [variable.upper - variable.lower + 1 for variable in space.box.variables]
        countable = space.integer[space.free].all()
        self._listable = countable and math.prod(self._counts) <= LISTED_POINTS

    def rescale(self, space: Space) -> None:
        self._space = space

    def add(self, evaluation: Evaluation) -> None:
        for row in (evaluation.row, evaluation.asked or evaluation.row):
            self.awaited.pop(row, None)
            if row not in self.evaluations:
                self.evaluations[row] = evaluation
                self._size += evaluation.size
        while self._size > REMEMBERED_BYTES:
            self._size -= self.evaluations.popitem(last=False)[1].size

    def new_point(self, search: Neighbour, best: Array, projector: Projector | None) -> Array:
        """A feasible point that is neither known nor out, near the best if there is one."""
        nothing = np.empty((0, len(best)))
        search.inherit(Findings(best, math.inf, None, nothing, np.empty(0), nothing))
        for miss in range(MISSES_BEFORE_LISTING if self._listable else MOST_MISSES):
            point: Array | None = search.ask()[0]
            if projector and point is not None:
                point = projector.project(point, away_from=best, variant=miss)
            if point is not None and self._is_new(point):
                return point
            search.tell(np.array([math.inf]))
        feasible = "feasible " if projector else ""
        if not self._listable:
            raise Exhausted(f"Found no further {feasible}point to evaluate.")
        while self._listed < (total := int(math.prod(self._counts))):
            end = min(self._listed + LISTED_AT_ONCE, total)
            for number, listed in self._distinct(np.arange(self._listed, end)):
                if self._is_new(listed) and (not projector or projector.allows(listed)):
                    self._listed = number + 1
                    return listed
            self._listed = end
        raise Complete(f"Evaluated every {feasible}point of the space.")

    def _distinct(self, numbers: Any) -> Iterator[tuple[int, Array]]:
        """These points of the listing, but for those that only vary an inactive variable."""
        box, counts = self._space.box, np.array(self._counts, dtype=int)
        digits = numbers[:, None] // (counts.cumprod() // counts) % counts
        points = box.to_coordinates(box.lower + digits)
        kept = (self._space.active(points) | (digits[:, box.free] == 0)).all(axis=1)
        return zip(numbers[kept].tolist(), points[kept], strict=True)

    def _is_new(self, point: Array) -> bool:
        row = self._space.to_rows(point[None]).tobytes()
        return row not in self.evaluations and row not in self.awaited
