"""Optuna's default sampler, which gives each free worker a point at once."""

import math
from typing import Any

import numpy as np

from probeselect.benchmarks.peers.normalised import Normalised
from probeselect.benchmarks.recording.tracker import Tracker


def tpe(tracker: Tracker, seed: int) -> None:
    import optuna

    f, space = Normalised(tracker, seed), tracker.space
    # Optuna knows integers and log scales, but no open sides.
    native = np.isfinite([space.lower, space.upper]).all()
    ranges = {str(i): r for i, r in enumerate(_ranges(space.variables) if native else _box(f))}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, constant_liar=True)
    study = optuna.create_study(sampler=sampler)
    if tracker.x0 is not None:
        first = space.x0 if native else f.start
        study.enqueue_trial(dict(zip(ranges, np.asarray(first).tolist(), strict=True)))
    while True:
        for _ in range(tracker.clock.free):
            trial = study.ask(ranges)
            row = np.array([trial.params[name] for name in ranges], dtype=float)
            tracker.submit(space.to_points(row[None])[0] if native else f.point(row), trial)
        for trial, reply in tracker.collect():
            value = tracker.number(reply)
            # A failed trial would be forgotten, and its region tried again.
            study.tell(trial, value if math.isfinite(value) else math.inf)


def _ranges(variables: Any) -> list[Any]:
    from optuna.distributions import FloatDistribution, IntDistribution

    return [
        (IntDistribution if v.integer else FloatDistribution)(v.lower, v.upper, log=v.log)
        for v in variables
    ]


def _box(f: Normalised) -> list[Any]:
    from optuna.distributions import FloatDistribution

    return [FloatDistribution(low, high) for low, high in f.box]
