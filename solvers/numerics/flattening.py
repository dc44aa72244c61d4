"""Monotone views of the values, in which a steep wall is more nearly a quadratic."""

import math
from typing import NamedTuple

import numpy as np

from probeselect.solvers.protocol import Array

# Changes may be flattened from these multiples of the usual one upwards. A root suits quartics,
# such as squares of curved residuals, and a logarithm suits exponentials.
ROOT_KNEES = (30, 5, 1, 0.2)
LOG_KNEES = (30, 3)
# A view must be likelier than the plain one by this much, and as much again for two variables.
EVIDENCE = 1.0


class Flattening(NamedTuple):
    """A view of the rise above the best value, whose slope is `(1 + rise / knee) ** -power`."""

    power: float = 0.0
    knee: float = math.inf

    def view(self, rises: Array) -> Array:
        if not self.power:
            return rises
        shares = rises / self.knee
        if self.power == 1:
            return self.knee * np.log1p(shares)
        return np.asarray(2 * rises / (1 + np.sqrt(1 + shares)))

    def real_gain(self, gain: float) -> float:
        """Less than a gain in the view, since the wall's foot is near."""
        bend = self.power / self.knee
        return -math.expm1(-gain * bend) / bend if bend and gain > 0 else gain


def flattenings(rises: Array, reaches: Array) -> list[Flattening]:
    """Those worth trying, after the plain view. `reaches` are in proportion to ordinary rises."""
    rates = np.sort(rises / reaches)
    usual = float(rates[len(rates) // 2] or rates[-1] or 1.0)
    roots = [Flattening(0.5, usual * knee) for knee in ROOT_KNEES]
    return [Flattening(), *roots, *(Flattening(1.0, usual * knee) for knee in LOG_KNEES)]


def likeliest(options: list[Flattening], rises: Array, misfits: Array, d: int) -> int:
    """Which view a model in `d` variables explains best, from a column of misfits for each."""
    powers, knees = np.array(options).T
    stretches = powers * np.log1p(rises[:, None] / knees).sum(axis=0) / len(rises)
    surprises = (len(rises) - d) * (np.log(np.square(misfits).sum(axis=0)) / 2 + stretches)
    surprises[0] -= EVIDENCE * (1 + d / 2)
    return int(np.fmin(surprises, np.inf).argmin())
