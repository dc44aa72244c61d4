"""CMA-ES from pycma, with restarts."""

from functools import partial
from typing import Any

import numpy as np

from probeselect.benchmarks.peers.normalised import SIGMA, TOLERANCE, Normalised, Scalar
from probeselect.benchmarks.recording.tracker import Tracker

RESTARTS = 9  # pycma's own advice; each doubles the population


def options(f: Normalised, first_value: float) -> dict[str, Any]:
    # pycma's tolerances are absolute, and would stop it early where all values are tiny.
    tolerance = TOLERANCE * min(1.0, abs(first_value) or 1.0)
    chosen = {
        "seed": int(f.rng.integers(1, 2**31)),
        "tolfun": tolerance,
        "tolfunhist": tolerance,
        "verbose": -10,
        "signals_filename": "",
    }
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
