"""Other libraries' optimisers, each set up at its best and called like `solve`.

Every peer gets a normalised box, starts at `x0` or near the centre, and restarts at random for as
long as it is allowed to: the objective ends the run by raising when the budget is spent.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Array

Objective = Callable[[Array], float]

HALF_WIDTH = 5.0  # pycma is tuned on [-5, 5]; lq-CMA-ES loses much on [0, 1]
SIGMA = 2.0  # a fifth of the box, as in pycma's own benchmarks
JITTER = 0.1  # leaves the exact centre, where symmetric problems are singular
OPEN_UNIT = 0.25  # without bounds, SIGMA then steps by half of x0's magnitude
OPEN_REACH = 40.0  # peers that need a box get ten times x0's magnitude on each open side
TOLERANCE = 1e-12
HUGE = 1e150  # its square is still finite


class Normalised:
    """The objective on normalised coordinates, with a bad finite value in place of NaN and inf."""

    def __init__(
        self, objective: Objective, bounds: Array | None, x0: Array | None, seed: int
    ) -> None:
        self.objective = objective
        self.rng = np.random.default_rng(seed)
        if bounds is None:
            bounds = np.tile([-np.inf, np.inf], (np.size(np.asarray(x0)), 1))
        self.limits = low, high = bounds.T
        closed = np.isfinite(high - low)
        guess = np.clip(0.0, low, high) if x0 is None else x0
        self.origin = np.where(closed, (low + high) / 2, guess)
        open_unit = OPEN_UNIT * np.where(guess == 0, 1.0, np.abs(guess))
        self.unit = np.where(closed, (high - low) / (2 * HALF_WIDTH), open_unit)
        self.lower = np.where(closed, -HALF_WIDTH, (low - self.origin) / open_unit)
        self.upper = np.where(closed, HALF_WIDTH, (high - self.origin) / open_unit)
        self.bounds = np.column_stack([self.lower, self.upper])
        self.box = np.clip(self.bounds, -OPEN_REACH, OPEN_REACH)
        self.worst = -math.inf
        self.failed = False

        self.start = np.zeros(len(low))
        if x0 is not None:
            self.start = (x0 - self.origin) / np.where(self.unit == 0, 1.0, self.unit)
        self.first_value = self(self.start)
        if x0 is None:
            self.start = self.rng.uniform(-JITTER, JITTER, len(low))
        self.start = np.clip(self.start, self.lower, self.upper)

    def __call__(self, z: Array) -> float:
        low, high = self.limits
        value = self.objective(np.minimum(np.maximum(self.origin + self.unit * z, low), high))
        self.failed = not abs(value) < HUGE
        if self.failed:
            return self.worst + abs(self.worst) if math.isfinite(self.worst) else HUGE
        self.worst = max(self.worst, value)
        return value

    def starts(self) -> Iterator[Array]:
        """The first point, then random ones without end."""
        yield self.start
        while True:
            yield self.rng.uniform(*np.clip(self.bounds, -HALF_WIDTH, HALF_WIDTH).T)


def _cma_options(f: Normalised) -> dict[str, Any]:
    # pycma's tolerances are absolute, and would stop it early where all values are tiny.
    tolerance = TOLERANCE * min(1.0, abs(f.first_value) or 1.0)
    options = {
        "seed": int(f.rng.integers(1, 2**31)),
        "tolfun": tolerance,
        "tolfunhist": tolerance,
        "verbose": -10,
        "signals_filename": "",
    }
    if np.isfinite(f.bounds).any():
        options["bounds"] = [list(f.lower), list(f.upper)]
    if len(f.start) == 1:
        options["maxstd"] = np.inf  # pycma crashes when it caps a single variable's step
    return options


def _bipop(f: Normalised, budget: int) -> None:
    import cma

    start = partial(next, f.starts())
    while True:
        cma.fmin2(f, start, SIGMA, _cma_options(f), restarts=9, bipop=True)


def _lq_cma(f: Normalised, budget: int) -> None:
    import cma

    start = partial(next, f.starts())
    while True:
        cma.fmin_lq_surr2(f, start, SIGMA, _cma_options(f), restarts=9)


def _differential_evolution(f: Normalised, budget: int) -> None:
    from scipy.optimize import differential_evolution

    for start in f.starts():
        # SciPy refuses a start that rounding puts outside the box.
        inside = start + TOLERANCE * (f.box.mean(axis=1) - start)
        differential_evolution(f, f.box, x0=inside, tol=TOLERANCE, rng=f.rng)


def _dual_annealing(f: Normalised, budget: int) -> None:
    from scipy.optimize import dual_annealing

    for start in f.starts():
        dual_annealing(f, f.box, x0=start, rng=f.rng)


def _slsqp(f: Normalised, budget: int) -> None:
    from scipy.optimize import minimize

    for start in f.starts():
        # SLSQP gives up at once on large values, and crawls on small ones.
        unit = abs(f(start)) / 100 or 1.0
        if not f.failed:
            minimize(
                lambda z, unit=unit: f(z) / unit,
                start,
                method="SLSQP",
                bounds=f.bounds,
                options={"ftol": 1e-14, "maxiter": 1000},
            )


def _ngopt(f: Normalised, budget: int) -> None:
    import nevergrad as ng

    space = ng.p.Array(init=f.start).set_mutation(sigma=SIGMA)
    if np.isfinite(f.bounds).any():
        space.set_bounds(*f.box.T)
    space.random_state = np.random.RandomState(f.rng.integers(2**31))
    # It restarts by itself. One evaluation has gone on the start.
    ng.optimizers.NGOpt(space, budget=budget - 1).minimize(f)


def _call(
    search: Callable[[Normalised, int], None],
    objective: Objective,
    budget: int,
    *,
    bounds: Array | None,
    x0: Array | None,
    seed: int,
) -> None:
    with np.errstate(all="ignore"):
        search(Normalised(objective, bounds, x0, seed), budget)


PEERS = {
    "bipop": partial(_call, _bipop),
    "lq-cma": partial(_call, _lq_cma),
    "scipy-de": partial(_call, _differential_evolution),
    "dual-annealing": partial(_call, _dual_annealing),
    "slsqp": partial(_call, _slsqp),
    "ngopt": partial(_call, _ngopt),
}
PLAN_BY_BUDGET = {"ngopt"}
