"""Nevergrad's own selector."""

import numpy as np

from probeselect.benchmarks.peers.normalised import SIGMA, Scalar
from probeselect.benchmarks.recording.tracker import Tracker


def ngopt(tracker: Tracker, seed: int) -> None:
    import nevergrad as ng

    # Version 1.0.12 calls float on arrays of one number, which numpy no longer allows.
    ng.optimization.metamodel.float = lambda value: np.asarray(value).item()
    f = Scalar(tracker, seed)
    space = ng.p.Array(init=f.start).set_mutation(sigma=SIGMA)
    if np.isfinite(f.bounds).any():
        space.set_bounds(*f.box.T)
    space.random_state = np.random.RandomState(f.rng.integers(2**31))
    # It restarts by itself. One evaluation has gone on the start.
    ng.optimizers.NGOpt(space, budget=tracker.budget - 1).minimize(f)
