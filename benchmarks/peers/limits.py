"""SciPy's methods for constraints that come out of the simulation."""

import numpy as np

from probeselect.benchmarks.peers.vector import MOST_CALLS, Function, Vector
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Tracker

SLOPE = 10.0  # of the value, and so the length of SLSQP's first step: the best from 1 to 100
FIRST_RADIUS = 1.0  # a tenth of the box; 0.4 and 2.5 are no better
LEAST_GAIN = 1e-10  # in the scaled value: far below the last target
BAND = 1e-8  # SciPy's COBYLA stalls short of the optimum on an equality, but not in a thin band


def limited_slsqp(tracker: Tracker, seed: int) -> None:
    f = Vector(tracker, seed)
    minimise(f, "SLSQP", eps=f.step, ftol=LEAST_GAIN, maxiter=MOST_CALLS)


def cobyla(tracker: Tracker, seed: int) -> None:
    f = Vector(tracker, seed)
    minimise(f, "COBYLA", rhobeg=FIRST_RADIUS, tol=f.last_radius, maxiter=MOST_CALLS)


def minimise(f: Vector, method: str, **options: float) -> None:
    from scipy.optimize import minimize

    def search(numbers: Function, start: Array) -> Array:
        split = 1 + f.counts.get("constraints", 0)
        kinds = {
            "constraints": {"type": "ineq", "fun": lambda z: -numbers(z)[1:split]},
            "equalities": {"type": "eq", "fun": lambda z: numbers(z)[split:]},
        }
        if method == "COBYLA":
            kinds["equalities"] = {
                "type": "ineq",
                "fun": lambda z: BAND + np.outer([1, -1], numbers(z)[split:]).ravel(),
            }
        found = minimize(
            lambda z: SLOPE * numbers(z)[0],
            start,
            method=method,
            bounds=f.bounds,
            constraints=[kinds[kind] for kind in kinds if f.counts.get(kind)],
            options=options,
        )
        return np.asarray(found.x)

    f.restarted(search)
