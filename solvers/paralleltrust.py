"""The trust region on several workers, where it waits for no straggler."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probeselect.solvers.numerics.opening import axis_ends
from probeselect.solvers.protocol import HORIZON, Array, Findings, Region, Samples
from probeselect.solvers.restarting import BREAKDOWN
from probeselect.solvers.trust import TrustRegion

# Each step has at most this many companions a variable: enough for a fresh gradient.
COMPANIONS = 1.5
# They lie this share of the radius from the step's end, where the next model will be centred.
SPREAD = 0.6
# Progress is judged over at least this many steps.
LEAST_TRAIL = 8
# A step that all but fills the region may be too short, so one companion goes this much farther.
FULL, OVERSHOOT = 0.8, 1.5


class _Ticket(NamedTuple):
    """A point that is out. A step also has the value that it set out from, and its promise."""

    point: Array
    search: int
    origin: float = math.nan
    expected: float = 0.0


class ParallelTrustRegion(TrustRegion):
    """Other workers sample around each step. Once any of those is back, the next step may go."""

    def __init__(self, region: Region, rng: np.random.Generator, *, restarts: bool = True) -> None:
        super().__init__(region, rng, restarts=restarts)
        self._out: dict[int, _Ticket] = {}
        self._proposed = 0

    def propose(self, count: int) -> Array:
        points: list[Array] = []
        while len(points) < count:
            if self.stalled and not points:
                self._start(None, lead=False)
            ticket = None if self.stalled else self._next_ticket()
            if ticket:
                self._out[self._proposed] = ticket
                self._proposed += 1
                points.append(ticket.point)
            elif points or not self.stalled:
                break
        return np.reshape(points, (-1, self.region.dimension))

    def relocate(self, number: int, point: Array) -> None:
        if number in self._out:
            self._out[number] = self._out[number]._replace(point=point)
        else:
            super().relocate(number, point)

    def receive(self, numbers: Sequence[int], samples: Samples) -> None:
        for number, value in zip(numbers, samples.values.tolist(), strict=True):
            ticket = self._out.pop(number)
            if ticket.search == self.searches and not self.stalled:
                self._note(ticket.point, value)
                self._take(number, ticket, value)

    def _begin(self, findings: Findings | None, lead: bool) -> None:
        super()._begin(findings, lead)
        if self.starts is not None:
            self._queue, self._unscreened = deque(self.starts), len(self.starts)

    def _descend_from(self, point: Array, value: float, shape: Array | None, step: float) -> None:
        super()._descend_from(point, value, shape, step)
        d = len(point)
        self._queue = deque()
        self._step_number = self._judged_at = self._proposed
        self._step_due, self._failed = not self.unexplored, False
        self._anchor, self._companions = point, 0
        self._directions: list[Array] = []
        if self.region.width > 1:
            self.trail = deque(maxlen=max(LEAST_TRAIL, (3 * d + 10) // self.region.width))

    def _take(self, number: int, ticket: _Ticket, value: float) -> None:
        if self.starts is not None:
            self._screen(ticket.point[None], np.array([value]))
            self._unscreened -= 1
            if 2 * self._unscreened <= len(self.starts) and self.search_value < math.inf:
                self._end_screening()
            self.stalled = not self._unscreened and self.starts is not None
            return
        self.near.add(ticket.point, value)
        self._step_due |= number >= self._step_number
        # A step from before the last verdict on the radius says nothing of the present one.
        if number >= self._judged_at and not math.isnan(ticket.origin):
            self._judged_at = self._proposed
            self._failed = self._judge(ticket.origin - value, ticket.expected)

    def _next_ticket(self) -> _Ticket | None:
        waits = any(ticket.search == self.searches for ticket in self._out.values())
        if self.starts is None:
            while self.unexplored:
                axis = self.frame[:, self.unexplored.pop(0)]
                self._queue.extend(axis_ends(self.region, self.search_point, axis))
            ready = len(self.near.values) > self.region.dimension and self._step_due
            if ready or not (waits or self._queue):
                return self._step()
            if not self._queue and self._companions < COMPANIONS * self.region.dimension:
                self._queue.append(self._companion())
        return (
            _Ticket(self.region.clip(self._queue.popleft()), self.searches) if self._queue else None
        )

    def _step(self) -> _Ticket | None:
        try:
            point = self._plan(self._failed)
        except BREAKDOWN:
            self.stalled = True
        if self.stalled or not np.abs(point).max() < HORIZON:
            self.stalled = True
            return None
        point = self.region.clip(point)
        self._step_number, self._step_due, self._failed = self._proposed, False, False
        self._anchor, self._companions = point if self.expected else self.search_point, 0
        if self.expected and self.length > FULL:
            self._queue.append(point + OVERSHOOT * (point - self.search_point))
        return _Ticket(point, self.searches, self.search_value, self.expected)

    def _companion(self) -> Array:
        if not self._directions:
            d = self.region.dimension
            self._directions = list(np.linalg.qr(self.rng.standard_normal((d, d)))[0])
        self._companions += 1
        ends = self._anchor + np.outer([1, -1], SPREAD * self.frame @ self._directions.pop())
        inside = (self.region.clip(ends) == ends).sum(axis=1)
        return np.asarray(ends[inside.argmax()])
