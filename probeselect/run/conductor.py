"""Gives the solvers their turns, as the selector decides."""

import math
from array import array
from dataclasses import dataclass

import numpy as np

from probeselect.models.selector import Member, Outcome, Progress, Selector, Tally, Turn
from probeselect.results.result import Decision
from probeselect.run.lane import Batch, Lane, stream
from probeselect.run.pool import Pool
from probeselect.solvers import Region
from probeselect.solvers.protocol import Array

# Fills workers that the chosen solver leaves idle: it needs no order among its evaluations.
SPARE_SOLVER = "cma"
# The source of evaluations from before the run, which every solver inherits under any selector.
WARM_START = "warm start"


@dataclass
class Budget:
    """How many evaluations the run may use, and how many have been handed out."""

    total: int
    spent: int = 0

    @property
    def left(self) -> int:
        return self.total - self.spent


class _Running:
    """The turn in progress."""

    def __init__(self, lane: Lane, length: float, pool: Pool) -> None:
        self.lane = lane
        self.length = length
        self.best_before = pool.best_value
        self.handed = 0
        self.values = array("d")
        self.best_point, self.best_value = pool.best_point, math.inf


class Conductor:
    """Works in the solvers' coordinates, on values where lower is better and a failure is +inf."""

    def __init__(self, selector: Selector, region: Region, seed: int, budget: Budget) -> None:
        self.selector = selector
        self.decisions: list[Decision] = []
        self.pool = Pool(region)
        self._region, self._seed, self._budget = region, seed, budget
        self._lanes = {
            name: Lane(name, member, region, stream(seed, name))
            for name, member in selector.portfolio.items()
        }
        self._spares: list[Lane] = []
        self._warm = False
        self._outcomes: list[Outcome] = []
        self._tallies: dict[str, Tally] = {}
        self._turn: _Running | None = None

    @property
    def progress(self) -> Progress:
        region, budget = self._region, self._budget
        return Progress(
            region.dimension,
            budget.total,
            budget.spent,
            self._outcomes,
            region.width,
            self._tallies,
        )

    def ask(self, limit: int) -> Batch:
        """Up to `limit` points, and at least one: from a spare solver if the chosen one waits."""
        with np.errstate(all="ignore"):
            turn = self._turn or self._begin_turn(self.selector.next_turn(self.progress))
            room = limit if self.selector.shares else int(min(limit, turn.length - turn.handed))
            if turn.lane.waiting or not room:
                return self._ready_spare().take(limit)
            batch = turn.lane.take(room)
        turn.handed += len(batch.points)
        return batch

    def tell(self, batch: Batch, values: Array) -> None:
        """Take a batch's values. One that no solver proposed only joins the findings."""
        self.pool.add(batch.points, values)
        if batch.source == WARM_START:
            self._warm = True
            self.pool.estimate_shape()
        if batch.lane is None:
            return
        with np.errstate(all="ignore"):
            batch.lane.receive(batch, values)
            turn = self._turn
            if turn is not None and batch.lane is turn.lane:
                turn.values.frombytes(values.tobytes())
                winner = values.argmin()
                if values[winner] < turn.best_value:
                    turn.best_point, turn.best_value = batch.points[winner], values[winner]
                if self._is_over(turn):
                    self._end_turn(turn)

    def _begin_turn(self, turn: Turn) -> _Running:
        lane = self._lanes[turn.solver]
        length: float = max(1, turn.evaluations)
        if turn.merits is not None:
            decision = Decision(self._budget.spent, turn.solver, dict(turn.merits), turn.evidence)
            self.decisions.append(decision)
            if not self.selector.shares and length >= self._budget.left:
                # A choice for the rest of the run holds even if the budget is raised.
                length = math.inf
        if lane.sharing and (
            self.selector.shares or (self._warm and lane.name not in self._tallies)
        ):
            lane.sharing.inherit(self.pool.findings())
        self._turn = _Running(lane, length, self.pool)
        return self._turn

    def _is_over(self, turn: _Running) -> bool:
        if not self.selector.shares:
            return len(turn.values) >= turn.length
        solver = turn.lane.sharing
        return turn.lane.between_generations and (
            turn.handed >= turn.length or (solver is not None and solver.stalled)
        )

    def _end_turn(self, turn: _Running) -> None:
        stalled, signals = False, tuple[float, ...]()
        solver = turn.lane.sharing
        if self.selector.shares and solver:
            stalled, signals = solver.stalled, solver.signals()
            if turn.best_value <= self.pool.best_value < turn.best_before:
                shape = solver.shape()
                self.pool.shape = self.pool.shape if shape is None else shape
            if stalled:
                self.pool.basins.append(turn.best_point)
        values, best = np.array(turn.values), self.pool.best_value
        outcome = Outcome(turn.lane.name, values, turn.best_before, best, stalled, signals)
        self._count(outcome)
        self._outcomes.append(outcome)
        self._turn = None

    def _count(self, outcome: Outcome) -> None:
        before = self._tallies.get(outcome.solver) or Tally(outcome, 0, 0, 0, 0, 0)
        unbroken = (
            before.turns and before.latest is self._outcomes[-1] and not before.latest.stalled
        )
        self._tallies[outcome.solver] = Tally(
            latest=outcome,
            ended_at=self._budget.spent,
            streak=len(outcome.values) + (before.streak if unbroken else 0),
            evaluations=before.evaluations + len(outcome.values),
            turns=before.turns + 1,
            improvements=before.improvements + (outcome.best_after < outcome.best_before),
        )

    def _ready_spare(self) -> Lane:
        lane = next((spare for spare in self._spares if not spare.waiting), None)
        if lane is None:
            rng = stream(self._seed, f"spare {len(self._spares)}")
            lane = Lane(SPARE_SOLVER, Member(), self._region, rng)
            self._spares.append(lane)
        if lane.sharing and lane.between_generations and lane.sharing.stalled:
            lane.sharing.inherit(self.pool.findings())
        return lane
