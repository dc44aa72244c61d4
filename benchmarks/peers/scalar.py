"""Peers for one number and few evaluations: NLopt's BOBYQA, SciPy's COBYQA and BiteOpt."""

from contextlib import suppress

import numpy as np

from probeselect.benchmarks.peers.limits import FIRST_RADIUS, minimise
from probeselect.benchmarks.peers.normalised import Scalar
from probeselect.benchmarks.peers.vector import MOST_CALLS, Function, Vector
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Tracker

GUESS_RADIUS, BOX_RADIUS = 1.0, 4.0  # the first of a trust region: the best from 0.4 to 4
# BiteOpt's plain form beats its deep one at these budgets. It restarts when it stalls.
BITEOPT = {"M": 1, "batch_size": 1, "max_evaluations": 2**31 - 1, "stall_criterion": 1}


def _first_radius(tracker: Tracker) -> float:
    return BOX_RADIUS if tracker.x0 is None else GUESS_RADIUS


def cobyqa(tracker: Tracker, seed: int) -> None:
    f = Vector(tracker, seed)
    first = FIRST_RADIUS if "limits" in tracker.traits else _first_radius(tracker)
    radii = {"initial_tr_radius": first, "final_tr_radius": f.last_radius}
    minimise(f, "COBYQA", **radii, maxfev=MOST_CALLS)


def bobyqa(tracker: Tracker, seed: int) -> None:
    import nlopt

    f = Vector(tracker, seed)

    def search(numbers: Function, start: Array) -> Array:
        seen: list[tuple[float, list[float]]] = []
        raised: list[BaseException] = []

        def value(z: Array, gradient: Array) -> float:
            try:
                seen.append((float(numbers(z)[0]), z.tolist()))
            except BaseException as error:  # NLopt can call again before it passes one on
                raised.append(error)
                solver.force_stop()
                return 0.0
            return seen[-1][0]

        solver = nlopt.opt(nlopt.LN_BOBYQA, start.size)
        solver.set_min_objective(value)
        solver.set_lower_bounds(f.lower)
        solver.set_upper_bounds(f.upper)
        solver.set_initial_step(_first_radius(tracker))
        solver.set_xtol_abs(f.last_radius)
        with suppress(nlopt.RoundoffLimited, nlopt.ForcedStop):
            solver.optimize(start)
        if raised:
            raise raised[0]
        return np.array(min(seen)[1])

    f.restarted(search)


def biteopt(tracker: Tracker, seed: int) -> None:
    from fcmaes.bitecpp import Bite_C
    from scipy.optimize import Bounds

    f = Scalar(tracker, seed)
    for start in f.starts():
        search = Bite_C(start.size, Bounds(*f.box.T), start, rg=f.rng, **BITEOPT)
        stalled = False
        while not stalled:
            stalled = search.tell(np.array([f(z) for z in search.ask()]))
