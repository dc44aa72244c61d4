"""Worker processes that start with a run and end with it."""

import gc
import multiprocessing
import os
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from typing import Any, Self

import cloudpickle

from probeselect.evaluation.objective import Objective, Reply
from probeselect.solvers.libraries import library

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# How often a worker looks whether the run's process has been killed.
WATCH_SECONDS = 0.5

# In a worker, the pickled objective.
_received: list[bytes] = []


def pickled(objective: Objective) -> bytes:
    try:
        return bytes(cloudpickle.dumps(objective))
    except Exception as error:
        raise ValueError(
            f"the objective cannot be sent to other processes ({error}). Create what cannot be "
            "pickled inside it, or pass executor=ThreadPoolExecutor(workers)"
        ) from error


class Processes:
    """Each worker is a pool of its own, so that one's death does not stop the others."""

    def __init__(self, objective: Objective, workers: int) -> None:
        self._objective = pickled(objective)
        self._loky = library("joblib.externals.loky")
        share = str(max(1, self._loky.cpu_count() // workers))
        self._environment = {name: os.environ.get(name, share) for name in THREAD_LIMITS}
        self._pools: dict[int, Any] = {}
        self._new_trackers = [tracker for tracker in _trackers() if tracker._fd is None]

    def submit(self, worker: int, points: Any) -> Future[list[Reply]]:
        if worker not in self._pools:
            self._pools[worker] = self._loky.ProcessPoolExecutor(
                1,
                initializer=_begin,
                initargs=(self._objective, os.getpid()),
                env=self._environment,
            )
        try:
            future: Future[list[Reply]] = self._pools[worker].submit(_replies, points)
        except BrokenExecutor:
            self._pools.pop(worker).shutdown()
            return self.submit(worker, points)
        return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        interrupted = kind is not None and not issubclass(kind, Exception)
        while self._pools:
            self._pools.popitem()[1].shutdown(kill_workers=interrupted)
        # Another thread or child process may have come to rely on the trackers meanwhile.
        if threading.active_count() == 1 and not multiprocessing.active_children():
            gc.collect()
            for tracker in self._new_trackers:
                _stop(tracker)


def _trackers() -> list[Any]:
    """The helper processes that loky starts, and would leave running until Python exits."""
    names = "joblib.externals.loky.backend.resource_tracker", "multiprocessing.resource_tracker"
    return [library(name)._resource_tracker for name in names]


def _stop(tracker: Any) -> None:
    """As its own `_stop`, which would hang while a program that the objective started lives."""
    if tracker._fd is None or os.name != "posix":
        return
    os.close(tracker._fd)
    reaper = threading.Thread(target=os.waitpid, args=(tracker._pid, 0), daemon=True)
    tracker._fd = tracker._pid = None
    reaper.start()
    reaper.join(4 * WATCH_SECONDS)


def _begin(objective: bytes, parent: int) -> None:
    _received.append(objective)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    os._exit(1)


@cache
def _objective() -> Objective:
    """Unpickled by the first evaluation, so that a failure reaches the caller with its cause."""
    objective: Objective = cloudpickle.loads(_received[0])
    return objective


def _replies(points: Any) -> list[Reply]:
    return _objective().replies(points)
