"""Differential evolution that learns from its successes which moves to make, and how far.

The steps and the crossover rate adapt as in Zhang and Sanderson's JADE, whose move towards one of
the best members, with an archive of former members, is the first two of the five here.
"""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array, Findings, Signals
from probeselect.solvers.textbook.de import TextbookDE
from probeselect.solvers.textbook.successor import Successor

Indices = NDArray[np.intp]


class Move(IntEnum):
    CROSSED = 0  # a member moves some of its variables towards one of the best
    WHOLE = 1  # or all of them, which works the same in any rotation
    BLEND = 2  # a good member plus several downhill differences, to replace the worst
    JUMP = 3  # the best member, with a variable or a few moved far
    GRAFT = 4  # the best member, with a variable or a few from another


# Moves are drawn by prior times recent success, and none falls below `LEAST_SHARE` of its prior.
PRIORS = np.array([1.0, 1.0, 1.0, 0.4, 0.4])
LEAST_SHARE = 0.04
# A trial earns the share of members that it overtakes, and this for a new best. Moves of the best
# member reach a new best easily, and a blend starts from the last place.
FOR_PLACES = np.array([1.0, 1.0, 0.5, 1.0, 1.0])
FOR_NEW_BEST = np.array([1.0, 1.0, 0.5, 0.6, 0.3])
# Memories last about this many trials of a move, and this many successful batches.
TRIALS_REMEMBERED, BATCHES_REMEMBERED = 40, 10
# JADE's spreads, and a low first crossover rate, since whole moves cover coupled variables.
FIRST_FACTOR, FACTOR_SPREAD, FIRST_RATE, RATE_SPREAD = 0.7, 0.1, 0.3, 0.15
# The share of the members that count as the best.
ELITE = 0.15
# Several differences average out the ripples. At this length they narrow the population slowly.
BLENDED, BLEND_FACTOR = 3, 0.35
# Jumps span from this share of the range down by so many decades: basins' spacing is unknown.
LONGEST_JUMP, JUMP_DECADES = 0.4, 1.2
# The chance that a move of few variables ends at each. Neighbours often belong together.
RUN_ENDS = 0.7
# Small batches use each success at once, and smaller ones would cost too much time.
LEAST_BATCH = 8
# A search takes about this many evaluations a member, plus as many again for each ten variables.
LIFETIME = 40
# Inherited members differ by this share of the range a variable, or they would share a basin.
APART = 0.1
# Generations without progress before a restart: most trials fail even in a healthy run.
PATIENCE = 40
# A population this narrow has only followed an inherited point, if it has not beaten it.
GATHERED = 0.01


