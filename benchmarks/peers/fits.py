"""Peers that take residuals: DFO-LS, and SciPy's `least_squares`."""

import numpy as np

from probeselect.benchmarks.peers.normalised import TOLERANCE
from probeselect.benchmarks.peers.vector import MOST_CALLS, Function, Vector
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Tracker

FIRST_RADIUS = 0.4  # a tenth of a guess, as in DFO-LS's default; better than 0.1 and 1.2
OPEN_SIDE = 1e20  # how DFO-LS writes an infinite bound
SHIFTED_START = 4.0  # SciPy's first radius is the start's length: this makes it a guess's


def dfo_ls(tracker: Tracker, seed: int) -> None:
    """Its option for noise is kept for random noise: on repeatable flaws it is slower."""
    import dfols

    f = Vector(tracker, seed)

    def search(residuals: Function, start: Array) -> Array:
        found = dfols.solve(
            residuals,
            start,
            bounds=tuple(f.bounds.clip(-OPEN_SIDE, OPEN_SIDE).T),
            rhobeg=FIRST_RADIUS,
            rhoend=f.last_radius,
            maxfun=MOST_CALLS,
            objfun_has_noise="noisy" in tracker.traits,
            do_logging=False,
        )
        return np.asarray(found.x)

    f.restarted(search)


def least_squares(tracker: Tracker, seed: int) -> None:
    from scipy import optimize

    f = Vector(tracker, seed)

    def search(residuals: Function, start: Array) -> Array:
        def point(shifted: Array) -> Array:
            return start + (shifted - SHIFTED_START)

        def jacobian(shifted: Array) -> Array:
            z = point(shifted)
            steps = np.where(z + f.step > f.upper, -f.step, f.step)
            return np.reshape(optimize.approx_fprime(z, residuals, steps), (-1, z.size))

        found = optimize.least_squares(
            lambda shifted: residuals(point(shifted)),
            np.full(start.size, SHIFTED_START),
            jacobian,
            f.bounds.T - start + SHIFTED_START,
            gtol=TOLERANCE,
        )
        return point(found.x)

    f.restarted(search)
