"""Nonlinear least squares.

The data are replicates that scatter evenly about the true curve. Their sum of squares is the
misfit to that curve plus a constant, the pure error, so the true parameters are the global optimum.
"""

from collections.abc import Callable

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated import curves
from probeselect.benchmarks.suites.generated.curves import Curve
from probeselect.benchmarks.suites.generated.draft import Draft, Draw
from probeselect.problem.outputs import Outputs

NOISE_RANGE = (3e-4, 0.2)  # of the signal's spread: from a precise instrument to field data


def least_squares(draw: Draw, curve: Curve) -> Draft:
    predict = curve.predict
    truth = predict(curve.variables.best)
    relative = draw.chance(0.25)
    weights = 1 / (abs(truth) + 0.03 * abs(truth).max()) if relative else np.ones(truth.size)
    spread = np.std(truth * weights) + 0.1 * np.mean(abs(truth * weights))
    pure_error = truth.size * (spread * draw.magnitude(*NOISE_RANGE)) ** 2
    power = draw.pick(1.0, 1.0, 1.0, 0.5)  # a sum of squares, or its root

    def objective(x: Array) -> object:
        residuals = predict(x) - truth
        if relative:
            residuals *= weights
        return (residuals.dot(residuals) + pure_error) ** power

    scatter = (pure_error / truth.size) ** 0.5

    def outputs(x: Array) -> Outputs:
        misfit = (predict(x) - truth) * weights
        return Outputs(residuals=np.concatenate([misfit - scatter, misfit + scatter]) / 2**0.5)

    return Draft(objective, curve.variables, outputs=outputs)


def _fit(model: Callable[[Draw, int], Curve]) -> Callable[[Draw, int], Draft]:
    def family(draw: Draw, dimension: int) -> Draft:
        return least_squares(draw, model(draw, dimension))

    family.__name__ = model.__name__
    return family


exponentials = _fit(curves.exponentials)
peaks = _fit(curves.peaks)
power_laws = _fit(curves.power_laws)
equations = _fit(curves.equations)

FAMILIES = (
    exponentials,
    peaks,
    _fit(curves.growth),
    _fit(curves.sinusoids),
    power_laws,
    _fit(curves.rational),
    _fit(curves.network),
    _fit(curves.recurrence),
    _fit(curves.factorisation),
    equations,
)
