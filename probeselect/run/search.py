"""Between the conductor's proposals and the evaluations: coordinates, repair and known points."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import Goal
from probeselect.problem.outputs import as_row, layout_of
from probeselect.problem.penalties import Penalties
from probeselect.problem.space.space import Space
from probeselect.problem.task import Task
from probeselect.problem.values import ROUNDING
from probeselect.run.beside import Beside, places_of
from probeselect.run.conductor import Conductor
from probeselect.run.dispatch import Dispatch
from probeselect.run.known import Complete, Exhausted
from probeselect.run.lane import Batch, stream
from probeselect.run.ledger import Ledger
from probeselect.run.measuring.record import Measuring
from probeselect.run.repair import Repair
from probeselect.run.retries import RETRY, Retries
from probeselect.run.searches import Searches
from probeselect.run.start.placing import place
from probeselect.run.start.scout import SCOUT, Scout
from probeselect.run.start.sizing import Sizer
from probeselect.run.start.survey import SCALE
from probeselect.solvers.neighbour import Neighbour
from probeselect.solvers.protocol import Array, Region, Samples

GUESS, WARM_START, NEIGHBOUR = "x0", "warm start", "neighbour"
# Known points that solvers may propose in a row: enough for one to notice that it has stalled.
MOST_KNOWN = 256
# An earlier value is confirmed within this share of its lead over a typical earlier value.
CONFIRMED = 1e-9
# Penalties are reviewed whenever the run has grown by this factor.
REVIEW_SPACING = 1.25
# A point this many units from the best one says nothing of its neighbourhood.
FAR_OFF = 10.0


class Search:
    """Hands out rows through the ledger, and passes each complete batch of losses back.

    `earlier` evaluations are this run's own, with the best last. `reviews` counts how often the
    goal has been revised.
    """

    def __init__(
        self,
        task: Task,
        seed: int,
        width: int,
        goal: Goal,
        ledger: Ledger,
        earlier: Sequence[Evaluation],
        measuring: Measuring,
        beside: Beside,
    ) -> None:
        self._measuring, self._beside = measuring, beside
        self._task, self._seed, self._goal, self._ledger = task, seed, goal, ledger
        self.searches = Searches(goal)
        self._warm = () if earlier else task.warm_start
        region = self._enter(task.space, width, earlier[-1].row if earlier else None)
        watched = any(map(Sizer.watches, self._space.axes))
        self._sizer = Sizer(self._space.axes, goal, ledger.budget) if watched else None
        self._scout = Scout(stream(seed, SCOUT)) if region.far.any() and not earlier else None
        guessed = not earlier and (region.guessed or not region.dimension)
        self._opening = [Batch(region.start[None], GUESS)] if guessed else []
        if earlier:
            region = replace(region, guessed=True)
        elif self._warm:
            region = replace(region, start=self._coordinates(self._warm[-1:])[0], guessed=True)
            self._opening = [b for b in self._opening if (b.points != region.start).any()]
            self._opening += [Batch(region.start[None], WARM_START)]
        elif self._sizer and self._sizer.wants_start and not guessed:
            self._opening = [Batch(region.start[None], SCALE)]
        traits = task.traits | ({"parallel"} if width > 1 else set())
        self._integer = "integer" in traits
        retries = Retries(beside, stream(seed, RETRY))
        self._dispatch = Dispatch(self._space, ledger, self._integer, retries)
        self._settle(region, traits)
        self._patience = MOST_KNOWN
        self._review_at: float = region.dimension + 2
        self._best: Evaluation | None = None
        self._heeded: frozenset[str] = frozenset()
        self.reviews = 0
        if earlier:
            self._inherit(earlier)

    @property
    def space(self) -> Space:
        """The task's, in the coordinates that are now in use."""
        return self._space

    def ask(self, limit: int, wanted: int) -> list[bytes]:
        """From 1 to `limit` new rows for `wanted` free workers, or `Exhausted`."""
        if not self._feasible:
            raise Exhausted(
                "Found no point that meets the constraints, so the objective was not evaluated. "
                "If there is one, give it as x0."
            )
        if not self.region.dimension and self._ledger.budget.spent:
            raise Complete("Every variable is fixed, so there was one point to evaluate.")
        if self._dispatch.due:
            return self._dispatch.hand_out_retries(limit)
        if not self._ledger.budget.spent and self.conductor.selector.shares:
            # The first result shows what the objective gives, and so which solvers suit it.
            limit = min(limit, wanted)
        known = 0
        while known < self._patience:
            batch = self._next_batch(limit, wanted)
            if self._repair:
                batch.places = self._repair.places(batch.points)
            if rows := self._hand_out(batch):
                self._patience = min(2 * self._patience, MOST_KNOWN)
                return rows
            if self._integer and len(batch.results) < len(batch.points):
                break
            known += len(batch.points)
        self._patience = max(1, self._patience // 2)
        if not (self._integer and self._dispatch.known):
            self._dispatch.known = None
            return self.ask(limit, wanted)
        point = self._dispatch.known.new_point(self._neighbour, self._best_place(), self._projector)
        return self._hand_out(Batch(point[None], NEIGHBOUR))

    def tell(self, evaluation: Evaluation) -> None:
        complete = self._dispatch.arrive(evaluation)
        if self._sizer and evaluation.source != WARM_START:
            self._sizer.keep([evaluation])
        if complete is None:
            self._join([evaluation])
        for batch in complete or ():
            self._finish(batch)
        if self._scout:
            self._report(self._scout, evaluation)

    def add(self, evaluations: Sequence[Evaluation]) -> None:
        """Take evaluations that no batch waits for. The solvers at work inherit them at once."""
        if self._sizer:
            self._sizer.keep(evaluations)
        if known := self._dispatch.known:
            # A solver may begin by asking for the best point.
            best = min(evaluations, key=self._goal.rank)
            for evaluation in evaluations if self._integer or self._opening else [best]:
                known.add(evaluation)
        if self.region.dimension:
            self._join(evaluations)
            self.conductor.share()
        for evaluation in evaluations:
            if self._scout:
                self._report(self._scout, evaluation)

    def heed(self, traits: frozenset[str], noise: float) -> None:
        """Take what repeats have shown. Under loud noise, a point is worth evaluating again."""
        self.conductor.noise = noise
        self.conductor.traits -= self._heeded - traits
        self._heeded = traits
        self.conductor.notice(traits)
        if "loud" in traits:
            self._dispatch.known = None

    def estimate(self) -> bytes | None:
        """The row that the solvers take to be the best under noise, if it is feasible."""
        point: Array | None = self.conductor.estimate()
        if self._projector and point is not None:
            point = self._projector.project(point)
        return None if point is None else self._space.to_rows(point[None]).tobytes()

    def _enter(self, space: Space, width: int, row: bytes | None) -> Region:
        placing = place(space, self._task.constraints, self._seed, width, row)
        self._space, region, self._projector, self._feasible = placing
        return region

    def _settle(self, region: Region, traits: frozenset[str]) -> None:
        """Build all that depends on the coordinates and the start."""
        self.region = region
        self._repair = Repair(self._projector, region.start) if self._projector else None
        self._beside.enter(self._space, self._repair)
        # With every variable fixed no solver is asked, but they cannot be built on no variables.
        usable = region if region.dimension else Region.cube(1)
        selector, budget = self._task.selector, self._ledger.budget
        self.conductor = Conductor(selector, usable, self._seed, budget, traits, self._measuring)
        self._neighbour = Neighbour(usable, stream(self._seed, NEIGHBOUR))
        self._dispatch.start_row = self._space.to_rows(region.start[None]).tobytes()

    def _start_again(self, space: Space, evaluations: Sequence[Evaluation]) -> None:
        """From the last of these, as after a warm start. Points that are out join the findings."""
        old = self.conductor
        self._settle(self._enter(space, self.region.width, evaluations[-1].row), old.traits)
        self.conductor.decisions, self.conductor.noise = old.decisions, old.noise
        self._dispatch.drop_batches(but=(WARM_START, SCALE))
        if known := self._dispatch.known:
            known.rescale(self._space)
            known.add(evaluations[-1])
        self._join(evaluations)

    def _next_batch(self, limit: int, wanted: int) -> Batch:
        flat = self._scout is not None and self._scout.flat
        if self._sizer and not self._opening:
            if rescaling := self._sizer.review(self._space, self.conductor.noise, flat):
                self._start_again(rescaling.space, rescaling.evaluations)
                points = self._space.to_coordinates(rescaling.rows)
                self._opening = [Batch(point[None], SCALE) for point in points]
            elif batch := self._sizer.take(limit):
                return batch
        if self._opening:
            return self._opening.pop(0)
        if self._scout and flat:
            return self._scout.take(self.region, self._space.axes, min(limit, wanted))
        return self.conductor.ask(limit, wanted)

    def _report(self, scout: Scout, evaluation: Evaluation) -> None:
        """A scout that finds a better value has found the start that the run should have had."""
        loss = float(self._goal.losses([evaluation])[0])
        if evaluation.source == SCOUT and loss < scout.level:
            self._start_again(self._space, [evaluation])
            if self._sizer:
                self._sizer.hasten()
        if scout.sees_slope(loss):
            self._scout = None

    def _best_place(self) -> Array:
        return self._repair.inside if self._repair else self.conductor.pool.best_point

    def _coordinates(self, evaluations: Sequence[Evaluation]) -> Array:
        return places_of(self._space, [evaluation.row for evaluation in evaluations])

    def _hand_out(self, batch: Batch) -> list[bytes]:
        rows = self._dispatch.hand_out(batch, self._space.to_rows(batch.places))
        if len(batch.results) == len(batch.points):
            self._finish(batch)
        return rows

    def _finish(self, batch: Batch) -> None:
        results = [batch.results[index] for index in range(len(batch.points))]
        for index in (index for index, result in enumerate(results) if result.asked):
            self._relocate(batch, index)
        if batch.source == WARM_START:
            self._inherit(self._confirmed(results[0]))
        elif batch.source == SCALE:
            self._join(results)
        else:
            self._deliver(batch, results)

    def _relocate(self, batch: Batch, index: int) -> None:
        result = batch.results[index]
        place = self._coordinates([result])
        if result.source == RETRY:
            # Only the move itself is added, so that an angle stays in the turn that was proposed.
            meant = batch.places[[index]]
            place = meant + (place - self._space.to_coordinates(self._space.to_rows(meant)))
        else:
            # Short finite differences do not survive being moved.
            self.conductor.notice(frozenset({"rough"}))
        batch.relocate([index], place)

    def _deliver(self, batch: Batch, results: Sequence[Evaluation]) -> None:
        goal, conductor = self._goal, self.conductor
        losses = goal.losses(results)
        if self._repair:
            losses = self._repair.penalised(batch, losses)
        samples: Samples | None = None
        if self._repair or goal.has_vectors or (self._integer and batch.lane):
            samples = goal.samples(self.region.snap(batch.places), losses, results)
        best = conductor.pool.best_point, conductor.pool.best_value
        conductor.tell(batch, losses, samples)
        self.searches.follow(batch, losses, best, self.region.start, self._ledger.taken)
        if goal.has_vectors:
            conductor.notice(frozenset({"outputs"}))
        if goal.penalties:
            self._review(goal.penalties, results)

    def _review(self, penalties: Penalties, results: Sequence[Evaluation]) -> None:
        """Revise the weights now and then, and the equalities' tolerances at each new best."""
        goal, pool = self._goal, self.conductor.pool
        due, improved = self._ledger.taken >= self._review_at, False
        if goal.layout and goal.layout.equalities:
            best = min(filter(None, [self._best, *results]), key=goal.rank)
            improved, self._best = best is not self._best, best
        if not ((due or improved) and (samples := pool.samples())):
            return
        if due:
            self._review_at = REVIEW_SPACING * self._ledger.taken
            if penalties.review(samples):
                self.reviews += 1
                pool.rescore(penalties.weighed)
                self.conductor.restart()
        self.reviews += penalties.gauge(pool.samples() or samples, self._space.magnitudes)

    def _confirmed(self, fresh: Evaluation) -> list[Evaluation]:
        """The warm start's evaluations if the best of them still holds, and the fresh one.

        They may come from another version of the objective, and a value that is too good would
        hide every real improvement from the solvers.
        """
        *others, best = self._warm
        if layout_of(best.outputs) != layout_of(fresh.outputs):
            return [fresh]
        typical = self._warm[len(self._warm) // 2 - 1]
        now, then = (as_row(e.value, e.outputs) for e in (fresh, best))
        with np.errstate(all="ignore"):
            lead = np.abs(as_row(typical.value, typical.outputs) - then)
            same = np.abs(now - then) <= np.maximum(ROUNDING * np.abs(then), CONFIRMED * lead)
        return [*others, fresh] if same.all() else [fresh]

    def _join(self, evaluations: Sequence[Evaluation]) -> None:
        """Add to the findings, but for points so far off that they would only spoil a model."""
        points, losses = self._coordinates(evaluations), self._goal.losses(evaluations)
        pool = self.conductor.pool
        with np.errstate(all="ignore"):
            useful = np.abs(points - pool.best_point).max(axis=1) < FAR_OFF
        useful[losses.argmin()] |= losses.min() < pool.best_value
        if useful.any():
            batch = Batch(points[useful], SCALE)
            batch.places = self._repair.places(batch.points) if self._repair else batch.points
            self._deliver(batch, list(compress(evaluations, useful)))
        self.conductor.warm = True

    def _inherit(self, evaluations: Sequence[Evaluation]) -> None:
        if not self.region.dimension:
            return
        if self._sizer:
            self._sizer.keep(evaluations)
        if known := self._dispatch.known:
            for evaluation in evaluations if self._integer else evaluations[-1:]:
                known.add(evaluation)
        self._deliver(Batch(self._coordinates(evaluations), WARM_START), evaluations)
        self.conductor.warm = True
        self.conductor.pool.estimate_shape()
