"""Worker processes that start with a run and end with it."""

import gc
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from probeselect.evaluation.copies import ObjectiveCopy, pickled
from probeselect.evaluation.objective import Objective, Reply
from probeselect.evaluation.raised import carrying_errors
from probeselect.evaluation.workers import Workers
from probeselect.solvers.libraries import library

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# How often a worker looks whether the run's process has been killed.
WATCH_SECONDS = 0.5

# In a worker: the pickled objective, its copy, and the initializer until it has run.
_worker = SimpleNamespace()


class Processes(Workers):
    """Each worker is a pool of its own, so that one's death does not stop the others."""

    isolated = True

    def __init__(
        self,
        objective: Objective,
        workers: int,
        context: Any = None,
        initializer: Callable[[], Any] | None = None,
    ) -> None:
        self._context, self._setup = context, (pickled(objective), initializer, os.getpid())
        self._loky = library("joblib.externals.loky")
        share = str(max(1, self._loky.cpu_count() // workers))
        self._environment = {name: os.environ.get(name, share) for name in THREAD_LIMITS}
        self._pools: dict[int, Any] = {}
        self._new_trackers = [tracker for tracker in _trackers() if tracker._fd is None]

    def submit(self, worker: int, job: int, points: Any) -> Future[list[Reply]]:
        if worker not in self._pools:
            self._pools[worker] = self._loky.ProcessPoolExecutor(
                1,
                context=self._context,
                initializer=_begin,
                initargs=self._setup,
                env=self._environment,
            )
        try:
            future: Future[list[Reply]] = self._pools[worker].submit(
                carrying_errors, _replies, job, points
            )
        except BrokenExecutor:
            self._pools.pop(worker).shutdown()
            return self.submit(worker, job, points)
        return future

    def close(self, interrupted: bool) -> None:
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


def _begin(data: bytes, initializer: Callable[[], Any] | None, parent: int) -> None:
    _worker.data, _worker.copy, _worker.initializer = data, ObjectiveCopy(), initializer
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(pid: int) -> None:
    """Not by `os.getppid`, which on Windows never changes, and may name a launcher."""
    psutil = library("psutil")
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(1)


def _replies(job: int, points: Any) -> list[Reply]:
    # Here rather than in `_begin`, where a failure would look like a death.
    if _worker.initializer:
        _worker.initializer()
        _worker.initializer = None
    replies: list[Reply] = _worker.copy.replies(_worker.data, job, points)
    return replies
