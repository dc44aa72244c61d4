"""SciPy's global searches, and SLSQP from many starts."""

from probeselect.benchmarks.peers.normalised import TOLERANCE, Scalar
from probeselect.benchmarks.recording.tracker import Tracker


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
