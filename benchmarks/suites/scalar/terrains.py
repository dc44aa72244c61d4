"""Landscapes in the manner of global optimisation's test functions, with random coefficients.

Each takes the optimum's place in the box [-1, 1], and gives a function of the step from there that
is zero at zero and never below, outside the box too.
"""

from collections.abc import Callable

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated.draft import Draft, Draw, Function
from probeselect.benchmarks.suites.generated.landscapes import mixing_map

Terrain = Callable[[Draw, Array], Function]
OFF_CENTRE = (0.15, 0.9)  # of the half-width: the centre is never a good start
TYPICAL_SAMPLES = 5

TERRAINS: dict[str, Terrain] = {}


def terrain(make: Terrain) -> Terrain:
    TERRAINS[make.__name__] = make
    return make


def terrain_draft(name: str, draw: Draw, dimension: int) -> Draft:
    best = draw.signs(dimension) * draw.rng.uniform(*OFF_CENTRE, dimension)
    shape = TERRAINS[name](draw, best)
    typical = float(np.median([shape(step) for step in _places(draw, best, TYPICAL_SAMPLES)]))
    floor = typical * draw.pick(0, 0, -1, 0.01, 0.3)
    # Moved, so that neither the centre nor the origin is special.
    origin = draw.pick(0.0, 0.4, 1.0, 1.5)
    variables = draw.within(origin + best, origin - 1, origin + 1)
    return Draft(lambda x: floor + shape(x - variables.best), variables, typical / 100)


def _places(draw: Draw, best: Array, count: int) -> Array:
    """Steps to random points of the box."""
    return draw.rng.uniform(-1, 1, (count, best.size)) - best


def _around(draw: Draw, low: float, high: float, size: int) -> Array:
    """Values that differ much between problems, and little within one."""
    return draw.magnitude(low, high) * draw.magnitudes(0.75, 1.33, size)


def _axes(draw: Draw, size: int) -> Array:
    """The variables' own axes, or slanted ones of unequal length."""
    return draw.pick(np.eye(size), mixing_map(draw, size, 5))


@terrain
def wells(draw: Draw, best: Array) -> Function:
    """A few overlapping Gaussian wells in a plain."""
    centres = _places(draw, best, draw.count(3, 8))
    depths = draw.rng.uniform(0.4, 0.95, len(centres))
    centres[0], depths[0] = 0, 1
    sharpness = draw.magnitude(3, 20) * draw.rng.lognormal(0, 0.8, centres.shape) / best.size
    return lambda u: (1 - depths * np.exp(-(sharpness * (u - centres) ** 2).sum(axis=1))).prod()


@terrain
def craters(draw: Draw, best: Array) -> Function:
    """Narrow pits whose pull fades as the inverse square of the distance."""
    centres = _places(draw, best, draw.count(3, 12))
    width = draw.magnitude(0.003, 0.05) * best.size
    floors = width * draw.magnitudes(0.2, 3, len(centres))
    centres[0], floors[0] = 0, 1e-300
    return lambda u: 1 / (1 + (width / (((u - centres) ** 2).sum(axis=1) + floors)).sum())


@terrain
def sinkhole(draw: Draw, best: Array) -> Function:
    """One narrow well, in a dish that is nearly flat and lowest elsewhere."""
    axes, (dish,) = _axes(draw, best.size), _places(draw, best, 1)
    sharpness, tilt = draw.magnitude(8, 60) / best.size, draw.pick(0, 0.01, 0.1) / best.size

    def shape(u: Array) -> object:
        z, aside = axes.dot(u), u - dish / 2
        return -np.expm1(-sharpness * z.dot(z)) * (1 + tilt * aside.dot(aside))

    return shape


@terrain
def double_wells(draw: Draw, best: Array) -> Function:
    """A quartic in each variable, with a second dip that is nearly as deep."""
    other = -np.sign(best) * draw.rng.uniform(0.3, 0.8, best.size) - best
    handicaps = other**2 * draw.magnitudes(0.003, 0.08, best.size)
    weights = draw.magnitudes(1, draw.pick(1.1, 10), best.size)
    return lambda u: weights.dot(u * u * ((u - other) ** 2 + handicaps))


