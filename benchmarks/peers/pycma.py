"""CMA-ES from pycma, with restarts."""

import math
from functools import partial
from typing import Any

import numpy as np

from probeselect.benchmarks.peers.normalised import SIGMA, TOLERANCE, Normalised, Scalar
from probeselect.benchmarks.recording.tracker import Tracker

RESTARTS = 9  # pycma's own advice; each doubles the population
STALE_SHARE = 0.5  # of the workers, as the least population: the best of 0, 0.5 and 1 in tuning


def options(f: Normalised, first_value: float | None = None) -> dict[str, Any]:
    # pycma's tolerances are absolute, and would stop it early where all values are tiny.
    # Without a first value to size them by, its relative one stands in.
    tolerance = 0.0 if first_value is None else TOLERANCE * min(1.0, abs(first_value) or 1.0)
    chosen = {
        "seed": int(f.rng.integers(1, 2**31)),
        "tolfun": tolerance,
        "tolfunhist": tolerance,
        "verbose": -10,
        "signals_filename": "",
    }
    if first_value is None:
        chosen["tolfunrel"] = TOLERANCE
    if np.isfinite(f.bounds).any():
        chosen["bounds"] = [list(f.lower), list(f.upper)]
    if len(f.start) == 1:
        chosen["maxstd"] = np.inf  # pycma crashes when it caps a single variable's step
    return chosen


def bipop(tracker: Tracker, seed: int) -> None:
    import cma

    f = Scalar(tracker, seed)
    start = partial(next, f.starts())
    while True:
        cma.fmin2(f, start, SIGMA, options(f, f.first_value), restarts=RESTARTS, bipop=True)


def lq_cma(tracker: Tracker, seed: int) -> None:
    import cma

    f = Scalar(tracker, seed)
    start = partial(next, f.starts())
    while True:
        cma.fmin_lq_surr2(f, start, SIGMA, options(f, f.first_value), restarts=RESTARTS)


def in_rounds(tracker: Tracker, seed: int) -> None:
    """A generation is a round, and its size a multiple of the workers."""
    import cma

    f = Normalised(tracker, seed)
    start = partial(next, f.starts())
    population = tracker.workers * math.ceil(_population(f) / tracker.workers)
    while True:
        settings = options(f) | {"popsize": population}
        cma.fmin2(None, start, SIGMA, settings, restarts=RESTARTS, parallel_objective=f.round)


def asynchronous(tracker: Tracker, seed: int) -> None:
    """Each free worker gets a sample at once, and a population's worth of arrivals is told."""
    import cma

    f = Normalised(tracker, seed)
    population = max(_population(f), int(STALE_SHARE * tracker.workers))
    for restart, start in enumerate(f.starts()):
        # Mirrored samples come in pairs, which arrivals would split.
        settings = {"popsize": population * 2 ** min(restart, RESTARTS), "CMA_mirrors": 0}
        search = cma.CMAEvolutionStrategy(start, SIGMA, options(f) | settings)
        arrived: list[tuple[Any, float]] = []
        while not search.stop():
            while len(arrived) < search.popsize:
                for _ in range(tracker.clock.free):
                    (z,) = search.ask(1)
                    tracker.submit(f.point(z), (restart, z))
                for (asked_in, z), reply in tracker.collect():
                    if asked_in == restart:
                        arrived.append((z, f.finite(tracker.number(reply))))
            told, arrived = arrived[: search.popsize], arrived[search.popsize :]
            search.ask(1)  # pycma refuses two tells in a row
            # Late samples come from an older distribution, and the check limits their pull.
            search.tell(*map(list, zip(*told, strict=True)), check_points=True)


def _population(f: Normalised) -> int:
    """pycma's default."""
    return 4 + int(3 * math.log(len(f.start)))
