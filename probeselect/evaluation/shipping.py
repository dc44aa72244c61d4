"""Sending jobs to executors that outlive the run, and keeping copies of the objective there."""

import itertools
import os
import threading
import time
import uuid
from functools import partial
from typing import Any

from probeselect.evaluation.copies import ObjectiveCopy, pickled
from probeselect.evaluation.objective import Objective, Reply
from probeselect.evaluation.raised import carrying_errors

# The calling process, and the number of one of its runs.
RunKey = tuple[str, int]

_CALLER = uuid.uuid4().hex
_numbers = itertools.count()
_lock = threading.Lock()
# In the caller, the numbers of the runs that have not ended.
_live: set[int] = set()
# In a worker, the copies that no thread is using.
_copies: dict[RunKey, list[ObjectiveCopy]] = {}


class Shipment:
    """Calls the objective in this process, and once pickled a copy that stays where it arrives.

    The objective travels by cloudpickle, so that lambdas and closures work on any executor.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.data = b""
        self.key = f"{_CALLER}-{os.getpid()}", next(_numbers)
        _live.add(self.key[1])

    def __call__(self, job: int, points: Any) -> list[Reply]:
        return self._objective.replies(points)

    def __reduce__(self) -> Any:
        self.data = self.data or pickled(self._objective)
        # The key also keeps Dask from answering another run's call from memory.
        oldest = min(_live.copy() | {self.key[1]})
        return partial, (carrying_errors, _replies, self.key, oldest, self.data)

    def close(self) -> None:
        _live.discard(self.key[1])


def forget(key: RunKey, pause: float = 0) -> None:
    """Drop a run's copies in this worker."""
    with _lock:
        _copies.pop(key, None)
    time.sleep(pause)


def _replies(key: RunKey, oldest: int, data: bytes, job: int, points: Any) -> list[Reply]:
    with _lock:
        # Not every executor can be made to call `forget` in each of its processes.
        for ended in [other for other in _copies if other[0] == key[0] and other[1] < oldest]:
            del _copies[ended]
        unused = _copies.setdefault(key, [])
        # Threads that shared a copy would spoil an objective that seeds its generator.
        copy = unused.pop() if unused else ObjectiveCopy()
    try:
        return copy.replies(data, job, points)
    finally:
        unused.append(copy)
