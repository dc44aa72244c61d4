"""Which of the solvers' guesses of the minimum is the best supported under noise."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from probeselect.run.pool import Pool
from probeselect.solvers.protocol import Array
from probeselect.solvers.traits import profile_of


def best_estimate(solvers: Iterable[Any], pool: Pool, noise: float) -> Array:
    """The lowest by its solver's `estimate_value`, or else by the values around it.

    Those cannot show a difference below the noise, so there the guess that draws on most wins: a
    model of every output, then a solver that vouches for its value, then any other solver, and
    last the middle of the better recent points.
    """
    centre = pool.centre()
    guesses = [(pool.level_at(centre) + 2 * noise, centre)]
    for solver in solvers:
        if (point := getattr(solver, "estimate", None)) is not None:
            value = getattr(solver, "estimate_value", None)
            if value is None:
                handicap = -2 * noise if profile_of(solver).reads_outputs else noise
                value = pool.level_at(point) + handicap
            guesses.append((value if value < math.inf else math.inf, point))
    return np.asarray(min(guesses, key=lambda guess: guess[0])[1])
