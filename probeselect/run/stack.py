"""Puts around the conductor the layers that a task needs."""

from dataclasses import replace

import numpy as np

from probeselect.models.selector import Member, SingleSolver
from probeselect.problem.projection import Projector
from probeselect.problem.repair import first_feasible
from probeselect.problem.task import Task
from probeselect.results.result import Decision
from probeselect.run.conductor import WARM_START, Budget, Conductor
from probeselect.run.feasible import Feasible
from probeselect.run.integers import Integers
from probeselect.run.lane import Batch, stream
from probeselect.run.layers import Best, Exhausted, Layer
from probeselect.run.noise import Noise
from probeselect.run.noisy_search import NoisySearch
from probeselect.run.stepping import STEP, Stepping
from probeselect.run.warm import Samples, WarmStart
from probeselect.solvers.protocol import Array, Region

NOISY_SOLVER = "noisy-cma"
# Bounds such as (-1e6, 1e6) often just mean "near zero", so their centre is tried. It is often a
# saddle too, so it must beat a descent of this many evaluations a variable to be taken up.
CENTRE_DELAY = 20


class Stack:
    """From the outside in: noise, warm start, integers, constraints, stepping, the solvers.

    `best` is the best evaluation, which the run keeps up to date. `earlier` ones are this run's
    own, from a journal that could not be replayed.
    """

    def __init__(
        self,
        task: Task,
        region: Region,
        seed: int,
        budget: Budget,
        best: Best,
        earlier: Samples | None,
    ) -> None:
        space = task.space
        projector = Projector(task.constraints, space, region) if task.constraints else None
        warm = None if earlier else task.warm_start
        opening: list[Batch] = []
        feasible = True
        if earlier:
            region = replace(region, start=earlier.points[-1])
        if projector:
            start, feasible = first_feasible(projector, region, stream(seed, "feasible"))
            region = replace(region, start=start)
        if not earlier and (space.x0 is not None or not region.dimension):
            opening.append(Batch(region.start[None], "x0"))
        if warm:
            region = replace(region, start=warm.points[-1])
            opening = [batch for batch in opening if (batch.points != region.start).any()]
            opening.append(Batch(region.start[None], WARM_START))
        self.start = region.start
        self._feed = _Feed(task, region, seed, budget, opening, feasible)
        self.conductor = self._feed.conductor
        layer: Layer = self._feed
        if region.grain.any():
            started = bool(opening or earlier)
            layer = Stepping(layer, space, region, stream(seed, STEP), budget, started)
        if projector:
            layer = Feasible(layer, projector, region.start)
        # Declared noise makes a point worth evaluating again.
        if region.grain.any() and not task.noisy:
            layer = Integers(layer, space, region, stream(seed, "neighbours"), projector)
        if warm:
            layer = WarmStart(layer, warm)
        self.noise: Noise | None = None
        if task.noisy is not False and region.dimension:
            layer = self.noise = Noise(
                layer, space, region, projector, budget, best, self._feed.noisy
            )
        self.top = layer
        if earlier:
            layer.tell(Batch(earlier.points, WARM_START), earlier.losses)
        if self.noise and task.noisy:
            self.noise.declare("the objective was declared noisy")


class _Feed:
    """The innermost layer: it gives the opening points, and then the solvers'."""

    def __init__(
        self,
        task: Task,
        region: Region,
        seed: int,
        budget: Budget,
        opening: list[Batch],
        feasible: bool,
    ) -> None:
        # With every variable fixed no solver is asked, but they cannot be built on no variables.
        self._region = region if region.dimension else Region.cube(1)
        self._seed, self._budget, self._opening, self._feasible = seed, budget, opening, feasible
        self.conductor = self._active = Conductor(task.selector, self._region, seed, budget)
        space = task.space
        around_zero = space.x0 is None and (space.lower == -space.upper)[space.free].any()
        self._centre_due = bool(around_zero) and task.selector.shares

    def ask(self, limit: int) -> Batch:
        if not self._feasible:
            raise Exhausted(
                "Found no point that meets the constraints, so the objective was not evaluated. "
                "If there is one, give it as x0."
            )
        if self._opening:
            return self._opening.pop(0)
        if self._centre_due and self._budget.spent >= CENTRE_DELAY * self._region.dimension:
            self._centre_due = False
            return Batch(np.zeros((1, self._region.dimension)), "centre")
        return self._active.ask(limit)

    def tell(self, batch: Batch, values: Array) -> None:
        self._active.tell(batch, values)

    def noisy(self, evidence: str, deviation: float) -> NoisySearch:
        """Hand the rest of the run to the search for noisy objectives."""
        rng, findings = stream(self._seed, NOISY_SOLVER), self.conductor.pool.findings()
        with np.errstate(all="ignore"):
            search = NoisySearch(self._region, rng, findings, self._budget, deviation)
        selector = SingleSolver(NOISY_SOLVER, Member({"search": search}, _existing))
        self._centre_due = False
        self._active = Conductor(selector, self._region, self._seed, self._budget)
        decision = Decision(self._budget.spent, NOISY_SOLVER, {NOISY_SOLVER: 1.0}, evidence)
        self.conductor.decisions.append(decision)
        return search


def _existing(region: Region, rng: np.random.Generator, search: NoisySearch) -> NoisySearch:
    return search
