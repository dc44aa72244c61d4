"""Calibrating and controlling linear systems, which are simulated at every evaluation."""

from math import ceil

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated.curves import Curve
from probeselect.benchmarks.suites.generated.draft import Draft, Draw
from probeselect.benchmarks.suites.generated.fits import least_squares
from probeselect.problem.outputs import Outputs

KINETIC_DOUBLINGS = 9
FIRST_STEP = 0.01
FEEDBACK_DOUBLINGS = 4


def kinetics(draw: Draw, dimension: int) -> Draft:
    """Rates of exchange between compartments, from a few of their levels at doubling times."""
    from scipy.linalg.lapack import dgesv

    size = max(2, ceil(dimension / draw.pick(1.2, 2, 3)), ceil(dimension**0.5) + 1)
    size = min(size, 14)
    # A chain through every compartment and out of the last (to `size`), and then side paths.
    paths = [(source, source + 1) for source in range(size)]
    others = [(a, b) for a in range(size) for b in range(size + 1) if b not in (a, a + 1)]
    paths += [others[i] for i in draw.rng.permutation(len(others))]
    flows = np.zeros((size + 1, size, dimension))
    for rate, (source, sink) in enumerate(paths[:dimension]):
        flows[source, source, rate], flows[sink, source, rate] = -FIRST_STEP, FIRST_STEP
    generator = flows[:size].reshape(-1, dimension)
    identity = np.eye(size)
    dose = identity[0] + draw.pick(0, 1) * draw.rng.random(size)
    measured = identity[draw.rng.permutation(size)[: draw.count(ceil(size / 2), size)]]

    def predict(x: Array) -> object:
        # One implicit Euler step. Unlike numpy's inverse, LAPACK's solver never raises.
        step = dgesv(identity - generator.dot(x).reshape(size, size), identity)[2]
        steps = [step := step.dot(step) for _ in range(KINETIC_DOUBLINGS)]
        return measured.dot(np.array(steps).dot(dose).T).ravel()

    rates = draw.positive(draw.magnitudes(0.3, 10, dimension))
    return least_squares(draw, Curve(predict, rates))


def feedback(draw: Draw, dimension: int) -> Draft:
    """Gains for a random plant under a quadratic cost. Most gains make the loop unstable."""
    from scipy.linalg import expm, solve_discrete_are

    inputs = draw.count(ceil(dimension / 10), max(1, int(dimension**0.5)))
    size = max(2, ceil(dimension / inputs))
    drift = draw.rng.normal(size=(size, size)) / size**0.5 - draw.rng.random() * np.eye(size)
    plant = expm(drift * draw.magnitude(0.1, 0.7))
    drive = draw.rng.normal(size=(size, inputs)) * 0.3
    effort = np.eye(inputs) * draw.magnitude(0.03, 3)
    value = solve_discrete_are(plant, drive, np.eye(size), effort)
    curvature = effort + drive.T @ value @ drive
    best = np.linalg.solve(curvature, drive.T @ value @ plant)
    root, least = np.linalg.cholesky(curvature).T, np.trace(value)
    starts = np.eye(size)

    # With Riccati's solution as the terminal cost, a finite horizon costs `least` plus a sum of
    # squares in the gains' error.
    def errors(x: Array) -> Array:
        gains = x.reshape(inputs, size)
        loop, states = plant - drive.dot(gains), starts
        for _ in range(FEEDBACK_DOUBLINGS):
            states = np.concatenate([states, loop.dot(states)], axis=1)
            loop = loop.dot(loop)
        return np.ravel(root.dot(gains - best).dot(states))

    def objective(x: Array) -> object:
        excess = errors(x)
        return least + excess.dot(excess)

    def outputs(x: Array) -> Outputs:
        return Outputs(residuals=np.append(errors(x), least**0.5))

    return Draft(objective, draw.signed(best), outputs=outputs)


FAMILIES = (kinetics, feedback)
