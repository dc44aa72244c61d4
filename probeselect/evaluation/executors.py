"""Reading the options that say where evaluations run."""

from numbers import Integral
from typing import Any

from probeselect.options import MAX_WORKERS, read_count
from probeselect.solvers.libraries import library


def read_executor(executor: Any, workers: Any) -> tuple[Any, int]:
    """The executor, if there is one, and how many evaluations run at once."""
    if hasattr(executor, "get_executor"):
        workers = sum(executor.nthreads().values()) or 1 if workers is None else workers
        executor = executor.get_executor()
    if executor is not None and not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures executor, not {executor!r}")
    if workers is None:
        workers = 1 if executor is None else getattr(executor, "_max_workers", -1)
    if isinstance(workers, Integral) and workers == -1:
        workers = library("joblib").cpu_count()
    return executor, read_count("workers", workers, MAX_WORKERS)
