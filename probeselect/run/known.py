"""Points that need no second evaluation, and new ones for when solvers propose only those."""

import math
from collections import OrderedDict

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.projection import Projector
from probeselect.problem.space import Space
from probeselect.solvers import Findings
from probeselect.solvers.neighbour import Neighbour
from probeselect.solvers.protocol import Array

# Beyond this, the oldest points are forgotten: some 400,000 of them in ten variables.
REMEMBERED_BYTES = 200 * 2**20
# A space of up to this many points is gone through in order, after this many misses at random.
LISTED_POINTS, MISSES_BEFORE_LISTING = 1_000_000, 30
# In a larger space, so many misses in a row mean that next to nothing is left.
MOST_MISSES = 500


class Exhausted(Exception):
    """There is no point left to evaluate. Its text says why."""


class Known:
    """Evaluations by their rows, and the numbers of those that are still out."""

    def __init__(self, space: Space) -> None:
        self.evaluations: OrderedDict[bytes, Evaluation] = OrderedDict()
        self.awaited: dict[bytes, int] = {}
        self._space = space
        self._size = self._listed = 0
        self._counts = [variable.upper - variable.lower + 1 for variable in space.variables]
        countable = space.integer[space.free].all()
        self._listable = countable and math.prod(self._counts) <= LISTED_POINTS

    def add(self, evaluation: Evaluation) -> None:
        self.awaited.pop(evaluation.row, None)
        if evaluation.row not in self.evaluations:
            self.evaluations[evaluation.row] = evaluation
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
        counts = [int(count) for count in self._counts]
        while self._listed < math.prod(counts):
            row = self._space.lower + _digits(self._listed, counts)
            listed: Array = self._space.to_coordinates(row[None])[0]
            self._listed += 1
            if self._is_new(listed) and (not projector or projector.allows(listed)):
                return listed
        raise Exhausted(f"Evaluated every {feasible}point of the space.")

    def _is_new(self, point: Array) -> bool:
        row = self._space.to_rows(point[None]).tobytes()
        return row not in self.evaluations and row not in self.awaited


def _digits(number: int, counts: list[int]) -> list[int]:
    digits = []
    for count in counts:
        number, digit = divmod(number, count)
        digits.append(digit)
    return digits
