"""SciPy's global searches, and SLSQP from many starts."""

import numpy as np

from probeselect.benchmarks.peers.limits import limited_slsqp
from probeselect.benchmarks.peers.normalised import TOLERANCE, Normalised, Scalar
from probeselect.benchmarks.recording.tracker import Tracker

ROUND_MEMBERS = 8  # for each variable: about half of SciPy's 15, so that generations come sooner
MOST_GENERATIONS = 10_000  # infeasible trials are free, so SciPy's 1000 could end a search early


def evolution(tracker: Tracker, seed: int) -> None:
    from scipy.optimize import differential_evolution

    f = Scalar(tracker, seed)
    for start in f.starts():
        # SciPy refuses a start that rounding puts outside the box.
        inside = start + TOLERANCE * (f.box.mean(axis=1) - start)
        differential_evolution(f, f.box, x0=inside, tol=TOLERANCE, rng=f.rng)


def annealing(tracker: Tracker, seed: int) -> None:
    from scipy.optimize import dual_annealing

    f = Scalar(tracker, seed)
    for start in f.starts():
        dual_annealing(f, f.box, x0=start, rng=f.rng)


def slsqp(tracker: Tracker, seed: int) -> None:
    from scipy.optimize import minimize

    if "limits" in tracker.traits:
        limited_slsqp(tracker, seed)
        return
    f = Scalar(tracker, seed)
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


def evolution_in_rounds(tracker: Tracker, seed: int) -> None:
    """A generation is a round. One worker takes the trials in turn, which is quicker."""
    from scipy.optimize import differential_evolution

    f = Normalised(tracker, seed)
    rounds = {"vectorized": True, "updating": "deferred"} if tracker.workers > 1 else {}
    settings = {"popsize": ROUND_MEMBERS, "tol": TOLERANCE, "polish": False, "rng": f.rng, **rounds}
    while True:
        differential_evolution(lambda z: np.squeeze(f.round(np.atleast_2d(z.T))), f.box, **settings)


def constrained_evolution(tracker: Tracker, seed: int) -> None:
    """Like ours, it calls the objective at feasible points only, and its constraints are free."""
    from scipy.optimize import NonlinearConstraint, differential_evolution

    f = Normalised(tracker, seed)
    feasible = NonlinearConstraint(lambda z: tracker.excess(f.point(z)), -np.inf, 0)
    settings = {"tol": TOLERANCE, "maxiter": MOST_GENERATIONS, "polish": False, "rng": f.rng}
    spent = -1
    while tracker.spent > spent:  # else it has found no feasible point, and would never end
        spent = tracker.spent
        differential_evolution(f, f.box, constraints=feasible, **settings)
