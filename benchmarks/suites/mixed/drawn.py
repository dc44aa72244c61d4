"""Random problems with categories and conditions. Each has the least value 0."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import ioh
import numpy as np

from probeselect import Categorical, Integer, Real
from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.suites.mixed.stretched import place, scored
from probeselect.benchmarks.suites.request import seeded
from probeselect.benchmarks.suites.standard import unseen_instance

Point = dict[str, Any]
SHUFFLED_FUNCTIONS = (1, 3, 8, 10, 14, 17, 21)


def _numeric(rng: np.random.Generator, **when: Any) -> Real | Integer:
    kinds: list[Real | Integer] = [
        Real(0, 1, **when),
        Real(1e-4, 10, log=True, **when),
        Integer(1, int(rng.integers(5, 30)), **when),
    ]
    return kinds[rng.integers(len(kinds))]


def _categorical(rng: np.random.Generator, **when: Any) -> Categorical:
    return Categorical(range(rng.integers(2, 7)), **when)


def _bowl(rng: np.random.Generator, space: Point) -> Callable[..., float]:
    """A rotated bowl in these variables, of height about 1, which may be kinked or rippled."""
    centre = []
    for variable in space.values():
        if isinstance(variable, Integer):
            centre.append(place(variable, rng.integers(variable.lower or 0, variable.upper)))
        else:
            centre.append(rng.uniform(-4, 4))
    size = len(centre)
    frame = np.linalg.qr(rng.normal(size=(size, size))).Q * 10 ** rng.uniform(-1, 0, size) / 2
    power, ripple = rng.choice([0.6, 1, 1]), rng.choice([0, 0, 0.3])

    def height(x: Point, shift: Any = 0.0) -> float:
        z = (np.array([place(space[name], x[name]) for name in space]) - centre - shift) @ frame
        return float((np.sum(z**2 + ripple * np.sin(3 * z) ** 2) / max(size, 1)) ** power)

    return height


def _costs(rng: np.random.Generator, variable: Categorical) -> Array:
    costs = rng.exponential(0.3, len(list(variable.choices)))
    return np.asarray(costs - costs.min())


def offsets(recipe: Recipe) -> Problem:
    """Each category has a cost, and moves the best values of the numbers."""
    rng, d = seeded(recipe.name), recipe.dimension
    kinds = {f"c{i}": _categorical(rng) for i in range(int(0.4 * d))}
    numbers = {f"x{i}": _numeric(rng) for i in range(d - len(kinds))}
    bowl, costs = _bowl(rng, numbers), {name: _costs(rng, kinds[name]) for name in kinds}
    moves = {
        n: rng.normal(size=(len(c), len(numbers))) * (c > 0)[:, None] for n, c in costs.items()
    }

    def objective(x: Point) -> float:
        shift = sum(moves[name][x[name]] for name in kinds)
        return bowl(x, shift) + float(sum(costs[name][x[name]] for name in kinds))

    return scored(objective, kinds | numbers, 0.0)


def branches(recipe: Recipe) -> Problem:
    """A method is chosen, which has settings of its own beside those that all methods share."""
    rng, d = seeded(recipe.name), recipe.dimension
    method = Categorical(range(min(2 + d // 5, 5)))
    shared = {f"s{i}": _numeric(rng) for i in range(d // 4)}
    costs, space = _costs(rng, method), {"method": method, **shared}
    own: list[Point] = [{} for _ in costs]
    for i in range(d - len(space)):
        draw = _categorical if i % 4 == 3 else _numeric
        space[f"x{i}"] = own[i % len(own)][f"x{i}"] = draw(rng, when={"method": i % len(own)})
    kinds = {n: _costs(rng, v) for n, v in space.items() if isinstance(v, Categorical)}
    bowls = [_bowl(rng, shared | {n: v for n, v in part.items() if n not in kinds}) for part in own]

    def objective(x: Point) -> float:
        return bowls[x["method"]](x) + float(sum(kinds[n][x[n]] for n in kinds if n in x))

    return scored(objective, space, 0.0)


def shuffled(recipe: Recipe) -> Problem:
    """A BBOB function, with half its variables cut down to a few levels in random order."""
    rng, d = seeded(recipe.name), recipe.dimension
    source = ioh.get_problem(int(rng.choice(SHUFFLED_FUNCTIONS)), unseen_instance(rng), d)
    space: Point = {f"x{i}": Real(-5, 5) for i in range(d)}
    for i in range(d // 2):
        levels = [source.optimum.x[i], *rng.uniform(-5, 5, rng.integers(2, 6))]
        space[f"x{i}"] = Categorical(rng.permutation(levels).tolist())
    return scored(lambda x: float(source(list(x.values())) - source.optimum.y), space, 0.0)


def layers(recipe: Recipe) -> Problem:
    """A depth says how many layers exist. Each has a kind and a size, and can repair the last."""
    rng, d = seeded(recipe.name), recipe.dimension
    most = (d - 2) // 2
    shared = {f"s{i}": _numeric(rng) for i in range(d - 1 - 2 * most)}
    space: Point = {"depth": Integer(0, most), **shared}
    parts = []
    for i in range(most):
        when = {"depth": range(i + 1, most + 1)}
        space[f"kind{i}"], space[f"x{i}"] = _categorical(rng, when=when), _numeric(rng, when=when)
        parts.append((_costs(rng, space[f"kind{i}"]), _bowl(rng, {f"x{i}": space[f"x{i}"]})))
    bowl, best = _bowl(rng, shared), int(rng.integers(1, most + 1))

    def objective(x: Point) -> float:
        error = 0.0
        for i, (costs, size) in enumerate(parts[: x["depth"]]):
            error = 0.7 * error + float(costs[x[f"kind{i}"]]) + size(x)
        return (1 + error) * (1 + bowl(x)) - 1 + 0.4 * float(abs(x["depth"] - best))

    return scored(objective, space, 0.0)


def switches(recipe: Recipe) -> Problem:
    """Waves are switched on and given a phase, so that their sum matches a signal."""
    rng, d = seeded(recipe.name), recipe.dimension
    count, times = d // 2, np.linspace(0, 1, 40)
    space: Point = {"gain": Real(0.5, 2, step=0.05)} if d % 2 else {}
    for i in range(count):
        space[f"on{i}"] = Categorical([False, True])
        space[f"phase{i}"] = Real(0, 2 * np.pi, periodic=True, when={f"on{i}": True})
    rates, sizes = rng.uniform(3, 30, count), rng.lognormal(0, 0.5, count)

    def signal(x: Point) -> Any:
        on = [i for i in range(count) if x[f"on{i}"]]
        waves = (sizes[i] * np.sin(rates[i] * times + x[f"phase{i}"]) for i in on)
        return x.get("gain", 1.0) * sum(waves, 0 * times)

    truth: Point = {f"on{i}": i == 0 or rng.random() < 0.6 for i in range(count)}
    wanted = signal(truth | {f"phase{i}": rng.uniform(0, 2 * np.pi) for i in range(count)})
    return scored(lambda x: float(np.mean((signal(x) - wanted) ** 2)), space, 0.0)


def stages(recipe: Recipe) -> Problem:
    """Each stage of a pipeline is skipped or run in one of some ways, with a setting when run."""
    rng, d = seeded(recipe.name), recipe.dimension
    shared = {f"s{i}": _numeric(rng) for i in range(d - 2 * (d // 3))}
    space: Point = dict(shared)
    parts = []
    for i in range(d // 3):
        space[f"way{i}"] = way = _categorical(rng)
        costs = _costs(rng, way)
        space[f"x{i}"] = _numeric(rng, when={f"way{i}": range(1, len(costs))})
        parts.append((costs, [_bowl(rng, {f"x{i}": space[f"x{i}"]}) for _ in costs]))
    bowl = _bowl(rng, shared)

    def objective(x: Point) -> float:
        ways = [(x[f"way{i}"], *part) for i, part in enumerate(parts)]
        return bowl(x) + sum(float(c[way]) + (own[way](x) if way else 0) for way, c, own in ways)

    return scored(objective, space, 0.0)


def couplings(recipe: Recipe) -> Problem:
    """Categories that suit each other only in some pairs, and a bowl that bad pairs steepen."""
    rng, d = seeded(recipe.name), recipe.dimension
    kinds = {f"c{i}": _categorical(rng) for i in range(max(2, int(rng.uniform(0.3, 0.9) * d)))}
    numbers = {f"x{i}": _numeric(rng) for i in range(d - len(kinds))}
    costs, bowl = {name: _costs(rng, kinds[name]) for name in kinds}, _bowl(rng, numbers)
    tables = {}
    for one, other in pairwise(kinds):
        tables[one, other] = rng.exponential(0.2, (len(costs[one]), len(costs[other])))
        tables[one, other][costs[one].argmin(), costs[other].argmin()] = 0

    def objective(x: Point) -> float:
        cost = sum(table[x[one], x[other]] for (one, other), table in tables.items())
        return float((1 + cost) * (1 + bowl(x)) - 1 + sum(costs[n][x[n]] for n in kinds) / 2)

    return scored(objective, kinds | numbers, 0.0)


FAMILIES = (offsets, branches, shuffled, layers, switches, stages, couplings)
