"""Where searches ended, and which of them were independent of each other."""

import math
from collections.abc import Sequence

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import Goal
from probeselect.results.verdict.facts import SearchEnd
from probeselect.run.lane import Batch, Lane
from probeselect.run.trail import Trail
from probeselect.solvers import Signals
from probeselect.solvers.protocol import Array

# A search begins at a point if half its coordinates lie this near; random ones lie about 0.3 off.
BESIDE = 0.1
# The worst ends make room beyond this many.
KEPT_ENDS = 500
# The lineage of the start, and of all that begins there.
FIRST = 0


class Searches:
    """Watches the lanes, under any selector, and changes nothing in them.

    A search is over when its solver has `stalled`. One that begins at the best point, or moves to
    it, joins the lineage of the search that found it.
    """

    def __init__(self, goal: Goal) -> None:
        self.ends: tuple[SearchEnd, ...] = ()
        self.lineages: set[int] = set()
        self._goal = goal
        self._leader = Trail(lineage=FIRST)
        self._latest = FIRST

    def follow(
        self, batch: Batch, losses: Array, best: tuple[Array, float], start: Array, nfev: int
    ) -> None:
        """Take a batch that its lane has just been told. `best` is the pool's from before it."""
        lane, winner = batch.lane, int(losses.argmin())
        loss = losses.item(winner)
        trail = lane.trail if lane and batch.offset >= lane.trail.after else None
        if lane and trail:
            if trail.seen is not self._leader:
                trail = lane.trail = self._placed(lane, batch, best, start)
            if loss < trail.loss:
                trail.point, trail.loss = batch.points[winner], loss
                self._offer(trail, batch.results.get(winner))
            for evaluation in batch.results.values() if self._goal.penalties else ():
                self._offer(trail, evaluation)
        if loss < best[1]:
            lineage = trail.lineage if trail else self._leader.lineage
            self._leader = Trail(0, lineage, None, loss, batch.results.get(winner))
        if lane and trail:
            trail.seen = self._leader
            if lane.sharing and lane.between_generations and lane.sharing.stalled:
                self._end(trail, Signals(*lane.sharing.signals()), nfev)
                lane.trail = Trail(lane.next_offset)

    def recall(self, ends: Sequence[SearchEnd]) -> None:
        """Take up an earlier run's. Its best point is taken to be of its best end's lineage."""
        ranked = sorted(ends, key=lambda end: (not end.feasible, self._goal.sign * end.value))
        self.ends = tuple(sorted(ranked[:KEPT_ENDS], key=lambda end: end.nfev))
        self.lineages = {end.lineage for end in ends}
        self._latest = max(self.lineages, default=FIRST)
        self._leader.lineage = ranked[0].lineage if ranked else FIRST

    def _placed(self, lane: Lane, batch: Batch, best: tuple[Array, float], start: Array) -> Trail:
        """The lane's trail, at its first values or once another search has found a better point."""
        trail, lineage = lane.trail, self._leader.lineage
        if trail.lineage == lineage:
            return trail
        point, loss = best
        distance = _distance(batch.points, point)
        moved = trail.point is None or distance < _distance(batch.points, trail.point)
        if loss < math.inf and ((moved and distance < BESIDE) or _holds(lane, loss, trail)):
            return Trail(trail.after, lineage)
        if trail.lineage is None:
            self._latest += 1
            trail.lineage = FIRST if _distance(batch.points, start) < BESIDE else self._latest
        return trail

    def _offer(self, trail: Trail, evaluation: Evaluation | None) -> None:
        if evaluation and (rank := self._goal.rank(evaluation)) < trail.rank:
            trail.best, trail.rank = evaluation, rank

    def _end(self, trail: Trail, signals: Signals, nfev: int) -> None:
        if signals.best_value < trail.loss:
            # It took over a point and could not better it.
            trail = self._leader if signals.best_value == self._leader.loss else Trail()
        if not (signals.converged and trail.best and trail.lineage is not None):
            return
        best, goal = trail.best, self._goal
        feasible = not goal.rank(best, caution=0)[0]
        ends = [*self.ends, SearchEnd(best.row, best.value, feasible, trail.lineage, nfev)]
        if len(ends) > KEPT_ENDS:
            ends.remove(max(ends, key=lambda end: (not end.feasible, goal.sign * end.value)))
        self.ends = tuple(ends)
        self.lineages.add(trail.lineage)


def _distance(points: Array, point: Array) -> float:
    """The median gap between coordinates, so a jump in a few variables is no new beginning."""
    gaps = np.abs(points - point).ravel()
    return float(np.partition(gaps, middle := (len(gaps) - 1) // 2)[middle])


def _holds(lane: Lane, loss: float, trail: Trail) -> bool:
    """Whether its solver counts a value as its own that the search has not reached itself."""
    if not (lane.sharing and lane.between_generations and loss < trail.loss):
        return False
    return bool(lane.sharing.signals()[0] == loss)
