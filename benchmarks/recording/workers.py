"""Doing many pieces of work on joblib's workers, where any of them may crash."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

Work = Callable[[], Mapping[str, Any]]
# A key, with its record packed as `.npz` or else with the text of its error.
Outcome = tuple[str, bytes | str]


def describe(error: BaseException) -> str:
    """A crash in one line."""
    return f"{type(error).__name__}: {error}".splitlines()[0]


def outcomes(jobs: Mapping[str, Work], workers: int) -> Iterator[Outcome]:
    """Each job's outcome, as it finishes. Outlives a worker that dies."""
    from joblib import Parallel, delayed
    from joblib.externals.loky import get_reusable_executor

    if jobs and workers != 1:
        # Workers left from an earlier call may hold older code than the keys were made from.
        get_reusable_executor(reuse=True).shutdown()

    def run(keys: Iterable[str]) -> Iterator[Outcome]:
        pool = Parallel(
            workers, return_as="generator_unordered", batch_size=1, pre_dispatch="4*n_jobs"
        )
        yield from pool(delayed(_attempt)(key, jobs[key]) for key in keys)

    waiting = list(jobs)[::-1]
    under_way: list[str] = []

    def hand_out() -> Iterator[str]:
        while waiting:
            key = waiting.pop()
            under_way.append(key)
            yield key

    while waiting:
        try:
            for key, outcome in run(hand_out()):
                under_way.remove(key)
                yield key, outcome
        except Exception:  # each backend has its own for a worker that has died
            if not under_way:
                raise
            # Any of these may have killed its process: alone, each shows whether it did.
            while under_way:
                suspect = under_way.pop()
                try:
                    yield from run([suspect])
                except Exception as error:
                    yield suspect, describe(error)


def unpacked(packed: bytes) -> dict[str, Any]:
    return dict(np.load(io.BytesIO(packed)))


def _attempt(key: str, work: Work) -> Outcome:
    from threadpoolctl import threadpool_limits

    try:
        # BLAS rounds differently with more threads, so results would depend on the worker count.
        with threadpool_limits(1):
            record = work()
    except Exception as error:
        return key, describe(error)
    packed = io.BytesIO()
    np.savez_compressed(packed, **record)
    return key, packed.getvalue()
