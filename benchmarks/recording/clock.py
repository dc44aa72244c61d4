"""Simulated workers, so that parallel runs are compared at equal time without waiting for it."""

import heapq
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

STREAM = 0xC10C  # keeps the durations apart from what a competitor draws from the same seed


class Clock:
    """Work waits for a free worker. Its duration depends only on the seed and on its number."""

    def __init__(self, workers: int, durations: Sequence[int], seed: int) -> None:
        self._workers, self._durations, self._seed = workers, durations, seed
        self._rng = np.random.default_rng([seed, STREAM])
        self._waiting: deque[Any] = deque()
        self._running: list[tuple[int, int, Any]] = []
        self._worked = 0
        self.uneven = len(set(durations)) > 1
        self.started = 0
        self.now = 0

    @property
    def free(self) -> int:
        return max(0, self._workers - len(self._running) - len(self._waiting))

    @property
    def busy(self) -> float:
        """The share of the workers' time so far that went on work."""
        return self._worked / (self._workers * self.now) if self.now else 1.0

    def submit(self, work: Any) -> None:
        self._waiting.append(work)

    def advance(self, limit: int) -> list[Any]:
        """Move on to the next work that ends, and return it; or to the limit, with nothing."""
        while self._waiting and len(self._running) < self._workers:
            self.started += 1
            end = self.now + self._durations[int(self._rng.integers(len(self._durations)))]
            heapq.heappush(self._running, (end, self.started, self._waiting.popleft()))
        then = min(limit, self._running[0][0]) if self._running else limit
        self._worked += len(self._running) * (then - self.now)
        self.now = then
        ended = []
        while self._running and self._running[0][0] == then:
            ended.append(heapq.heappop(self._running)[2])
        return ended

    def capacity(self, limit: int) -> int:
        """How much work starts before the limit if no worker ever waits."""
        twin = Clock(self._workers, self._durations, self._seed)
        while twin.now < limit:
            twin._waiting.extend([None] * twin.free)
            twin.advance(limit)
        return twin.started
