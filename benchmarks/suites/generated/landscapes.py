"""Abstract shapes. Each is a function of the step from the optimum, zero there and never below."""

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated.draft import Draft, Draw, Function

TYPICAL_SAMPLES = 9


def _placed(draw: Draw, dimension: int, shape: Function, depth: float) -> Draft:
    """`shape` in a box about two wide, with a unit `depth` times below its typical value."""
    offsets = 0.5 + draw.signs(dimension) * draw.rng.uniform(0.08, 0.45, dimension)
    start = draw.pick(0.0, -0.5, 0.3)
    variables = draw.pick(
        draw.within(start + offsets, start, start + 1),
        draw.within(start + offsets, start, start + 1),
        draw.positive(draw.magnitudes(0.3, 3, dimension)),
    )
    best, lower, upper = variables[:3]
    stretch = 2 / np.minimum(upper - lower, 20 * np.maximum(abs(best), 0.3))
    steps = draw.rng.uniform(-1, 1, (TYPICAL_SAMPLES, dimension))
    unit = float(np.median([shape(step) for step in steps])) / depth
    floor = unit * draw.pick(0, 1, 1, -30, 1000)
    return Draft(lambda x: floor + shape((x - best) * stretch), variables, unit)


def mixing_map(draw: Draw, dimension: int, max_ratio: float) -> Array:
    """A linear map whose axes differ in length, and are coupled weakly or fully."""
    weak = np.eye(dimension) + draw.rng.normal(size=(dimension, dimension)) * 0.3 / dimension**0.5
    lengths = draw.magnitudes(1, draw.magnitude(1.5, max_ratio), dimension)
    axes = draw.pick(weak, draw.rotation(dimension), draw.rotation(dimension))
    return np.asarray(lengths[:, None] / lengths.max() * axes)


def bowl(draw: Draw, dimension: int) -> Draft:
    """Smooth and ill-conditioned, with walls from saturating to exponential."""
    mixing = mixing_map(draw, dimension, 1e3) * 3
    walls = draw.formula(
        lambda z: z.dot(z),
        lambda z: np.log1p(30 * z.dot(z)),
        lambda z: np.sqrt(1e-3 + z.dot(z)) - 1e-3**0.5,
        lambda z: (np.expm1(z) - z).sum(),
        lambda z: z.dot(z * (0.01 + z * z)),
    )
    return _placed(draw, dimension, lambda u: walls(mixing.dot(u)), draw.magnitude(1e2, 1e4))


def ridges(draw: Draw, dimension: int) -> Draft:
    """Smooth along some directions and creased along the others."""
    mixing = mixing_map(draw, dimension, 30)
    creases = draw.count(1, dimension)
    crease = draw.formula(np.sum, np.max, np.linalg.norm)

    def shape(step: Array) -> object:
        z = mixing.dot(step)
        return z.dot(z) + crease(abs(z[:creases]))

    return _placed(draw, dimension, shape, draw.magnitude(10, 300))


def valley(draw: Draw, dimension: int) -> Draft:
    """A narrow floor that bends as it descends."""
    axes = draw.pick(np.eye(dimension), draw.rotation(dimension), draw.rotation(dimension))
    along = draw.count(1, max(1, dimension // 2))
    bends = draw.rng.normal(size=(dimension - along, along)) * draw.magnitude(0.5, 2) / along**0.5
    bend = draw.formula(np.square, lambda z: np.sin(2 * z), lambda z: z * z * z)
    steepness = draw.magnitude(100, 1e5)

    def shape(step: Array) -> object:
        z = axes.dot(step)
        floor = z[:along]
        off = z[along:] - bends.dot(bend(floor))
        return floor.dot(floor) + steepness * off.dot(off)

    return _placed(draw, dimension, shape, 30 * steepness)


def chain(draw: Draw, dimension: int) -> Draft:
    """Each variable is tied to the one before by a nonlinear link."""
    link = draw.formula(
        lambda z: z * (2 + z), lambda z: np.sin(1.5 * z), np.expm1, lambda z: z**3 + z
    )
    stiffness = draw.magnitude(10, 1e3)
    weights = stiffness * draw.magnitudes(0.5, 2, dimension - 1)
    reach = draw.magnitude(1, 3)

    def shape(step: Array) -> object:
        z = reach * step
        strain = z[1:] - link(z[:-1])
        return z.dot(z) + weights.dot(strain * strain)

    return _placed(draw, dimension, shape, 30 * stiffness)


def ripples(draw: Draw, dimension: int) -> Draft:
    """A nearly separable cost, with a row of local minima along each variable."""
    coupling = draw.rng.normal(size=(dimension, dimension)) * draw.pick(0, 0.03, 0.2)
    mixing = np.eye(dimension) + coupling / dimension**0.5
    frequencies = draw.magnitude(4, 25) * draw.magnitudes(0.7, 1.4, dimension)
    heights = draw.magnitude(0.05, 1.5) * draw.magnitudes(0.5, 2, dimension)
    profile = draw.formula(np.square, np.square, abs)

    def shape(step: Array) -> object:
        z = mixing.dot(step)
        return z.dot(z) + heights.dot(profile(np.sin(frequencies * step)))

    return _placed(draw, dimension, shape, draw.magnitude(5, 50))


def basins(draw: Draw, dimension: int) -> Draft:
    """A few smooth basins, of which the widest need not be the deepest."""
    count = draw.count(3, 20)
    centres = draw.rng.uniform(-1, 1, (count, dimension))
    floors = draw.rng.uniform(0.02, 0.3, count)
    centres[0], floors[0] = 0, 0
    maps = np.array([mixing_map(draw, dimension, 10) for _ in range(count)])
    maps *= (draw.magnitudes(1, 2, count) / np.linalg.norm(maps, axis=(1, 2)))[:, None, None]
    maps[0] *= draw.magnitude(1, 1 + 6 / dimension)  # more would hide it in many dimensions
    stacked, shifts = maps.reshape(-1, dimension), np.einsum("kij,kj->ki", maps, centres).ravel()
    walls = draw.formula(lambda value: value, np.log1p, lambda value: value / (1 + value))

    def shape(step: Array) -> object:
        z = np.square(stacked.dot(step) - shifts)
        return walls((z.reshape(count, -1).sum(axis=1) + floors).min())

    return _placed(draw, dimension, shape, draw.magnitude(10, 100))


def funnels(draw: Draw, dimension: int) -> Draft:
    """Coupled roughness on a broad slope, sometimes with a second slope that leads astray."""
    mixing = mixing_map(draw, dimension, 5)
    mixing /= np.linalg.norm(mixing)
    waves = draw.rotation(dimension) * draw.magnitude(5, 30)
    heights = np.full(dimension, draw.magnitude(0.03, 1) / dimension)
    decoy = mixing @ draw.rng.uniform(-1, 1, dimension)
    handicap = draw.pick(np.inf, draw.rng.uniform(0.02, 0.1))
    power = draw.pick(1.0, 0.5)

    def shape(step: Array) -> object:
        z = mixing.dot(step)
        astray = z - decoy
        slope = min(z.dot(z), astray.dot(astray) + handicap) ** power
        return slope + heights.dot(np.square(np.sin(waves.dot(step))))

    return _placed(draw, dimension, shape, draw.magnitude(5, 50))


FAMILIES = (bowl, ridges, valley, chain, ripples, basins, funnels)
