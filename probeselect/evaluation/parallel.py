"""Evaluating several points at once."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from typing import Any

import cloudpickle

from probeselect.evaluation.objective import Objective, Receiver, Reply, failure
from probeselect.evaluation.processes import Processes, pickled

# Starts evaluating points on a worker, given by its index.
Submit = Callable[[int, Any], Future[list[Reply]]]


class Parallel:
    def __init__(self, objective: Objective, workers: int, submit: Submit) -> None:
        self._objective, self._workers, self._submit = objective, workers, submit

    def evaluate(self, numbers: Sequence[int], points: Any, receive: Receiver) -> None:
        """Report each value as it arrives. After an error, running evaluations still finish."""
        size = max(1, -(-len(numbers) // self._workers)) if self._objective.batch else 1
        parts = deque(slice(start, start + size) for start in range(0, len(numbers), size))
        idle = list(range(self._workers))
        running: dict[Future[list[Reply]], tuple[int, Sequence[int]]] = {}
        errors: list[Exception] = []
        try:
            while parts or running:
                try:
                    while parts and idle:
                        part, worker = parts.popleft(), idle.pop()
                        running[self._submit(worker, points[part])] = worker, numbers[part]
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        worker, finished = running.pop(future)
                        idle.append(worker)
                        if self._report(future, finished, receive):
                            parts.clear()
                except Exception as error:
                    errors.append(error)
                    parts.clear()
        finally:
            # Only an interrupt leaves any: keep what has finished, and wait for nothing.
            for future, (_, finished) in running.items():
                if not future.cancel() and future.done() and not future.exception():
                    self._report(future, finished, receive)
        if errors:
            raise errors[0]

    def _report(self, future: Future[list[Reply]], part: Sequence[int], receive: Receiver) -> bool:
        try:
            replies = future.result()
        except self._objective.catch as error:
            if not isinstance(error, BrokenExecutor):
                raise
            replies = [failure(error)] * len(part)
        stops = [receive(number, *reply) for number, reply in zip(part, replies, strict=True)]
        return any(stops)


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
