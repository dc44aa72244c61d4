"""What eight real workers gain, in evaluations a second."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from probeselect import solve
from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.problem import Array

WORKERS = 8
SECONDS = 0.05
TIMED_ROUNDS = 120
BOX = [(-5, 5)] * 5


def throughput(bench: Bench, seeds: Sequence[int]) -> Iterator[dict[str, str]]:
    """Evaluations a second by the clock, after a first tenth in which the workers start."""

    def slow(x: Array) -> float:
        time.sleep(SECONDS)
        return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))

    def timed(seed: int, workers: int, executor: Any) -> tuple[float, float]:
        times = [time.perf_counter()]
        solve(
            slow,
            TIMED_ROUNDS * workers,
            BOX,
            seed=seed,
            workers=workers,
            executor=executor,
            callback=lambda _: times.append(time.perf_counter()),
        )
        steady = times[workers * TIMED_ROUNDS // 10 :]
        return (len(steady) - 1) / (steady[-1] - steady[0]), steady[0] - times[0]

    # Imports happen once in a process.
    solve(lambda x: float(x @ x), 1000, BOX, seed=0)
    with ThreadPoolExecutor(WORKERS) as threads:
        kinds = {"one": (1, None), "threads": (WORKERS, threads), "processes": (WORKERS, None)}
        for name, kind in kinds.items():
            rate, start = np.median([timed(seed, *kind) for seed in seeds], axis=0)
            yield {
                "Workers": name,
                "Evaluations a second": f"{rate:.3g}",
                "Seconds of the first tenth": f"{start:.2g}",
            }
