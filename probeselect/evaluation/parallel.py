"""Evaluating several points at once."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import cloudpickle

from probeselect.evaluation.objective import Objective, Reply
from probeselect.evaluation.processes import Processes, pickled
from probeselect.problem.evaluation import failure

# Starts evaluating points on a worker, given by its index.
Submit = Callable[[int, Any], Future[list[Reply]]]
# Shorter waits than this, on average, are the cost of passing jobs around and not of evaluating.
LEAST_WAIT_SECONDS = 0.002


class Parallel:
    def __init__(self, objective: Objective, workers: int, submit: Submit) -> None:
        self._objective, self._workers, self._submit = objective, workers, submit
        self._free = list(range(workers))
        self._running: dict[Future[list[Reply]], tuple[int, Sequence[Any]]] = {}
        self._finished: SimpleQueue[Future[list[Reply]]] = SimpleQueue()
        self._jobs = 0
        self._waited = self._wasted = 0.0

    @property
    def free(self) -> int:
        return len(self._free)

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def idle(self) -> float | None:
        slow = self._waited > LEAST_WAIT_SECONDS * self._jobs / self._workers
        return self._wasted / self._waited if slow else None

    def submit(self, points: Sequence[Any]) -> None:
        future = self._submit(self._free[-1], points)
        self._running[future] = self._free.pop(), points
        future.add_done_callback(self._finished.put)

    def collect(self) -> Iterable[tuple[Any, Reply]]:
        start = time.monotonic()
        future = self._finished.get()
        self._jobs += 1
        # The first jobs also wait for the workers to start.
        if self._jobs > self._workers:
            waited = time.monotonic() - start
            self._waited += waited
            self._wasted += waited * self.free / self._workers
        worker, points = self._running.pop(future)
        self._free.append(worker)
        try:
            return zip(points, future.result(), strict=True)
        except self._objective.catch as error:
            if not isinstance(error, BrokenExecutor):
                raise
            return [(point, failure(error)) for point in points]

    def abandon(self) -> Iterator[tuple[Any, Reply]]:
        for future, (_, points) in self._running.items():
            if not future.cancel() and future.done() and not future.exception():
                yield from zip(points, future.result(), strict=True)


@contextmanager
def parallel(objective: Objective, workers: int, executor: Any) -> Iterator[Parallel]:
    """Evaluate on the user's executor, which stays open, or else on processes of our own."""
    if executor is None:
        with Processes(objective, workers) as processes:
            yield Parallel(objective, workers, processes.submit)
        return
    job = _Job(objective)
    # Dask would answer a call that it has seen from memory, which would hide noise.
    yield Parallel(
        objective, workers, lambda _, points: executor.submit(job, points, uuid.uuid4().hex)
    )


class _Job:
    """Travels by cloudpickle, so that lambdas and closures work on any executor."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._pickled: bytes | None = None

    def __call__(self, points: Any, _: str) -> list[Reply]:
        return self._objective.replies(points)

    def __reduce__(self) -> Any:
        self._pickled = self._pickled or pickled(self._objective)
        return _unpickled_job, (self._pickled,)


def _unpickled_job(data: bytes) -> _Job:
    return _Job(cloudpickle.loads(data))
