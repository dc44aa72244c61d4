"""A quick descent for noise that is slight beside the values' own range."""

import math
from dataclasses import replace

import numpy as np

from probeselect.solvers import Findings, Region
from probeselect.solvers.protocol import Array
from probeselect.solvers.trust import TrustRegion

# Noise is slight below this share of the range of the values so far.
SLIGHT = 1e-4
# The trust region is too slow to compute in more variables.
LARGEST_DIMENSION = 20
# It ends after this many evaluations a variable without a gain of this many deviations.
PATIENCE, REAL_GAIN = 12, 3


class Prelude:
    """A trust region, whose points lie far enough apart to ignore noise until the very end."""

    def __init__(
        self, region: Region, rng: np.random.Generator, findings: Findings, deviation: float
    ) -> None:
        self._solver = TrustRegion(region, rng)
        self._solver.inherit(replace(findings, shape=None))
        self._findings, self._deviation = findings, deviation
        self._patience = PATIENCE * region.dimension
        self._mark, self._idle = findings.best_value, 0

    @staticmethod
    def pays(region: Region, findings: Findings, deviation: float) -> bool:
        highest = findings.values[findings.values < math.inf].max(initial=-math.inf)
        slight = deviation < SLIGHT * (highest - findings.best_value)
        return bool(slight) and region.dimension <= LARGEST_DIMENSION

    @property
    def done(self) -> bool:
        return self._solver.stalled or self._idle > self._patience

    @property
    def findings(self) -> Findings:
        solver = self._solver
        return replace(self._findings, best_point=solver.best_point, best_value=solver.best_value)

    def ask(self) -> Array:
        return self._solver.ask()

    def tell(self, values: Array) -> None:
        self._solver.tell(values)
        self._idle += len(values)
        if self._solver.best_value < self._mark - REAL_GAIN * self._deviation:
            self._mark, self._idle = self._solver.best_value, 0
