"""A few evaluations of each run are kept, and made again before the run is used again.

That shows the changes that no digest of code can see: to a file, a program or the environment.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Array, Problem, Recipe, is_users
from probeselect.benchmarks.recording.runs import fresh_copies, isolated
from probeselect.benchmarks.recording.tracker import signature
from probeselect.problem.values import ROUNDING

REPEATS = 8  # enough to tell undeclared noise from a change, and to size it roughly
DEVIATIONS = 20  # room for a lucky best value, and for a deviation that the repeats put too low


def confirm(recipe: Recipe, witnesses: Sequence[Array]) -> dict[str, Any]:
    """Whether the problem still gives the runs' signatures. Each run has a table of witnesses."""
    (recipe,) = fresh_copies(recipe)
    with isolated(0):
        problem = recipe.build()
        space, size = problem.space(), recipe.dimension
        distinct = np.unique(np.concatenate(witnesses), axis=0)
        if "noisy" in problem.traits() and not is_users(recipe):
            # Heavy tails pass any number of deviations, and the fingerprint has seen this noise.
            assert problem.noiseless is not None
            problem = replace(problem, objective=problem.noiseless, noiseless=None)
            distinct = np.delete(distinct, [size, size + 1], axis=1)
        holds = all(
            _holds(problem, space.to_points(witness[None, :size])[0], witness[size:])
            for witness in distinct
        )
    return {"holds": holds}


def _holds(problem: Problem, x: Any, stored: Array) -> bool:
    fresh, slack = [], ROUNDING * np.abs(stored)
    for _ in range(REPEATS):
        fresh.append(signature(problem, x))
        if (np.abs(fresh[-1] - stored) <= slack).all():
            return True
    spread = DEVIATIONS * np.std(fresh, axis=0)
    return bool((np.abs(np.mean(fresh, axis=0) - stored) <= slack + spread).all())
