"""Evaluating several points at once."""

import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from probeselect.evaluation.borrowed import borrow
from probeselect.evaluation.objective import Objective, Reply
from probeselect.evaluation.processes import Processes
from probeselect.evaluation.raised import Carrier
from probeselect.evaluation.workers import Workers
from probeselect.problem.evaluation import failure

# Shorter waits than this, on average, are the cost of passing jobs around and not of evaluating.
LEAST_WAIT_SECONDS = 0.002
# How often to look for new workers, which costs a call to a cluster's scheduler.
LOOK_SECONDS = 0.25


class _Job(NamedTuple):
    """If it is `alone`, a death that loses it is its own."""

    worker: int
    points: Sequence[Any]
    alone: bool


class Parallel:
    """A death can take healthy jobs with it, so a job fails only if it was lost alone.

    The others are suspects: each is run again where, or when, no other job can harm it.
    """

    def __init__(self, objective: Objective, workers: int, place: Workers) -> None:
        self._catch, self.workers, self._place = objective.catch, workers, place
        self._free = list(range(workers))
        self._running: dict[Future[list[Reply]], _Job] = {}
        self._finished: SimpleQueue[Future[list[Reply]]] = SimpleQueue()
        self._suspects: deque[_Job] = deque()
        self._on_trial = False
        self._numbers = itertools.count()
        self._jobs = 0
        self._waited = self._wasted = 0.0
        self._looked = time.monotonic()

    @property
    def free(self) -> int:
        return 0 if self._suspects or self._on_trial else len(self._free)

    @property
    def running(self) -> int:
        return len(self._running) + len(self._suspects)

    @property
    def idle(self) -> float | None:
        slow = self._waited > LEAST_WAIT_SECONDS * self._jobs / self.workers
        return self._wasted / self._waited if slow else None

    def submit(self, points: Sequence[Any]) -> None:
        self._start(_Job(self._free[-1], points, self._place.isolated))
        self._free.pop()

    def collect(self) -> Iterable[tuple[Any, Reply]]:
        self._try_suspects()
        if (future := self._wait()) is None:
            return ()
        job, self._on_trial = self._running.pop(future), False
        self._free.append(job.worker)
        error = future.exception()
        if error is None:
            return zip(job.points, future.result(), strict=True)
        if isinstance(error, Carrier):
            raise error.unpacked()
        death = self._place.death(error)
        if death is None or not any(isinstance(e, self._catch) for e in (death, error)):
            raise death or error
        if job.alone:
            return [(point, failure(death)) for point in job.points]
        self._place.recover()
        self._suspects.append(_Job(self._free.pop(), job.points, alone=True))
        return ()

    def abandon(self) -> Iterator[tuple[Any, Reply]]:
        for future, job in self._running.items():
            if not future.cancel() and future.done() and not future.exception():
                yield from zip(job.points, future.result(), strict=True)

    def _start(self, job: _Job) -> None:
        future = self._place.submit(job.worker, next(self._numbers), job.points)
        self._running[future] = job
        future.add_done_callback(self._finished.put)

    def _try_suspects(self) -> None:
        while self._suspects and (self._place.isolated or not self._running):
            self._start(self._suspects.popleft())
            self._on_trial = not self._place.isolated

    def _wait(self) -> Future[list[Reply]] | None:
        """The next job to end, unless new workers come first."""
        start = time.monotonic()
        while not self._grow():
            try:
                future = self._finished.get(timeout=LOOK_SECONDS)
            except Empty:
                continue
            self._jobs += 1
            # The first jobs also wait for the workers to start.
            if self._jobs > self.workers:
                waited = time.monotonic() - start
                self._waited += waited
                self._wasted += waited * self.free / self.workers
            return future
        return None

    def _grow(self) -> bool:
        """It never shrinks: a worker that is being restarted should not change the run."""
        if time.monotonic() < self._looked + LOOK_SECONDS:
            return False
        new = range(self.workers, self._place.arrived())
        self._looked = time.monotonic()
        self._free += new
        self.workers += len(new)
        return bool(new)


@contextmanager
def parallel(
    objective: Objective, workers: int, executor: Any, growing: bool
) -> Iterator[Parallel]:
    """Evaluate on the user's executor, which stays open, or else on processes of our own."""
    place = (
        Processes(objective, workers)
        if executor is None
        else borrow(objective, executor, workers, growing)
    )
    try:
        yield Parallel(objective, workers, place)
    except BaseException as error:
        place.close(interrupted=not isinstance(error, Exception))
        raise
    place.close(interrupted=False)
