"""Optuna's default sampler, which gives each free worker a point at once."""

import math
from typing import Any

import numpy as np

from probeselect.benchmarks.peers.normalised import Normalised
from probeselect.benchmarks.recording.tracker import Tracker
from probeselect.problem.space.space import Space


def tpe(tracker: Tracker, seed: int) -> None:
    import optuna

    f, space = Normalised(tracker, seed), tracker.space
    # Optuna knows integers and log scales, but no open sides.
    native = np.isfinite([space.lower, space.upper]).all()
    ranges = {str(i): r for i, r in enumerate(_ranges(space.box.variables) if native else _box(f))}
    conditional = bool(native and space.conditions.needs)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(
        seed=seed, multivariate=True, group=conditional, constant_liar=True
    )
    study = optuna.create_study(sampler=sampler)
    if tracker.x0 is not None:
        first = space.to_plain(np.array([space.x0]))[0] if native else f.start
        study.enqueue_trial(dict(zip(ranges, np.asarray(first).tolist(), strict=True)))
    while True:
        for _ in range(tracker.clock.free):
            trial = study.ask(None if conditional else ranges)
            if conditional:
                _suggest_active(trial, ranges, space)
            rows = np.array([[trial.params.get(name, math.nan) for name in ranges]], dtype=float)
            point = space.to_points(space.from_plain(rows))[0] if native else f.point(rows[0])
            tracker.submit(point, trial)
        for trial, reply in tracker.collect():
            value = tracker.number(reply)
            # A failed trial would be forgotten, and its region tried again.
            study.tell(trial, value if math.isfinite(value) else math.inf)


def _suggest_active(trial: Any, ranges: dict[str, Any], space: Space) -> None:
    """As a user's objective would: a variable is asked for only once it is known to exist."""
    plain, children = np.array([space.box.lower]), space.conditions.needs
    for index in [*(i for i in range(len(ranges)) if i not in children), *children]:
        if not np.isnan(space.from_plain(plain)[0, index]):
            plain[0, index] = trial._suggest(str(index), ranges[str(index)])


def _ranges(variables: Any) -> list[Any]:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    return [
        CategoricalDistribution(range(int(v.upper) + 1))
        if v.choices
        else (IntDistribution if v.integer else FloatDistribution)(v.lower, v.upper, log=v.log)
        for v in variables
    ]


def _box(f: Normalised) -> list[Any]:
    from optuna.distributions import FloatDistribution

    return [FloatDistribution(low, high) for low, high in f.box]
