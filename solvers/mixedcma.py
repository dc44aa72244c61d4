"""An evolution strategy for categories, integers and reals, after CatCMA with margin.

That is Hamano and others' method (arXiv 2504.07884). Here a model also ranks each generation, so
that only a part is evaluated, and adds points of its own.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.numerics.gp.acquisition import LEAST_DISTANCE, Outlook
from probeselect.solvers.numerics.gp.exchanges import exchanges, violations
from probeselect.solvers.numerics.gp.sliding import slides
from probeselect.solvers.numerics.gp.warping import Fitter
from probeselect.solvers.numerics.mixed.categories import Chances
from probeselect.solvers.numerics.mixed.gaussian import MarginGaussian
from probeselect.solvers.protocol import (
    FIRST_STEP,
    HORIZON,
    Array,
    Findings,
    Region,
    Samples,
    Signals,
)
from probeselect.solvers.restarting import DOOMED
from probeselect.solvers.streaming import Streaming, values_at_places
from probeselect.solvers.traits import Profile

# A generation draws this many points for each that it evaluates.
DRAWN = 3
# At least this share of the points drawn differ from the rest in some integer or category,
# but no one of those is changed more often than so.
MUTANTS, WIDEST_MARGIN = 0.5, 0.25
# The model's own points take up to this share of a generation's evaluations.
PLANNED = 1 / 3
# The model holds the latest points: so many a variable, within limits that keep it quick.
MEMORY, LEAST_MEMORY, MOST_MEMORY = 4, 60, 150
# A search ends after this many generations without a clear gain, and one more a variable.
PATIENCE = 8
# Each new search evaluates this many times as many points a generation, up to a limit.
GROWTH, MOST_GROWTH = 1.3, 8
# A search from another's best point has at least this share of the usual first step.
NARROWEST = 0.05


class MixedCMAES(Streaming):
    """It never waits: a generation ends when enough values are in, and late ones join the next.

    A gain is clear if it is above `precision` times the present search's whole descent.
    """

    profile = Profile(needs=frozenset({"integer"}), largest=300)
    minds_failures = False

    _queue: Array

    def __init__(
        self, region: Region, rng: np.random.Generator, *, precision: float = 1e-9
    ) -> None:
        self.region, self._rng, self._precision = region, rng, precision
        self.estimate: Array | None = None
        self._fitter = Fitter(region.dimension)
        self._out: dict[int, Array] = {}
        self._proposed = self._restarts = 0
        self._record = self._opening = self._failures = math.inf
        whole = max(int(np.count_nonzero(region.grain)), 1)
        self._margin = min(1 - (1 - MUTANTS) ** (1 / whole), WIDEST_MARGIN)
        self._memory = min(max(MEMORY * region.dimension, LEAST_MEMORY), MOST_MEMORY)

    @property
    def stalled(self) -> bool:
        return self._failures >= PATIENCE + self.region.dimension

    def propose(self, count: int) -> Array:
        if self.stalled:
            self._restart()
        if not len(self._queue):
            self._draw(self._outlook() if self._proposed == self._first else None)
        drawn, self._queue = self._queue[:count], self._queue[count:]
        self._out.update(enumerate(drawn, self._proposed))
        self._proposed += len(drawn)
        return self._places(drawn)

    def relocate(self, number: int, point: Array) -> None:
        self._out[number] = point

    def receive(self, numbers: Sequence[int], samples: Samples) -> None:
        values = values_at_places(self.region, samples)
        for number, place, value in zip(numbers, samples.points, values.tolist(), strict=True):
            drawn = self._out.pop(number)
            if number >= self._first:
                moved = self.region.limits and not np.array_equal(place, self._places(drawn))
                self._arrived.append((place if moved else drawn, place, value))
            self._record = min(self._record, value)
        if len(self._arrived) >= self._size:
            self._end_generation()

    def heed(self, noise: float, best_value: float) -> None:
        self._fitter.noise = noise

    def inherit(self, findings: Findings) -> None:
        overtaken = findings.best_value < self._record - self._precision * self._descent
        self._record = min(self._record, findings.best_value)
        if overtaken:
            self._take_over(findings)
        elif self.stalled:
            self._restart()
        self.heed(findings.noise, findings.best_value)

    def shape(self) -> None:
        return None

    def signals(self) -> Signals:
        best = min([self._best_value, *(value for _, _, value in self._arrived)])
        step = self._gaussian.deviations.max() if len(self._numeric) else math.nan
        return Signals(best, float(step), converged=False)

    @property
    def _best_value(self) -> float:
        return float(self._values.min(initial=math.inf))

    @property
    def _descent(self) -> float:
        return self._opening - self._best_value if self._opening < math.inf else 0.0

    def _begin(self, centre: Array, deviations: Array | float, favoured: bool) -> None:
        region, d = self.region, self.region.dimension
        self._chances = Chances(region, self._margin, centre if favoured else None)
        self._numeric = np.delete(np.arange(d), self._chances.variables)
        deviations = np.maximum(deviations, region.grain_at(centre) / 2)[self._numeric]
        self._gaussian = MarginGaussian(centre[self._numeric], deviations, self._margin)
        growth = GROWTH ** min(self._restarts, math.log(MOST_GROWTH, GROWTH))
        self._size = region.fill(round(growth * (3 + 1.5 * math.log(d))))
        self._points = self._queue = self._spared = np.empty((0, d))
        self._values, self._centre = np.empty(0), centre
        self._arrived: list[tuple[Array, Array, float]] = []
        self._fitter = Fitter(d, self._fitter.noise)
        self._first, self._failures, self._opening = self._proposed, 0, math.inf

    def _restart(self) -> None:
        region, rng = self.region, self._rng
        if self._proposed:
            self._restarts += 1
            centre = region.sample(rng, 1, region.start, region.stretch(rng))[0]
            self._begin(centre, FIRST_STEP, favoured=False)
        else:
            self._begin(region.start, FIRST_STEP, favoured=region.guessed)

    def _take_over(self, findings: Findings) -> None:
        """Search around the best point, as widely as the good ones lie, with a model of those."""
        best = Samples.plain(findings.best_point[None], np.array([findings.best_value]))
        samples = findings.samples or best
        points, firsts = np.unique(self.region.snap(samples.points), axis=0, return_index=True)
        values = values_at_places(self.region, samples)[firsts]
        order = values.argsort(kind="stable")[: self._memory]
        points, values = points[order], values[order]
        spread = np.sqrt(((points - points[0]) ** 2).mean(axis=0)) if len(points) > 1 else np.inf
        self._begin(points[0], np.clip(spread, NARROWEST * FIRST_STEP, FIRST_STEP), favoured=True)
        self._points, self._values = points[::-1], values[::-1]
        self._record, self._opening = min(self._record, values[0]), values[len(values) // 2]

    def _places(self, drawn: Array) -> Array:
        return self.region.snap(self.region.clip(drawn.clip(-HORIZON, HORIZON)))

    def _outlook(self) -> Outlook | None:
        order = self._values.argsort(kind="stable")
        if np.count_nonzero(self._values < math.inf) < 3:
            return None
        try:
            outlook = Outlook(self.region, self._points[order], self._values[order], self._fitter)
        except np.linalg.LinAlgError:
            return None
        self._centre = self._points[order[outlook.leader]]
        if self._best_value <= self._record:
            self.estimate = self._centre
        return outlook

    def _draw(self, outlook: Outlook | None) -> None:
        """Queue the points to evaluate, and keep the others for the model to rank."""
        region, rng, numeric, count = self.region, self._rng, self._numeric, DRAWN * self._size
        drawn = np.empty((count, region.dimension))
        drawn[:, numeric] = self._gaussian.sample(
            rng, count, region.grain_at(self._centre)[numeric]
        )
        drawn[:, self._chances.variables] = self._chances.sample(rng, count)
        drawn = region.clip(drawn.clip(-HORIZON, HORIZON))
        if outlook:
            drawn = np.concatenate([self._planned(outlook), drawn])
        order, new = self._ranked(outlook, self._places(drawn))
        # If too few are new, known ones make up the number, and cost nothing.
        order = order[np.argsort(~new[order], kind="stable")]
        self._queue, self._spared = drawn[order[: self._size]], drawn[order[self._size :]]

    def _planned(self, outlook: Outlook) -> Array:
        points = exchanges(self.region, outlook, self._centre, self._rng)
        if len(self._numeric):
            points = np.concatenate([points, slides(self.region, outlook, self._centre)])
        points = self._places(points)
        order, new = self._ranked(outlook, points)
        return points[order[new[order]][: int(PLANNED * self._size)]]

    def _ranked(
        self, outlook: Outlook | None, places: Array
    ) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Their order, by feasibility and then by the model, and which are new to it."""
        means, new = np.zeros(len(places)), np.zeros(len(places), dtype=bool)
        if outlook:
            means, _, nearest = outlook.predict(places)
            new[np.unique(means, return_index=True)[1]] = True
            new &= nearest > LEAST_DISTANCE**2
        return np.lexsort([means, violations(self.region, places)]), new

    def _end_generation(self) -> None:
        drawn, places, values = map(np.array, zip(*self._arrived, strict=True))
        self._arrived, best = [], self._best_value
        least = max(self._precision * self._descent, DOOMED * (best - self._record))
        gained = values.min() < best and (best == math.inf or best - values.min() > least)
        self._failures = self._failures / 2 if gained else self._failures + 1
        if self._opening == math.inf:
            self._opening = float(np.sort(values)[len(values) // 2])
        self._remember(places, values)
        if outlook := self._outlook():
            drawn = np.concatenate([drawn, self._spared])
            places = np.concatenate([places, self._places(self._spared)])
            order = self._ranked(outlook, places)[0]
        else:
            order = values.argsort(kind="stable")
        if outlook or values.min() < values.max():
            better = order[: len(order) // 2]
            self._select(drawn[better], places[better])
        if not self.stalled:
            self._draw(outlook)

    def _remember(self, places: Array, values: Array) -> None:
        points = np.concatenate([self._points, places])
        values = np.concatenate([self._values, values])
        kept = np.arange(len(values)) >= len(values) - self._memory
        kept[values.argmin()] = True
        self._points, self._values = points[kept], values[kept]

    def _select(self, drawn: Array, places: Array) -> None:
        weights = math.log(len(drawn) + 0.5) - np.log(np.arange(len(drawn)) + 1)
        weights /= weights.sum()
        active, numeric, gaussian = self.region.active(places), self._numeric, self._gaussian
        self._chances.update(places, weights[:, None] * active)
        if len(numeric):
            rounded = np.where(active[:, numeric], places[:, numeric], gaussian.mean)
            gaussian.update(drawn[:, numeric], rounded, weights)
            if not 0 < gaussian.deviations.min() <= gaussian.deviations.max() < HORIZON:
                self._failures = math.inf
