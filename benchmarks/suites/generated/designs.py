"""Designs whose constraints are folded into the cost as penalties.

Each is convex, in the variables or in their logarithms. The optimum and its multipliers are drawn
first, and the cost is then completed so that the optimality conditions hold there. A quadratic
penalty's optimum breaks its limits a little, so the outputs state limits that are wider by as much.
"""

from collections.abc import Callable

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated.draft import Draft, Draw, Function
from probeselect.problem.outputs import Outputs

# Given the multipliers: the constraints' values at the optimum, and the penalty on violations.
Penalty = Callable[[Draw, Array], tuple[Array, Function]]


def _exact(draw: Draw, multipliers: Array) -> tuple[Array, Function]:
    weights = np.full(multipliers.size, multipliers.max() * draw.magnitude(2, 1e4))
    return np.zeros(multipliers.size), weights.dot


def _quadratic(draw: Draw, multipliers: Array) -> tuple[Array, Function]:
    weight = multipliers.max() * draw.magnitude(100, 1e7)
    return multipliers / (2 * weight), lambda excess: weight * excess.dot(excess)


def _multipliers(draw: Draw, dimension: int) -> tuple[Array, Array]:
    """Multipliers, and the slack of those constraints that are not active."""
    active = draw.count(min(dimension // 3 + 1, 6), min(dimension, 12))
    idle = draw.count(0, min(dimension, 6))
    multipliers = np.append(draw.magnitudes(0.1, 1, active), np.zeros(idle))
    return multipliers, np.append(np.zeros(active), draw.rng.uniform(0.1, 0.7, idle))


def _exponents(draw: Draw, rows: int, dimension: int, choices: list[float]) -> Array:
    exponents = np.zeros((rows, dimension))
    for row in exponents:
        involved = draw.rng.permutation(dimension)[: draw.count(1, 4)]
        row[involved] = draw.rng.choice(choices, involved.size)
    return exponents


def _posynomial(draw: Draw, dimension: int, penalty: Penalty) -> Draft:
    """Sizes that add to the cost, and relieve stresses and deflections."""
    multipliers, slack = _multipliers(draw, dimension)
    levels, charge = penalty(draw, multipliers)
    limits = multipliers.size
    per_limit = draw.count(1, 3)
    stresses = _exponents(draw, limits * per_limit, dimension, [-3, -2, -1, -1, -0.5, 1])
    shares = draw.rng.dirichlet(np.full(per_limit, 3), limits) * (1 + levels - slack)[:, None]
    loads = np.repeat(np.eye(limits), per_limit, axis=1) * shares.ravel()
    products = _exponents(draw, draw.count(1, dimension), dimension, [0.5, 1, 1, 2])
    prices = draw.magnitudes(0.03, 0.3, len(products))
    slope = multipliers @ loads @ stresses + prices @ products
    # One more term in each variable cancels its slope; where there is none, a pair of terms does.
    powers = np.where(slope > 0, -1, 1) * draw.rng.choice([1.0, 1.0, 2.0], dimension)
    balanced = 0.05 * (slope == 0)
    exponents = np.vstack([stresses, products, np.diag(powers), -np.diag(powers)[slope == 0]])
    costs = np.concatenate([prices, balanced - slope / powers, balanced[slope == 0]])
    variables = draw.positive(draw.magnitudes(0.3, 3, dimension))
    best, split = variables.best, len(stresses)

    def design(x: Array) -> tuple[float, Array]:
        terms = np.exp(exponents.dot(np.log(x / best)))
        return costs.dot(terms[split:]), loads.dot(terms[:split]) - 1

    def objective(x: Array) -> object:
        cost, excess = design(x)
        return cost + charge(np.maximum(excess, 0))

    def outputs(x: Array) -> Outputs:
        cost, excess = design(x)
        return Outputs(cost, constraints=excess - levels)

    # Nobody allows a size of zero.
    lower = np.maximum(variables.lower, best * 1e-2)
    return Draft(objective, variables._replace(lower=lower), outputs=outputs)


def exact_penalty(draw: Draw, dimension: int) -> Draft:
    return _posynomial(draw, dimension, _exact)


def quadratic_penalty(draw: Draw, dimension: int) -> Draft:
    return _posynomial(draw, dimension, _quadratic)


def allocation(draw: Draw, dimension: int) -> Draft:
    """A quadratic cost under linear limits on resources, of which the first may be an equality."""
    multipliers, slack = _multipliers(draw, dimension)
    levels, charge = draw.pick(_exact, _quadratic)(draw, multipliers)
    variables = draw.positive(draw.magnitudes(0.3, 3, dimension))
    best = variables.best
    usage = draw.rng.random((multipliers.size, dimension)) ** 3
    usage[0] = 1
    usage /= (usage @ best)[:, None]
    risk = draw.covariates(2 * dimension, dimension) * draw.magnitude(0.1, 1) / dimension
    slope, margins = -multipliers @ usage, levels - slack
    fixed_cost = multipliers.sum()
    equality = draw.chance(0.5)

    def design(x: Array) -> tuple[float, Array]:
        step = x - best
        exposure = risk.dot(step)
        return fixed_cost + exposure.dot(exposure) + slope.dot(step), usage.dot(step) + margins

    def objective(x: Array) -> object:
        cost, excess = design(x)
        if equality:
            excess[0] = abs(excess[0])
        return cost + charge(np.maximum(excess, 0))

    def outputs(x: Array) -> Outputs:
        cost, excess = design(x)
        equalities, constraints = np.split(excess - levels, [int(equality)])
        return Outputs(cost, constraints=constraints, equalities=equalities)

    return Draft(objective, variables, outputs=outputs)


def control(draw: Draw, dimension: int) -> Draft:
    """A sequence of inputs that steers a lagging plant, at a price for effort and for changes."""
    lags = np.subtract.outer(np.arange(2 * dimension), 2 * np.arange(dimension)).clip(0) / dimension
    decay, swing = draw.magnitude(0.3, 6), draw.pick(0.0, 3.0, 10.0)
    response = lags * np.exp(-decay * lags) * np.cos(swing * lags)
    response /= np.linalg.norm(response, 2)
    changes = np.diff(np.eye(dimension), axis=0) * draw.magnitude(1e-3, 0.1)
    table = np.vstack([response, changes, np.eye(dimension) * draw.magnitude(1e-3, 0.1)])
    plan = np.cumsum(draw.rng.normal(size=dimension))
    plan = (plan / abs(plan).max() * 1.3).clip(-1, 1)
    # Where an input is at its limit, the cost would go on falling beyond it.
    pull = np.trunc(plan) * draw.magnitudes(1e-3, 0.1, dimension)
    floor = draw.magnitude(1e-3, 0.1)

    def objective(x: Array) -> object:
        step = x - plan
        errors = table.dot(step)
        return floor + errors.dot(errors) - pull.dot(step)

    return Draft(objective, draw.within(plan, -1, 1), needs_bounds=True)


FAMILIES = (exact_penalty, quadratic_penalty, allocation, control)
