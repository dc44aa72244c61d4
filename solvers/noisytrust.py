"""A trust region that regresses under noise."""

import math
from collections.abc import Sequence

import numpy as np

from probeselect.solvers.local import LARGEST_INHERITED_RATIO, SCREENED
from probeselect.solvers.numerics.noise.basin import Basin
from probeselect.solvers.protocol import HORIZON, Array, Findings, Region, Samples, Signals
from probeselect.solvers.restarting import BREAKDOWN, reach, rounded_shape
from probeselect.solvers.streaming import Streaming
from probeselect.solvers.traits import Profile

# A wide first region sees past ripples, and has signal above even loud noise.
FIRST_RADIUS = 0.3
# Another solver's points show the scale at which to look if there are this many a variable.
TELLING = 10
# A batch has two points and this many a variable. At the floor it grows by this share of the
# evaluations made there, since each fit then changes little.
BATCH, GROWTH, LARGEST_BATCH = 0.5, 0.15, 40
# A search is at its floor after this many evaluations without a clear gain, for each variable and
# for two more.
PATIENCE = 4
# This share of the budget may go to looking elsewhere. A better basin may gain any amount, but
# what seems to be the floor is often a slope too gentle to show yet.
EXPLORING = 0.25
# Gains below the noise show only slowly, so the leader first spends this share at its floor.
SETTLING = 0.1
# Another search begins only if this many times the first one's evaluations are left.
ROOM = 3
# A search is given up once it lags by this many times the objective's variation over its region.
HOPELESS = 3.0
# A rival is compared at every fit, so it must lead by this many of its standard errors.
DOUBT = 3.0
# A value this many deviations below the leader's level is more than luck.
BEYOND_LUCK = 4.0
# Within this many radii a search finds a point by itself.
REACH = 2.0
# A value further than this many units from zero would overflow, and counts as a failure.
HUGE = 1e60