@terrain
def humps(draw: Draw, best: Array) -> Function:
    """Three dips along each variable between steep walls, with neighbours tied by springs."""
    second, third = _places(draw, best, 2)
    handicap, tie = draw.magnitude(0.003, 0.05), draw.magnitude(1e-3, 0.05)

    def shape(u: Array) -> object:
        strain = u[1:] - u[:-1]
        dips = ((u - second) ** 2 + handicap) * ((u - third) ** 2 + handicap)
        return dips.dot(u * u) + tie * strain.dot(strain)

    return shape


@terrain
def walls(draw: Draw, best: Array) -> Function:
    """A product of two quartics, whose values span many decades."""
    size = best.size
    lines, bends = draw.rng.normal(size=(2, 2, size, size)) * draw.magnitude(1, 5) / size**0.5
    offsets = draw.rng.normal(size=(2, size)) * 2

    def shape(u: Array) -> object:
        first, second = (lines.dot(u) ** 2 * (0.2 + (bends.dot(u) + offsets) ** 2)).sum(axis=1)
        return first + second + first * second

    return shape


@terrain
def quadrics(draw: Draw, best: Array) -> Function:
    """The misfit of quadratic equations, which have several roots and near misses."""
    size = best.size
    centre = -best * draw.rng.uniform(0.5, 1.2, size)
    linear = draw.rng.normal(size=(size, size)) * draw.magnitude(0.1, 0.6) / size**0.5
    pull = draw.pick(0, draw.magnitude(1e-3, 0.03))

    def shape(u: Array) -> object:
        misfit = u * (u - 2 * centre) + linear.dot(u)
        return misfit.dot(misfit) + pull * u.dot(u)

    return shape


@terrain
def elements(draw: Draw, best: Array) -> Function:
    """A sum of polynomial terms in two variables each, as discretised models give."""
    size = best.size
    partners = draw.pick(np.roll(np.arange(size), 1), np.zeros(size, int))
    slopes, bends = draw.coefficients(size), draw.coefficients(size) * draw.pick(0, 1, 1)
    weights, power = _around(draw, 1, 100, size), draw.pick(2, 2, 4)
    own = draw.magnitudes(1, draw.pick(2, 100), size)

    def shape(u: Array) -> object:
        other = u[partners]
        return weights.dot((u + other * (slopes + bends * other)) ** 2) + own.dot(u**power)

    return shape


@terrain
def flat_floor(draw: Draw, best: Array) -> Function:
    """Convex, with unequal powers and one steep direction: flat at the bottom and steep above."""
    powers = draw.rng.uniform(2, draw.pick(2.01, 4, 7), best.size)
    steep = draw.magnitudes(0.3, 3, best.size) * draw.magnitude(0.3, 5)

    def shape(u: Array) -> object:
        along = steep.dot(u) ** 2
        return (abs(u) ** powers).sum() + along * (1 + along)

    return shape


@terrain
def soft_corner(draw: Draw, best: Array) -> Function:
    """Convex and smooth: exponential walls that meet at random angles."""
    normals = draw.rng.normal(size=(2 * best.size, best.size)) / best.size**0.5
    normals *= draw.magnitudes(0.3, draw.magnitude(1, 6), len(normals))[:, None]
    total = draw.formula(np.sum, lambda heights: np.log1p(heights.sum()))
    return lambda u: total(np.expm1(z := normals.dot(u)) - z)


@terrain
def few_matter(draw: Draw, best: Array) -> Function:
    """A wavy bowl in variables whose importance falls off steeply."""
    weights = draw.rng.permutation(draw.magnitude(0.05, 0.5) ** np.arange(best.size))
    rates, height = _around(draw, 2, 7, best.size), draw.magnitude(0.02, 0.6)
    return lambda u: weights.dot(u * u + height * np.sin(rates * u) ** 2)


