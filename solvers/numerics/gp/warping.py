"""Choosing how to warp the values, while keeping each warp's settings near the likeliest."""

import numpy as np

from probeselect.solvers.numerics.gp.gaussian_process import GaussianProcess, Inputs, Settings
from probeselect.solvers.protocol import Array

# Values are fitted as they are, by their roots or by their logarithms, whichever is likeliest.
POWERS = (1.0, 0.5, 0.0)
# The best value is first lifted this far above zero, in median heights.
LIFT = 0.1
# A value this many median heights up is a penalty or a blow-up, and its size says nothing.
HIGHEST = 1e6
# The warps are compared again after this many fits a point. In between, only one is fitted.
FITS_A_POINT = 0.1
# At a comparison, the settings of each take this many steps up the likelihood.
STEPS = 2
# Errors below this many median heights, such as rounding, need no more noise than a fit allows.
NOTABLE_NOISE = 1e-3


class Fitter:
    """Makes a series of fits, to points that change little from each to the next."""

    def __init__(self, dimension: int, noise: float = 0.0) -> None:
        self.noise = noise
        self._settings = {power: Settings(dimension) for power in POWERS}
        self._power, self._age = POWERS[0], np.inf

    def fit(self, inputs: Inputs, values: Array) -> GaussianProcess:
        """To finite values in rising order."""
        heights = values - values[0]
        above = heights[heights > 0]
        if not len(above):
            raise np.linalg.LinAlgError("the values are flat")
        if self.noise > NOTABLE_NOISE * above[len(above) // 2]:
            for settings in self._settings.values():
                settings.expect_noise()
        lifted = np.fmin(heights / above[len(above) // 2], HIGHEST) + LIFT
        logs, powers = np.log(lifted), [self._power]
        self._age += 1
        if self._age >= FITS_A_POINT * len(values):
            self._age, powers = 0, [*POWERS] * STEPS
        fits = []
        for power in powers:
            settings, warped = self._settings[power], lifted**power / power if power else logs
            process = GaussianProcess(inputs, warped, settings.logs)
            fits.append((process.cost + settings.cost + (1 - power) * logs.sum(), power, process))
            settings.step(process.slopes())
        _, self._power, process = min(fits, key=lambda fit: fit[0])
        return process
