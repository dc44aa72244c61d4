"""The flaws of real simulations, to lay over any objective. Each repeats at the same point."""

import hashlib
import math
from collections.abc import Callable

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.numbers import changed
from probeselect.problem.outputs import Outputs

DIGITS = 7  # as Fortran and C print single precision
JITTER = 1e-4  # a usual tolerance for an integrator or an inner solver
CRASH_RATE = 0.04
FLAWS = ("digits", "jitter", "crashes")

Evaluator = Callable[[Array], Outputs | float]


def flawed(
    objective: Evaluator,
    flaw: str,
    *,
    sizes: Array | float = 0.0,
    x0: Array | None = None,
    digits: int = DIGITS,
    jitter: float = JITTER,
) -> Evaluator:
    """The objective with one of `FLAWS`.

    Jitter is a share of each output's magnitude, or of its entry in `sizes` if that is larger: a
    residual near zero is the difference of two numbers that are not. A crash gives NaN, but never
    at `x0`, which its user has seen run.
    """

    def rounded(x: Array) -> Outputs | float:
        return changed(objective(x), lambda y: np.array([f"{v:.{digits}g}" for v in y], float))

    def jittery(x: Array) -> Outputs | float:
        def shaken(y: Array) -> Array:
            return y + jitter * np.maximum(abs(y), sizes) * _chance(x).uniform(-1, 1, y.size)

        return changed(objective(x), shaken)

    def crashes(x: Array) -> Outputs | float:
        unlucky = _chance(x).random() < CRASH_RATE
        if unlucky and (x0 is None or not np.allclose(x, x0, rtol=1e-14, atol=0)):
            return math.nan
        return objective(x)

    return {"digits": rounded, "jitter": jittery, "crashes": crashes}[flaw]


def _chance(x: Array) -> np.random.Generator:
    point = np.asarray(x, dtype=float) + 0.0  # the same bytes for both zeros
    return np.random.default_rng(int.from_bytes(hashlib.sha256(point.tobytes()).digest()[:8]))