@terrain
def trough(draw: Draw, best: Array) -> Function:
    """A bent valley along one variable, whose floor rises and falls."""
    slopes, bends = draw.rng.normal(size=(2, best.size - 1)) * 0.5
    rate, tilt = draw.magnitude(2.5, 7), draw.pick(0, draw.magnitude(0.03, 1))
    steepness = draw.magnitude(3, 100)

    def shape(u: Array) -> object:
        along = u[0]
        off = u[1:] - along * (slopes + bends * along)
        return steepness * off.dot(off) + np.sin(rate * along) ** 2 + tilt * along**2

    return shape


@terrain
def envelope(draw: Draw, best: Array) -> Function:
    """The greatest of several bowls, which all meet at the optimum."""
    slopes = draw.rng.normal(size=(draw.count(2, best.size + 1), best.size))
    slopes = (slopes - slopes.mean(axis=0)) * draw.magnitude(0.1, 2)
    curvatures = draw.rng.lognormal(0, 1, slopes.shape)
    return lambda u: (slopes.dot(u) + curvatures.dot(u * u)).max()


@terrain
def gorge(draw: Draw, best: Array) -> Function:
    """A bent crease with sides that steepen towards it."""
    bends, power = draw.rng.normal(size=best.size - 1) * 0.6, draw.pick(0.5, 0.75, 1.0)
    tilt = draw.magnitude(0.03, 1)
    return lambda u: (abs(u[1:] - bends * u[:-1] * (1 + u[:-1])) ** power).sum() + tilt * abs(u[0])


@terrain
def notches(draw: Draw, best: Array) -> Function:
    """Sharp notches along each variable, between teeth that grow outwards."""
    rates, tilt = _around(draw, 3, 12, best.size), draw.magnitude(0.03, 0.5)
    return lambda u: abs(u).dot(abs(np.cos(rates * u)) + tilt)


@terrain
def terraces(draw: Draw, best: Array) -> Function:
    """A bowl cut into steps, which are level or slope slightly."""
    axes = _axes(draw, best.size) * draw.magnitude(5, 60)
    slope = draw.pick(0, 1e-3, 0.03)

    def shape(u: Array) -> object:
        z = axes.dot(u)
        steps = np.rint(z)
        return steps.dot(steps) + slope * z.dot(z)

    return shape


@terrain
def cosines(draw: Draw, best: Array) -> Function:
    """A product of cosines on a bowl."""
    rates = draw.magnitude(4, 40) * draw.magnitudes(0.3, 1, best.size)
    bowl = draw.magnitude(0.3, 30)
    return lambda u: 1 - np.cos(rates * u).prod() + bowl * u.dot(u)


@terrain
def swell(draw: Draw, best: Array) -> Function:
    """Separable waves whose troughs are deepest at the optimum and again far from it."""
    rates, slow = _around(draw, 5, 14, best.size), draw.rng.uniform(1.5, 3, best.size)
    chirps = draw.rng.uniform(-0.2, 0.2, best.size)
    return lambda u: (
        1 - np.cos(rates * u * (1 + chirps * u)) / (1 + np.sin(slow * u) ** 2 + 0.1 * u * u)
    ).sum()


@terrain
def harmonics(draw: Draw, best: Array) -> Function:
    """Separable sums of unrelated waves, with no overall slope."""
    rates = draw.magnitude(3, 10) * draw.rng.uniform(0.3, 2, (draw.count(2, 5), best.size))
    heights = draw.rng.uniform(0.3, 1, rates.shape)
    return lambda u: (heights * np.sin(rates * u) ** 2).sum()


@terrain
def slots(draw: Draw, best: Array) -> Function:
    """Separable narrow slots of unequal depth, with level ground between them."""
    rates, fading = draw.magnitudes(2, 8, best.size), draw.magnitudes(0.3, 2, best.size)
    narrowness = draw.magnitude(2, 15)
    return lambda u: -np.expm1(-narrowness * np.sin(rates * u) ** 2 - fading * u * u).sum()


@terrain
def rings(draw: Draw, best: Array) -> Function:
    """Circular ridges around the optimum."""
    axes, rate = _axes(draw, best.size), draw.magnitude(4, 25)
    height, power = draw.magnitude(0.05, 0.6), draw.pick(1, 2)

    def shape(u: Array) -> object:
        z = axes.dot(u)
        radius = z.dot(z) ** 0.5
        return radius**power + height * np.sin(rate * radius) ** 2

    return shape


