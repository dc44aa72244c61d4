"""Gives the solvers their turns, as the selector decides."""

import math
from array import array
from dataclasses import replace

import numpy as np

from probeselect.models.selector import FROM_BEST, Outcome, Progress, Selector, Tally
from probeselect.results.decision import Decision
from probeselect.run.estimates import best_estimate
from probeselect.run.lane import Batch, Lane, new_lane, stream
from probeselect.run.ledger import Budget
from probeselect.run.measuring.record import Measuring
from probeselect.run.pool import Pool
from probeselect.solvers import Region, Signals
from probeselect.solvers.protocol import Array, Samples
from probeselect.solvers.restarting import Restarting
from probeselect.solvers.traits import profile_of


class _OpenTurn:
    def __init__(self, lane: Lane, length: float, inherits: bool, pool: Pool) -> None:
        self.lane, self.length, self.inherits = lane, length, inherits
        self.best_before = pool.best_value
        self.handed = 0
        self.start = ""
        self.values = array("d")
        self.best_point, self.best_value = pool.best_point, math.inf


class Conductor:
    """Works in the solvers' coordinates, on losses: lower is better, and a failure is +inf.

    The main turn has first call on the workers. While it waits for values, the selector opens side
    turns, and a solver that is chosen twice runs as two searches. If `warm`, each solver inherits
    the findings once, under any selector. `noise` is the deviation of the losses.
    """

    def __init__(
        self,
        selector: Selector,
        region: Region,
        seed: int,
        budget: Budget,
        traits: frozenset[str],
        measuring: Measuring,
    ) -> None:
        self.selector, self.region, self.traits = selector, region, traits
        self.decisions: list[Decision] = []
        self.pool = Pool(region)
        self.warm = False
        self.noise = 0.0
        self._seed, self._budget, self._measuring = seed, budget, measuring
        self._setting = {
            "guessed": float(region.guessed),
            "open": float(region.far.any(axis=0).mean()),
            "discrete": float((region.grain > 0).mean()),
        }
        self._lanes_made = 0
        self._lanes = {name: [self._new_lane(name, name, region)] for name in selector.portfolio}
        self._profiles = {name: profile_of(lanes[0].solver) for name, lanes in self._lanes.items()}
        self._outcomes: list[Outcome] = []
        self._tallies: dict[str, Tally] = {}
        self._recalled: set[str] = set()
        self._open: dict[Lane, _OpenTurn] = {}
        self._main: _OpenTurn | None = None

    @property
    def progress(self) -> Progress:
        region, budget = self.region, self._budget
        eligible = {
            name: profile.needs | profile.copes
            for name, profile in self._profiles.items()
            if profile.suits(self.traits, region.dimension, budget.total)
        }
        return Progress(
            region.dimension,
            budget.total,
            budget.spent,
            self._outcomes,
            region.width,
            self._tallies,
            self.traits,
            eligible,
            [lane.name for lane in self._open] if self._main else (),
            self._measuring.read(self.pool),
            self._setting,
        )

    def estimate(self) -> Array:
        """The best guess of the minimum under noise, whichever solver ran last."""
        ran = {*self._tallies, *(lane.name for lane in self._open)}
        solvers = [lane.solver for name in self._lanes if name in ran for lane in self._lanes[name]]
        return best_estimate(solvers, self.pool, self.noise)

    @np.errstate(all="ignore")
    def ask(self, limit: int, wanted: int) -> Batch:
        """From 1 to `limit` points, for `wanted` free workers."""
        while True:
            if self._main is None:
                self._begin_main()
            if self._main and (batch := self._take(self._main, limit, wanted)):
                return batch
            if self._main is None:
                continue
            for turn in list(self._open.values()):
                if turn is not self._main and (batch := self._take(turn, limit, wanted)):
                    return batch
            if batch := self._take(self._begin_side(), limit, wanted):
                return batch

    @np.errstate(all="ignore")
    def tell(self, batch: Batch, values: Array, samples: Samples | None) -> None:
        """Take a batch's losses. One that no solver proposed only joins the findings."""
        self.pool.add(batch.points, values, samples)
        if batch.lane is None:
            return
        batch.lane.receive(batch, values, samples)
        if turn := self._open.get(batch.lane) or self._reopened(batch.lane):
            turn.values.frombytes(values.tobytes())
            winner = values.argmin()
            if values[winner] < turn.best_value:
                turn.best_point, turn.best_value = batch.points[winner], values[winner]
            if self._is_over(turn):
                self._end(turn)

    @np.errstate(all="ignore")
    def notice(self, traits: frozenset[str]) -> None:
        """The run has shown further traits, so a selector that decides throughout does so now."""
        if not traits <= self.traits:
            self.traits |= traits
            for turn in list(self._open.values()) if self.selector.shares else ():
                self._end(turn)

    def share(self) -> None:
        """The findings have grown from outside, so the open turns inherit them again."""
        for turn in self._open.values():
            turn.inherits = True

    def searches(self) -> dict[str, int]:
        """How many each solver has begun. Populations grow with that."""
        counts = {
            name: getattr(lanes[0].solver, "searches", 0) for name, lanes in self._lanes.items()
        }
        return {name: count if isinstance(count, int) else 0 for name, count in counts.items()}

    @np.errstate(all="ignore")
    def recall(self, turns: list[tuple[Outcome, int]], searches: dict[str, int]) -> None:
        """Take up an earlier run's turns, each with when it ended, and its counts of searches."""
        for outcome, ended_at in turns:
            self._count(outcome)
            self._tallies[outcome.solver] = replace(
                self._tallies[outcome.solver], ended_at=ended_at
            )
            self._outcomes.append(outcome)
        for name, (lane, *_) in self._lanes.items():
            if isinstance(lane.solver, Restarting) and lane.solver.restarts:
                # Its last search is lost, and so is made again.
                lane.solver.searches = max(searches.get(name, 0) - 1, 0)
        self._recalled = set(self._tallies)

    def restart(self) -> None:
        """The losses have been redefined, so searches that compare them begin again."""
        self.warm = True
        for name, lanes in self._lanes.items():
            for index, old in enumerate(() if self._profiles[name].reads_outputs else lanes):
                lanes[index] = lane = self._new_lane(name, "", self.region)
                if turn := self._open.pop(old, None):
                    turn.lane, turn.handed, turn.inherits = lane, len(turn.values), True
                    turn.best_before, turn.best_value = self.pool.best_value, math.inf
                    self._open[lane] = turn

    def _new_lane(self, name: str, label: str, region: Region) -> Lane:
        self._lanes_made += 1
        rng = stream(self._seed, label or f"lane {self._lanes_made}")
        return new_lane(name, self.selector.portfolio[name], region, rng)

    def _begin_main(self) -> None:
        choice = self.selector.next_turn(self.progress)
        lane, length = self._lanes[choice.solver][0], float(max(1, choice.evaluations))
        if choice.merits is not None:
            merits = dict(choice.merits)
            self.decisions.append(Decision(self._budget.spent, lane.name, merits, choice.evidence))
            if not self.selector.shares and length >= self._budget.left:
                # A choice for the rest of the run holds even if the budget is raised.
                length = math.inf
        if lane in self._open:
            self._end(self._open[lane])
        first = lane.name in self._recalled or lane.name not in self._tallies
        self._recalled.discard(lane.name)
        inherits = self.selector.shares or (self.warm and first)
        self._main = self._open[lane] = _OpenTurn(lane, length, inherits, self.pool)
        self._main.start = choice.start

    def _begin_side(self) -> _OpenTurn:
        choice, shares = self.selector.next_turn(self.progress), self.selector.shares
        lanes = self._lanes[choice.solver]
        # Where nothing is shared, a solver's first search runs exactly as it would alone.
        lane = next((lane for lane in lanes[not shares :] if lane not in self._open), None)
        if lane is None:
            region, rng = self.region, stream(self._seed, f"start {self._lanes_made}")
            start = region.sample(rng, 1, region.start)[0]
            lanes.append(lane := self._new_lane(choice.solver, "", replace(region, start=start)))
        length = max(1, choice.evaluations) if shares else math.inf
        # A second search that took over the best point would only repeat the first.
        self._open[lane] = _OpenTurn(lane, length, shares and lane is lanes[0], self.pool)
        return self._open[lane]

    def _reopened(self, lane: Lane) -> _OpenTurn | None:
        """Values that come after their turn may end a search, which the selector must hear of."""
        solver = lane.sharing if self.selector.shares and lane in self._lanes[lane.name] else None
        heard = lane.name in self._tallies and self._tallies[lane.name].latest.stalled
        if heard or not (solver and solver.stalled and lane.between_generations):
            return None
        self._open[lane] = _OpenTurn(lane, 0, False, self.pool)
        return self._open[lane]

    def _take(self, turn: _OpenTurn, limit: int, wanted: int) -> Batch | None:
        lane = turn.lane
        if lane.between_generations:
            if turn.inherits and lane.sharing:
                findings = self.pool.findings(self.noise, self._budget.left)
                lead = turn.start == FROM_BEST if turn.start else None
                lane.sharing.inherit(replace(findings, lead=lead))
            elif turn.values and self._is_over(turn):
                self._end(turn)
                return None
            turn.inherits = False
            if self.noise != lane.noise:
                lane.heed(self.noise, self.pool.best_value)
        if not self.selector.shares:
            limit = int(min(limit, turn.length - turn.handed))
        batch = lane.take(limit, wanted) if limit else None
        turn.handed += len(batch.points) if batch else 0
        return batch

    def _is_over(self, turn: _OpenTurn) -> bool:
        if not self.selector.shares:
            return len(turn.values) >= turn.length
        if turn.inherits or not turn.lane.between_generations:
            return False
        solver = turn.lane.sharing
        return turn.handed >= turn.length or (solver is not None and solver.stalled)

    def _end(self, turn: _OpenTurn) -> None:
        del self._open[turn.lane]
        main, self._main = turn is self._main, None if turn is self._main else self._main
        if not turn.values:
            return
        # One that has yet to inherit has no search of this turn to report on.
        solver = turn.lane.sharing if self.selector.shares and not turn.inherits else None
        values, best = np.array(turn.values), self.pool.best_value
        outcome = Outcome(turn.lane.name, values, turn.best_before, best)
        if solver:
            signals = Signals(*solver.signals())
            converged = solver.stalled and signals.converged
            outcome = replace(
                outcome, stalled=solver.stalled, signals=signals[:-1], converged=converged
            )
            if turn.best_value <= best < turn.best_before:
                shape = solver.shape()
                self.pool.shape = self.pool.shape if shape is None else shape
            if converged and turn.best_value < math.inf:
                self.pool.basins.append(turn.best_point)
        self._count(outcome, anew=bool(turn.start))
        if main:
            self._outcomes.append(outcome)

    def _count(self, outcome: Outcome, anew: bool = False) -> None:
        before = self._tallies.get(outcome.solver) or Tally(outcome, 0, 0, 0, 0, 0, math.inf)
        unbroken = any(o is before.latest and not o.stalled for o in self._outcomes[-1:])
        unbroken &= not anew
        self._tallies[outcome.solver] = Tally(
            latest=outcome,
            ended_at=self._budget.spent,
            streak=len(outcome.values) + (before.streak if unbroken else 0),
            evaluations=before.evaluations + len(outcome.values),
            turns=before.turns + 1,
            improvements=before.improvements + (outcome.best_after < outcome.best_before),
            best_before_streak=before.best_before_streak if unbroken else outcome.best_before,
        )
