"""Cooperating particle swarms, after the hybrid of van den Bergh and Engelbrecht.

Short-lived swarms search a few variables at a time, with the rest held at the best point. That
finds a better basin for a pair that no single variable leads to, at a cost that does not grow with
the dimension. One lasting swarm moves all the variables.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.numerics.swarm import Swarm
from probeselect.solvers.protocol import Array, Findings, Region, Signals
from probeselect.solvers.restarting import is_flat
from probeselect.solvers.textbook.pso import TextbookPSO
from probeselect.solvers.textbook.successor import Successor


class Flight(IntEnum):
    WIDE = 0  # a few variables look for another basin
    NEAR = 1  # a few variables descend in this one
    WHOLE = 2  # the lasting swarm


# Each kind of flight has this chance, and the rest goes by its recent gains an evaluation. Wide
# flights gain seldom, and would lose any contest with a descent.
LEAST_CHANCES = np.array([0.55, 0.12, 0.03])
# Gains shrink fast, so only the last few flights of a kind say anything.
FORGETTING = 0.5
# Pairs most often: larger blocks have too many basins for a small swarm.
BLOCK_SIZES = (1, 2, 2, 3)
# Neighbours in the user's order often belong together. Other blocks are drawn at random.
NEIGHBOURS = 0.8
# A block's swarm has this many particles, and one more for each variable.
PARTICLES = 5
# Inertia and attraction. A block's swarm must contract within a few generations.
BRIEF, LASTING = (0.45, 1.3), (0.65, 1.5)
# A flight takes this many generations, and a wide one that may yet win up to so many.
GENERATIONS, MOST_GENERATIONS = 2, 6
# Wide flights reach from the whole range down by so many decades: basins' spacing is unknown.
DECADES = 1.2
# Near flights first reach this far, and this much less after each that finds nothing.
FIRST_REACH, SHRINKAGE = 0.2, 0.3
# A search ends after this many flights, and so many more a variable, without a gain of this share
# of the last that counted.
PATIENCE, PATIENCE_EACH, AMBITION = 30, 4, 1e-3


class PSO(Successor):
    """`population` is that of the lasting swarm, and a brief one moves at most `block` variables.

    All flights improve `search_point`.
    """

    textbook_form = TextbookPSO

    def __init__(
        self, region: Region, rng: np.random.Generator, *, block: int = 3, **settings: Any
    ) -> None:
        super().__init__(region, rng, **settings)
        if block not in BLOCK_SIZES:
            raise ValueError(f"block must be 1, 2 or 3, not {block!r}")
        self.largest_block = min(int(block), region.dimension)

    def _usual_population(self) -> int:
        return int(8 + 2 * math.sqrt(self.region.dimension))

    def _begin(self, findings: Findings | None, lead: bool) -> None:
        d = self.region.dimension
        size = self._grown_population(0 if findings else self.searches / 2)
        places = self._scatter(size, findings, lead)
        # Two particles are crosses of two others, whose values show a probe if effects add up.
        half = self.rng.permutation(d) < d // 2
        if d > 1:
            places[2:4] = np.where([half, ~half], places[0], places[1])
        self.whole = Swarm(places, np.arange(d), *LASTING)
        self.reaches = np.full(d, FIRST_REACH)
        self.paces = np.zeros(len(Flight))
        self.next_variable = int(self.rng.integers(d))
        self.idle, self.last_gain = 0, 0.0
        # Blocks can improve even a point at which another search has ended.
        if findings is not None and findings.lead is not False and self.follows_best:
            self.search_value = self.best_value
        warm = findings is not None and findings.warm
        self._take_off(Flight.WHOLE if warm or self.search_value == math.inf else Flight.WIDE)

    def inherit(self, findings: Findings) -> None:
        overtaken = self.follows_best and findings.best_value < self.best_value
        super().inherit(findings)
        if overtaken and findings.lead is None and self.best_value < self.search_value:
            distances = np.abs(self.best_point - self.search_point)
            self.reaches = np.maximum(self.reaches, np.minimum(distances, FIRST_REACH))
            self._note(self.best_point, self.best_value)
            self.idle = 0
            self._take_off(Flight.WIDE)

    def _can_reach(self, point: Array) -> bool:
        return True

    def _take_off(self, flight: Flight) -> None:
        self.flight, self.generations = flight, 0
        self.origin, self.value_before = self.search_point, self.search_value
        if flight is Flight.WHOLE:
            self.swarm = self.whole
            return
        block = self._next_block()
        lower, upper = (side[block] for side in self.region.window(self.origin, self.stretch))
        reach = self.reaches[block]
        if flight is Flight.WIDE:
            reach = (upper - lower) * 10 ** (-DECADES * self.rng.random())
        centre = self.origin[block]
        lower, upper = np.maximum(lower, centre - reach), np.minimum(upper, centre + reach)
        draws = self.rng.random((self.region.fill(PARTICLES + len(block)), len(block)))
        self.swarm = Swarm(lower + (upper - lower) * draws, block, *BRIEF)

    def _next_block(self) -> NDArray[np.int64]:
        d = self.region.dimension
        size = min(BLOCK_SIZES[self.rng.integers(len(BLOCK_SIZES))], self.largest_block)
        if self.rng.random() > NEIGHBOURS:
            return self.rng.permutation(d)[:size]
        self.next_variable += size
        return np.arange(self.next_variable - size, self.next_variable) % d

    def _propose(self) -> Array:
        points = self.origin[None].repeat(len(self.swarm.places), axis=0)
        points[:, self.swarm.variables] = self.swarm.places
        return points

    def _update(self, values: Array) -> None:
        swarm, wide = self.swarm, self.flight is Flight.WIDE
        swarm.remember(values)
        # A wide flight that followed the best point would only fall back into its basin.
        alone = wide or self.search_value == math.inf
        leader = swarm.best if alone else self.search_point[swarm.variables]
        swarm.fly(leader, self.region, self.rng)
        self.generations += 1
        if self.generations >= GENERATIONS:
            low, typical = swarm.levels()
            may_win = wide and low - self.search_value <= typical - low
            if not may_win or self.generations >= MOST_GENERATIONS:
                self._land(len(values) * self.generations)

    def _land(self, evaluations: int) -> None:
        gain = self.value_before - self.search_value
        gain = gain if gain < math.inf else 0.0
        self.paces[self.flight] += FORGETTING * (gain / evaluations - self.paces[self.flight])
        self.idle += 1
        if gain > AMBITION * self.last_gain:
            self.idle, self.last_gain = 0, gain
        block = self.swarm.variables
        if moved := np.linalg.norm(self.search_point - self.origin) / math.sqrt(len(block)):
            self.reaches[block] = np.sqrt(self.reaches[block] * moved)
        elif self.flight is Flight.NEAR:
            self.reaches[block] *= SHRINKAGE
        hopeless = self.search_value == math.inf
        self.stalled = hopeless or self.idle > PATIENCE + PATIENCE_EACH * self.region.dimension
        # The lasting swarm has to follow each block's move first, and so flies on while it gains.
        leads = self.flight is Flight.WHOLE and self.search_value < self.value_before
        self._take_off(Flight.WHOLE if leads else self._next_flight())

    def _next_flight(self) -> Flight:
        chances = LEAST_CHANCES.copy()
        if total := self.paces.sum():
            chances += (1 - chances.sum()) * self.paces / total
        ends = chances.cumsum()
        return Flight(ends.searchsorted(ends[-1] * self.rng.random()))

    def signals(self) -> Signals:
        # Blocks can come to rest on a ridge, so only the lasting swarm can vouch for a basin.
        low, typical = self.whole.levels()
        return super().signals()._replace(converged=low < math.inf and is_flat(low, typical))

    def _measures(self) -> tuple[float, float]:
        return float(np.median(self.reaches)), math.nan