@terrain
def dimpled_cone(draw: Draw, best: Array) -> Function:
    """A funnel that levels out towards its rim, covered in dimples."""
    axes, rates = _axes(draw, best.size), _around(draw, 10, 60, best.size)
    steepness, height = draw.magnitude(1.5, 6), draw.magnitude(0.03, 0.2) / best.size

    def shape(u: Array) -> object:
        z = axes.dot(u)
        dimples = np.sin(rates * z)
        return height * dimples.dot(dimples) - np.expm1(-steepness * (z.dot(z) / z.size) ** 0.5)

    return shape


@terrain
def egg_box(draw: Draw, best: Array) -> Function:
    """A rotated lattice of dips on a bowl."""
    axes, rates = mixing_map(draw, best.size, 4), _around(draw, 5, 18, best.size)
    height = draw.magnitude(0.05, 0.8)
    return lambda u: ((z := axes.dot(u)) ** 2 + height * np.sin(rates * z) ** 2).sum()


@terrain
def blocks(draw: Draw, best: Array) -> Function:
    """Independent groups of a few variables, each a rotated bowl with sharp dips."""
    from scipy.linalg import block_diag

    groups = np.array_split(best, max(1, best.size // draw.count(2, 5)))
    axes = block_diag(*(draw.rotation(group.size) for group in groups))
    axes = axes[:, draw.rng.permutation(best.size)]
    rates, height = _around(draw, 4, 12, best.size), draw.magnitude(0.05, 0.5)
    return lambda u: ((z := axes.dot(u)) ** 2 + height * np.log1p(8 * np.sin(rates * z) ** 2)).sum()


@terrain
def linked_ripples(draw: Draw, best: Array) -> Function:
    """A bowl whose steepness in each variable ripples with the next."""
    rates, height = _around(draw, 4, 15, best.size), draw.magnitude(2, 20)
    following, own = np.roll(np.arange(best.size), -1), draw.magnitude(0.01, 0.3)

    def shape(u: Array) -> object:
        ripples = np.sin(rates * u) ** 2
        return (u * u).dot(1 + height * ripples[following]) + own * ripples.sum()

    return shape


@terrain
def rotors(draw: Draw, best: Array) -> Function:
    """Angles, each held to a few others and weakly to a field. Twists get locked in."""
    size = best.size
    first = np.tile(np.arange(size), 2)
    second = (first + np.append(np.ones(size, int), draw.rng.integers(1, size, size))) % size
    rates = np.pi / 2 * draw.rng.integers(1, 4, 2 * size)
    bonds, field = draw.magnitudes(0.3, 1, 2 * size), draw.magnitude(0.1, 1)
    return lambda u: (
        bonds.dot(np.sin(rates * (u[first] - u[second])) ** 2)
        + field * (np.sin(np.pi / 2 * u) ** 2).sum()
    )


@terrain
def crosshatch(draw: Draw, best: Array) -> Function:
    """Waves in the sums and differences of neighbours, with hardly any overall slope."""
    across, along = (_around(draw, 2, 6, best.size - 1) for _ in range(2))
    tilt = draw.magnitude(0.02, 0.3)

    def shape(u: Array) -> object:
        first, second = np.sin(across * (u[1:] - u[:-1])), np.sin(along * (u[1:] + u[:-1]))
        return first.dot(first) + second.dot(second) + tilt * u.dot(u)

    return shape


@terrain
def octaves(draw: Draw, best: Array) -> Function:
    """Ripples on ripples, each finer and lower than the last."""
    axes, levels = _axes(draw, best.size), np.arange(draw.count(3, 6))
    rates = draw.magnitude(0.8, 2) * draw.rng.uniform(2.2, 3.5) ** levels[:, None]
    heights = draw.rng.uniform(0.25, 0.55) ** levels
    return lambda u: heights.dot(np.sin(rates * axes.dot(u)) ** 2).sum()
