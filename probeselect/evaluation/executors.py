"""Reading the options that say where evaluations run."""

from numbers import Integral
from typing import Any

from probeselect.options import MAX_WORKERS, read_count
from probeselect.solvers.libraries import library

# A cluster may grow, so even an empty one starts a parallel run.
LEAST_ON_CLUSTER = 2


def dask_client(executor: Any) -> Any:
    """The client behind one of Dask's executors, or None."""
    client = getattr(executor, "_client", None)
    return client if hasattr(client, "nthreads") else None


def cluster_size(client: Any) -> int:
    return min(max(int(sum(client.nthreads().values())), LEAST_ON_CLUSTER), MAX_WORKERS)


def read_executor(executor: Any, workers: Any) -> tuple[Any, int]:
    """The executor, if there is one, and how many evaluations run at once to begin with."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor()
    if workers is None and (client := dask_client(executor)):
        workers = cluster_size(client)
    if executor is not None and not hasattr(executor, "submit"):
        raise ValueError(f"executor must be a concurrent.futures executor, not {executor!r}")
    if workers is None:
        workers = 1 if executor is None else getattr(executor, "_max_workers", -1)
    if isinstance(workers, Integral) and workers == -1:
        workers = library("joblib").cpu_count()
    return executor, read_count("workers", workers, MAX_WORKERS)
