"""Peers that handle noise, and answer with the point they believe in: BADS and CMA-ES."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from probeselect.benchmarks.peers.normalised import HALF_WIDTH, SIGMA, Normalised
from probeselect.benchmarks.peers.pycma import options
from probeselect.benchmarks.peers.vector import MOST_CALLS
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Tracker

PLAIN_BUDGET = 50  # evaluations a variable: the usual population is best there, and twice it at 200
SPREAD = 100.0  # of BADS's first values: its tolerances and priors are absolute
LEAST_GAIN = 1e-6  # in those units: below the last target
NOISE_PRIOR = (1.0, 3.0)  # a deviation, and that of its logarithm: the level is unknown


class _Believing(Normalised):
    """Under noise, the answer is `belief`, and no lucky value takes its place."""

    def __init__(self, tracker: Tracker, seed: int) -> None:
        super().__init__(tracker, seed)
        self.noisy = "noisy" in tracker.traits
        self.belief = self._given = self.start

    def __call__(self, z: Array) -> float:
        value, tracker = super().__call__(z), self.tracker
        if self.noisy and (tracker.spent in tracker.answers or (self.belief != self._given).any()):
            tracker.answer(self.point(self.belief))
            self._given = self.belief
        return value


class _Designed(BaseException):
    """Ends a search that was begun only to see its first values."""


def mean_cma(tracker: Tracker, seed: int) -> None:
    """Its population averages the noise, which does better here than pycma's `NoiseHandler`."""
    import cma

    f = _Believing(tracker, seed)
    factor = max(1.0, math.sqrt(tracker.budget / len(f.start) / PLAIN_BUDGET))
    while True:
        search = cma.CMAEvolutionStrategy(f.belief, SIGMA, options(f) | {"popsize_factor": factor})
        while not search.stop():
            search.tell(*search.ask_and_eval(f))
            f.belief = np.array(search.result.xfavorite)
        factor *= 2


def bads(tracker: Tracker, seed: int) -> None:
    """Under noise it answers with its incumbent, and once a search has ended, with the best end."""
    f, best = _Believing(tracker, seed), math.inf
    for start in f.starts():
        end, value = _search(f, start, follow=best == math.inf)
        if value < best:
            f.belief, best = end, value


def _search(f: _Believing, start: Array, follow: bool) -> tuple[Array, float]:
    """Its first values set the scale, and cost nothing when it asks for them again."""
    seed = int(f.rng.integers(2**31))
    first: list[float] = []

    def sample(z: Array) -> float:
        first.append(f(z))
        if len(first) > start.size:
            raise _Designed
        return first[-1]

    with suppress(_Designed):
        _bads(f, sample, start, seed).optimize()
    least, rises = min(first), np.array(first) - min(first)
    unit = (float(np.median(rises[rises > 0])) if rises.any() else abs(least) or 1.0) / SPREAD

    def scaled(z: Array) -> float:
        if follow and not first:
            f.belief = np.ravel(search.var_transf.inverse_transf(search.u))
        return ((first.pop(0) if first else f(z)) - least) / unit

    search = _bads(f, scaled, start, seed)
    found = search.optimize()
    return np.ravel(found["x"]), least + unit * found["fval"]


def _bads(f: _Believing, function: Any, start: Array, seed: int) -> Any:
    from pybads import BADS

    settings = {
        "display": "off",
        "random_seed": seed,
        "max_fun_evals": MOST_CALLS,
        "tol_fun": LEAST_GAIN,
        "uncertainty_handling": f.noisy,
        **({"noise_size": list(NOISE_PRIOR)} if f.noisy else {}),
    }
    plausible = f.bounds.clip(-HALF_WIDTH, HALF_WIDTH)
    return BADS(function, start, *f.box.T, *plausible.T, options=settings)