class DE(Successor):
    """The members are sorted by value, so an index is a rank."""

    textbook_form = TextbookDE

    def _usual_population(self) -> int:
        return min(6 + self.region.dimension, 60)

    def _begin(self, findings: Findings | None, lead: bool) -> None:
        lifetime = LIFETIME * (1 + self.region.dimension / 10)
        self.size = self._affordable(self._grown_population(self.searches), findings, lifetime)
        self.members, self.values = np.empty((0, self.region.dimension)), np.empty(0)
        self.inherited = math.inf
        if lead and findings is not None:
            # A warm start is the user's word that the basin is right.
            count = 1 if findings.warm else self.size // 2
            self.members, self.values = self._far_apart(findings, count)
            self.inherited = math.inf if findings.warm else self.best_value
        self.newcomers = self._scatter(self.size - len(self.values), findings, lead)
        self.merits = np.full(len(Move), 0.2)
        self.factors, self.rate = np.full(len(Move), FIRST_FACTOR), FIRST_RATE
        self.unwatched = 0
        self._reset_watch(PATIENCE)

    def _far_apart(self, findings: Findings, count: int) -> tuple[Array, Array]:
        """The best point, and the best of the others that lie far from each chosen one."""
        points = np.vstack([findings.best_point, findings.points])
        values = np.append(findings.best_value, findings.values)
        free = values.copy()
        chosen: list[int] = []
        while len(chosen) < count and free.min() < math.inf:
            chosen.append(int(free.argmin()))
            free[((points - points[chosen[-1]]) ** 2).mean(axis=1) < APART**2] = math.inf
        return self.region.clip(points[chosen]), values[chosen]

    def inherit(self, findings: Findings) -> None:
        overtaken = self.follows_best and findings.best_value < self.best_value
        super().inherit(findings)
        if overtaken and not len(self.newcomers):
            self.members[-1], self.values[-1] = findings.best_point, findings.best_value
            self.inherited = findings.best_value
            self._note(findings.best_point, findings.best_value)
            self._sort()

    def _can_reach(self, point: Array) -> bool:
        return not len(self.newcomers) and self._measures()[0] > GATHERED

    def _propose(self) -> Array:
        if len(self.newcomers):
            return self.newcomers
        count = min(self.size, self.region.fill(max(LEAST_BATCH, self.size // 3)))
        weights = PRIORS * (self.merits / (PRIORS @ self.merits) + LEAST_SHARE)
        ends = weights.cumsum()
        self.moves = ends.searchsorted(ends[-1] * self.rng.random(count))
        self.parents = np.where(self.moves < Move.JUMP, self.rng.permutation(self.size)[:count], 0)
        parents = self.members[self.parents]
        trials = np.where(self._crossover(), self._mutants(parents), parents)
        inside = self.region.clip(trials)
        # Landing on a bound finds optima there; stopping halfway keeps the population diverse.
        halfway = (inside != trials) & (self.rng.random(trials.shape) < 0.5)
        return np.where(halfway, (parents + inside) / 2, inside)

    def _mutants(self, parents: Array) -> Array:
        rng, members, size, count = self.rng, self.members, self.size, len(parents)
        draws = rng.random((4, count))
        # Squared draws favour the better members.
        elite = members[(draws[0] * max(2, ELITE * size)).astype(int)]
        first = (draws[1] ** 2 * size).astype(int)
        second = (first + 1 + rng.integers(2 * size - 1, size=count)) % (2 * size)
        pool = np.concatenate([members, self.archive])
        downhill = pool[np.minimum(first, second)] - pool[np.maximum(first, second)]
        factors = self.factors[self.moves] + FACTOR_SPREAD * rng.standard_cauchy(count)
        self.tried_factors = factors.clip(FACTOR_SPREAD, 1.0)
        factors, lengths = self.tried_factors[:, None], draws[3, :, None]
        pairs = members[np.sort(rng.integers(size, size=(2, BLENDED, count)), axis=0)].sum(axis=1)
        lower, upper = self.region.window(members[0])
        jumps = LONGEST_JUMP * 10 ** (-JUMP_DECADES * lengths) * (upper - lower)
        towards = parents + factors * (elite - parents + downhill)
        by_move = [
            towards,
            towards,
            members[(draws[2] ** 2 * size / 2).astype(int)] + BLEND_FACTOR * (pairs[0] - pairs[1]),
            parents + jumps * rng.standard_normal(parents.shape),
            members[(draws[2] * size).astype(int)] + lengths * factors * downhill,
        ]
        return np.asarray(np.array(by_move)[self.moves, np.arange(count)])

    def _crossover(self) -> NDArray[np.bool_]:
        """Which variables each trial takes from its mutant."""
        rng, count, d = self.rng, len(self.moves), self.region.dimension
        few = self.moves >= Move.JUMP
        self.tried_rates = rng.normal(self.rate, RATE_SPREAD, count).clip(0, 1)
        rates = np.where(self.moves == Move.CROSSED, self.tried_rates, ~few)
        runs = np.where(few, rng.geometric(RUN_ENDS, count), 1)
        in_run = (np.arange(d) - rng.integers(d, size=(count, 1))) % d < runs[:, None]
        return np.asarray(in_run | (rng.random((count, d)) < rates[:, None]))

    def _update(self, values: Array) -> None:
        if len(self.newcomers):
            self.members = np.concatenate([self.members, self.asked])
            self.values = np.concatenate([self.values, values])
            self.archive, self.newcomers = self.members.copy(), self.newcomers[:0]
        else:
            blends = self.moves == Move.BLEND
            rivals = np.where(blends, self.size - blends.cumsum(), self.parents)
            self._learn(values, rivals)
            self._replace(values, rivals)
        self._sort()
        self.unwatched += len(values)
        if self.unwatched >= self.size:
            self.unwatched -= self.size
            self._watch_values(self.values)
            self.stalled |= self._has_only_followed()

    def _has_only_followed(self) -> bool:
        return self.inherited <= self.values[0] < math.inf and self._measures()[0] < GATHERED

    def _learn(self, values: Array, rivals: Indices) -> None:
        moves = self.moves
        places = (rivals - self.values.searchsorted(values)) / self.size
        earned = FOR_PLACES[moves] * places + FOR_NEW_BEST[moves] * (values < self.values[0])
        earned[values >= self.values[rivals]] = 0
        weighted = earned * self.tried_factors
        tries, totals, firsts, seconds = (
            np.bincount(moves, weights, len(Move))
            for weights in (None, earned, weighted, weighted * self.tried_factors)
        )
        self.merits += (totals - tries * self.merits) / np.maximum(tries, TRIALS_REMEMBERED)
        self.merits = np.maximum(self.merits, LEAST_SHARE**2)
        # The Lehmer mean leans to long steps, since short ones succeed more often and gain less.
        won = totals > 0
        self.factors[won] += (seconds[won] / firsts[won] - self.factors[won]) / BATCHES_REMEMBERED
        if won[Move.CROSSED]:
            rate = (earned * self.tried_rates)[moves == Move.CROSSED].sum() / totals[Move.CROSSED]
            self.rate += (rate - self.rate) / BATCHES_REMEMBERED

    def _replace(self, values: Array, rivals: Indices) -> None:
        """Ties go to the trial, so that members drift across a plateau."""
        for trial in np.flatnonzero(values <= self.values[rivals]).tolist():
            rival = rivals[trial]
            if values[trial] <= self.values[rival]:
                if self.moves[trial] < Move.JUMP:
                    self.archive[self.rng.integers(self.size)] = self.members[rival]
                self.members[rival], self.values[rival] = self.asked[trial], values[trial]

    def _sort(self) -> None:
        order = self.values.argsort(kind="stable")
        self.members, self.values = self.members[order], self.values[order]

    def signals(self) -> Signals:
        followed = not len(self.newcomers) and self._has_only_followed()
        return super().signals()._replace(converged=not followed)

    def _measures(self) -> tuple[float, float]:
        members = self.newcomers if len(self.newcomers) else self.members
        return float(members.std(axis=0).max()), math.nan
