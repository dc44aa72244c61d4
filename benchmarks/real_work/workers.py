"""What eight workers gain: in evaluations a second, and in time to a target."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ioh
import numpy as np

from probeselect import Optimizer, solve
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Finished

WORKERS = 8
SECONDS = 0.05
TIMED_ROUNDS = 120
DIMENSION = 5
BOX = [(-5, 5)] * DIMENSION
# BBOB's sphere, Rosenbrock, ellipsoid, different powers, Schaffer and Gallagher.
FUNCTIONS = (1, 8, 10, 14, 17, 21)
PRECISION = 1e-2
MOST_ROUNDS = 10_000


def throughput(seeds: Sequence[int]) -> Iterator[dict[str, Any]]:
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
            yield {"workers": name, "evaluations a second": rate, "seconds of first tenth": start}


class _Clock:
    """Counts rounds of evaluations that run at once: the time, when evaluations are slow."""

    def __init__(self, function: int, instance: int, workers: int) -> None:
        self._problem, self.workers = ioh.get_problem(function, instance, DIMENSION), workers
        self.rounds: float = 0

    def __call__(self, points: Any) -> list[float]:
        values: list[float] = []
        for start in range(0, len(points), self.workers):
            values += [self._problem(x) for x in points[start : start + self.workers]]
            self.rounds = self.rounds + 1 if self.rounds < MOST_ROUNDS else math.inf
            if min(values) <= self._problem.optimum.y + PRECISION or self.rounds == math.inf:
                raise Finished
        return values


def _ours(clock: _Clock, seed: int) -> None:
    optimizer = Optimizer((MOST_ROUNDS + 1) * clock.workers, BOX, seed=seed, workers=clock.workers)
    while True:
        points = optimizer.ask()
        optimizer.tell(points, clock(points))


def _pycma(clock: _Clock, seed: int) -> None:
    """With restarts that double the population, whose first size, 8, fills the workers."""
    import cma

    rng = np.random.default_rng(seed)
    options = {"bounds": [-5, 5], "seed": seed, "verbose": -10, "signals_filename": ""}
    start = lambda: rng.uniform(-4, 4, DIMENSION)  # noqa: E731
    while True:
        cma.fmin2(None, start, 2, options, restarts=9, parallel_objective=clock)


def _scipy(clock: _Clock, seed: int) -> None:
    """Differential evolution with 40 members, which fill the workers."""
    from scipy.optimize import differential_evolution

    options = {"popsize": 8, "tol": 1e-12, "polish": False, "rng": np.random.default_rng(seed)}
    while True:
        if clock.workers == 1:
            differential_evolution(lambda x: clock([x])[0], BOX, **options)
        else:
            parallel = {"vectorized": True, "updating": "deferred"}
            differential_evolution(lambda xs: np.array(clock(xs.T)), BOX, **options, **parallel)


def _rounds(search: Callable[[_Clock, int], None], function: int, workers: int, seed: int) -> float:
    clock = _Clock(function, seed, workers)
    with contextlib.suppress(Finished):
        search(clock, seed)
    return clock.rounds


def rounds_to_target(seeds: Sequence[int]) -> Iterator[dict[str, Any]]:
    """Median rounds with one worker and with eight; inf where the target was not reached."""
    for function in FUNCTIONS:
        row: dict[str, Any] = {"function": function}
        for name, search in {"ours": _ours, "pycma": _pycma, "SciPy DE": _scipy}.items():
            for workers in (1, WORKERS):
                rounds = np.median([_rounds(search, function, workers, seed) for seed in seeds])
                row[f"{name} {workers}"] = f"{rounds:.0f}"
        yield row
