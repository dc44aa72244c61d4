"""The problem on a box of standard size, for peers that search among real vectors."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Tracker

HALF_WIDTH = 5.0  # pycma is tuned on [-5, 5]; lq-CMA-ES loses much on [0, 1]
SIGMA = 2.0  # a fifth of the box, as in pycma's own benchmarks
JITTER = 0.1  # leaves the exact centre, where symmetric problems are singular
OPEN_UNIT = 0.25  # without bounds, SIGMA then steps by half of x0's magnitude
OPEN_REACH = 40.0  # peers that need a box get ten times x0's magnitude on each open side
TOLERANCE = 1e-12  # so that no peer stops before the last target
HUGE = 1e150  # its square is still finite
REMEMBERED = 1024  # points: more than a difference gradient in any suite's dimension


class Normalised:
    """Coordinates z in which bounds are [-5, 5]. `start` is at `x0`, or else near the centre.

    `bounds` may be infinite, and `box` is finite. Log scales, integers and names are the space's
    business: `point` gives what the objective takes.
    """

    def __init__(self, tracker: Tracker, seed: int) -> None:
        self.tracker = tracker
        self.rng = np.random.default_rng(seed)
        x0 = tracker.x0
        if tracker.plain:
            low, high = tracker.space.lower, tracker.space.upper
        else:
            region = tracker.space.region(self.rng)
            room = tracker.space.box.period
            low, high = region.lower + room, region.upper - room
            x0 = None if x0 is None else region.start
        self._limits = low, high
        closed = np.isfinite(high - low)
        guess = np.clip(0.0, low, high) if x0 is None else x0
        self.origin = np.where(closed, (low + high) / 2, guess)
        open_unit = OPEN_UNIT * np.where(guess == 0, 1.0, np.abs(guess))
        self.unit = np.where(closed, (high - low) / (2 * HALF_WIDTH), open_unit)
        self.lower = np.where(closed, -HALF_WIDTH, (low - self.origin) / open_unit)
        self.upper = np.where(closed, HALF_WIDTH, (high - self.origin) / open_unit)
        self.bounds = np.column_stack([self.lower, self.upper])
        self.box = np.clip(self.bounds, -OPEN_REACH, OPEN_REACH)
        if x0 is None:
            self.centre, start = np.zeros(len(low)), self.rng.uniform(-JITTER, JITTER, len(low))
        else:
            self.centre = start = (x0 - self.origin) / np.where(self.unit == 0, 1.0, self.unit)
        self.start = np.clip(start, self.lower, self.upper)
        self.worst = -math.inf
        self.failed = False
        self._outputs = lru_cache(REMEMBERED)(
            lambda key: tracker.outputs(self.point(np.frombuffer(key)))
        )

    def point(self, z: Array) -> Any:
        low, high = self._limits
        x = np.minimum(np.maximum(self.origin + self.unit * z, low), high)
        space = self.tracker.space
        return x if self.tracker.plain else space.to_points(space.to_rows(x[None]))[0]

    def outputs(self, z: Array) -> Any:
        """What the objective returns. A point asked for again, part by part, counts once."""
        return self._outputs(np.asarray(z, dtype=float).tobytes())

    def __call__(self, z: Array) -> float:
        return self.finite(self.tracker.objective(self.point(z)))

    def round(self, zs: Iterable[Array]) -> list[float]:
        """The values of points that run on all the workers."""
        replies = self.tracker.round(map(self.point, zs))
        return [self.finite(self.tracker.number(reply)) for reply in replies]

    def finite(self, value: float) -> float:
        """The value, or a bad finite one in place of NaN and inf."""
        self.failed = not abs(value) < HUGE
        if self.failed:
            return self.worst + abs(self.worst) if math.isfinite(self.worst) else HUGE
        self.worst = max(self.worst, value)
        return value

    def starts(self) -> Iterator[Array]:
        """The first point, then random ones without end."""
        yield self.start
        while True:
            yield self.rng.uniform(*np.clip(self.bounds, -HALF_WIDTH, HALF_WIDTH).T)


class Scalar(Normalised):
    """For peers that take one number. It first evaluates `x0` or the centre, as a user would."""

    def __init__(self, tracker: Tracker, seed: int) -> None:
        super().__init__(tracker, seed)
        self.first_value = self(self.centre)