class NoisyTrustRegion(Streaming):
    """The `leader` is the search with the lowest level. When it has reached the floor that the
    noise sets, rivals look for a better basin, and what is left of the budget refines the leader.

    Searches get values in a unit of their own size.
    """

    # Above 20 variables a fit takes tens of milliseconds.
    profile = Profile(needs=frozenset({"noisy"}), largest=20, setup=2.5)

    def __init__(self, region: Region, rng: np.random.Generator) -> None:
        self.region, self._rng = region, rng
        self.stalled = False
        self._leader = self._search = self._basin_at(region.start, None, FIRST_RADIUS, 0.0)
        self._queue = np.empty((0, region.dimension))
        self._inbox: list[Samples] = []
        self._out: dict[int, Array] = {}
        self._proposed = 0
        self._unit = 0.0
        self._patience = PATIENCE * (region.dimension + 2)
        self._spent = self._explored = self._length = 0
        self._left = math.inf
        self._screening = self._exhausted = False

    @property
    def estimate(self) -> Array:
        """Its best guess of the minimum, which need not have been evaluated."""
        return self._leader.centre

    @property
    def estimate_value(self) -> float:
        """What the value there is unlikely to be above."""
        return (self._leader.level + self._leader.error) * (self._unit or 1.0)

    def inherit(self, findings: Findings) -> None:
        self._file()
        self.stalled, self._left = False, findings.left
        samples = findings if self.region.limits else findings.samples or findings
        points, values = samples.points, self._scaled(samples.values)
        leader, noise = self._leader, findings.noise / (self._unit or 1.0)
        new = leader.readings.merge(points, values) & (values < math.inf)
        if not new.any():
            return
        # A single low value may be an outlier.
        low = new.nonzero()[0][values[new].argsort(kind="stable")[:2]]
        overtaken = values[low[-1]] < leader.level - BEYOND_LUCK * max(noise, leader.noise)
        searches = [search for search in (leader, self._search) if search.spent]
        if overtaken and all(search.distance(points[low[-1]]) > REACH for search in searches):
            centre = points[low[-1 if leader.spent else 0]]
            self._begin(self._take_over(centre, points, values, findings.shape, noise))
            self._search.readings.merge(points, values)

    def shape(self) -> Array | None:
        return self._leader.frame if self._leader.level < math.inf else None

    def signals(self) -> Signals:
        search = self._search
        lengths = np.linalg.norm(search.frame, axis=0)
        level = search.level * (self._unit or 1.0)
        return Signals(level, float(lengths.max()), float(np.linalg.cond(search.frame)), search.fit)

    def propose(self, count: int) -> Array:
        if not len(self._queue):
            self._file()
            self.stalled = False
            self._queue = self.region.clip(self._next_points())
        points, self._queue = self._queue[:count], self._queue[count:]
        self._out.update(enumerate(points, self._proposed))
        self._proposed += len(points)
        return points

    def receive(self, numbers: Sequence[int], samples: Samples) -> None:
        proposed = np.array([self._out.pop(number) for number in numbers])
        # A point that was moved inside the limits has a penalty for where it was proposed.
        self._inbox.append(samples._replace(points=proposed) if self.region.limits else samples)
        self._spent += len(numbers)
        self._left -= len(numbers)
        self._explored += len(numbers) * (self._search is not self._leader)
        if not len(self._queue) and self._search is self._leader:
            self.stalled = self._should_explore()

    def _scaled(self, values: Array) -> Array:
        if not self._unit and len(sizes := np.abs(values[np.isfinite(values)])):
            self._unit = float(np.sort(sizes)[len(sizes) // 2] or sizes.max())
        scaled = values / (self._unit or 1.0)
        return np.where(np.abs(scaled) < HUGE, scaled, math.inf)

    def _file(self) -> None:
        if self._inbox:
            points = np.concatenate([samples.points for samples in self._inbox])
            values = np.concatenate([samples.values for samples in self._inbox])
            self._search.readings.add(points, self._scaled(values))
            self._inbox = []

    @property
    def _search_length(self) -> int:
        """The evaluations that the first search took to reach its floor."""
        return self._length or self._leader.spent - self._leader.calm + self._patience

    def _should_explore(self) -> bool:
        """Whether the leader can wait, and another search fits in the budget.

        Where that is unknown, the run so far stands for it.
        """
        if self._exhausted:
            return True
        length = self._search_length
        total = self._spent + (self._left if self._left < math.inf else 0)
        if self._leader.calm < max(self._patience, SETTLING * total):
            return False
        return self._explored + length < EXPLORING * total and ROOM * length < self._left

    def _next_points(self) -> Array:
        search, leader, d = self._search, self._leader, self.region.dimension
        if self._screening:
            return self._descend_from_screened()
        if search is not leader and search.level + DOUBT * search.error < leader.level:
            search.readings.merge(leader.readings.points, leader.readings.values)
            self._leader, self._exhausted = search, False
        elif search is not leader and self._is_beaten(search):
            self._retire(search)
        if self._search is self._leader and self._should_explore():
            return self._screen()
        search = self._search
        count = min(int(2 + BATCH * d + GROWTH * search.calm), LARGEST_BATCH)
        try:
            points = search.advance(self._rng, self.region.fill(count))
            if np.abs(points).max() < HORIZON:
                return points
        except BREAKDOWN:
            pass
        self._exhausted |= search is self._leader
        return self._screen()

    def _is_beaten(self, rival: Basin) -> bool:
        leader = self._leader
        hopeless = rival.level - leader.level > HOPELESS * rival.variation
        return hopeless or rival.calm >= self._patience or leader.distance(rival.centre) < 1

    def _retire(self, rival: Basin) -> None:
        self._leader.readings.merge(rival.readings.points, rival.readings.values)
        self._search = self._leader

    def _screen(self) -> Array:
        """Random points, from the best of which a rival starts."""
        region, rng = self.region, self._rng
        self._length = self._search_length
        around = self._leader.centre if rng.random() < 0.5 else region.start
        count = region.fill(1 + SCREENED * region.dimension)
        points = region.sample(rng, count, around, region.stretch(rng))
        self._search, self._screening = self._basin_at(points[0], None, FIRST_RADIUS, 0.0), True
        return points

    def _descend_from_screened(self) -> Array:
        screened = self._search.readings
        centre = (
            screened.points[screened.values.argmin()]
            if len(screened.values)
            else self._search.centre
        )
        self._begin(self._basin_at(centre, None, FIRST_RADIUS, self._leader.noise))
        self._search.readings.add(screened.points, screened.values)
        return self._next_points()

    def _begin(self, search: Basin) -> None:
        self._search, self._screening, self._queue = search, False, self._queue[:0]
        if self._leader.level == math.inf:
            self._leader, self._exhausted = search, False

    def _take_over(
        self, centre: Array, points: Array, values: Array, shape: Array | None, noise: float
    ) -> Basin:
        """A search just wide enough to hold some of the points that rise above the noise."""
        d = len(centre)
        if len(points) < TELLING * d:
            return self._basin_at(centre, None, FIRST_RADIUS, noise)
        shape = rounded_shape(shape, LARGEST_INHERITED_RATIO)
        offsets = points[values > values.min() + BEYOND_LUCK * noise] - centre
        steps = offsets if shape is None else np.linalg.solve(shape, offsets.T).T
        lengths = np.sort(np.linalg.norm(steps, axis=1))[2 * d :] / reach(centre)
        radius = min(lengths[0] or FIRST_RADIUS, FIRST_RADIUS) if len(lengths) else FIRST_RADIUS
        return self._basin_at(centre, shape, radius, noise)

    def _basin_at(self, centre: Array, shape: Array | None, radius: float, noise: float) -> Basin:
        axes = np.eye(len(centre)) if shape is None else shape
        return Basin(self.region, centre, radius * reach(centre) * axes, noise)
