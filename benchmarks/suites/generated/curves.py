"""Random models to fit, each with its true parameters."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.generated.draft import Draw, Function, Variables, joined


class Curve(NamedTuple):
    predict: Function
    variables: Variables


class CurveLayout(NamedTuple):
    """A sum of terms, measured in several channels that differ in the terms' amplitudes."""

    terms: int
    channels: int
    baseline: int


def _layout(draw: Draw, dimension: int, shape_size: int, max_terms: int) -> CurveLayout:
    baseline = min(draw.pick(0, 0, 1, 1, 2, 3), max(0, dimension - shape_size - 1))
    rest = dimension - baseline
    terms = min(ceil(rest / (shape_size + 1)), max_terms)
    if draw.chance(0.2):
        terms = draw.count(ceil(terms / 2), terms)
    return CurveLayout(terms, max(1, ceil(rest / terms) - shape_size), baseline)


def _times(draw: Draw, layout: CurveLayout) -> Array:
    size = draw.count(12, 30) + 6 * layout.terms
    return np.linspace(1 / size, 1, size) if draw.chance(0.7) else draw.spaced(0, 1, size)


def _summed(
    draw: Draw, layout: CurveLayout, times: Array, basis: Callable[..., Array], *shape: Variables
) -> Curve:
    """Amplitudes times `basis`, which gets a column for each of the shape's groups."""
    terms, channels, baseline = layout
    heights = draw.magnitudes(draw.pick(0.5, 0.1), 2, terms * channels)
    amplitudes = draw.pick(
        draw.positive(heights),
        draw.positive(heights),
        draw.signed(heights * draw.signs(heights.size)),
    )
    background = draw.signed(0.3 * draw.coefficients(baseline))
    powers = np.vander(times / times.max(), baseline, increasing=True).T
    first, last = heights.size, heights.size + terms * len(shape)
    groups = [slice(start, start + terms) for start in range(first, last, terms)]

    def predict(x: Array) -> Array:
        column = x[:, None]
        signal = x[:first].reshape(channels, terms).dot(basis(*[column[g] for g in groups]))
        total: Array = signal + x[last:].dot(powers) if baseline else signal
        return total.ravel()

    return Curve(predict, joined(amplitudes, *shape, background))


def exponentials(draw: Draw, dimension: int) -> Curve:
    form = draw.pick("rate", "rate", "lifetime", "rise", "stretched")
    layout = _layout(draw, dimension, 2 if form == "stretched" else 1, draw.pick(2, 3, 3, 4))
    rates = np.cumprod(draw.magnitudes(2, 6, layout.terms)) * draw.magnitude(0.3, 1.5)
    t = _times(draw, layout)
    t = np.geomspace(0.2 / rates[-1], 1, t.size) if rates[-1] > t.size / 2 else t
    past = -t
    if form == "lifetime":
        return _summed(draw, layout, t, lambda tau: np.exp(past / tau), draw.positive(1 / rates))
    if form == "rise":
        return _summed(draw, layout, t, lambda k: 1 - np.exp(k * past), draw.positive(rates))
    if form == "stretched":
        shape = draw.positive(rates), draw.within(draw.rng.uniform(0.4, 1.6, rates.size), 0.1, 3)
        return _summed(draw, layout, t, lambda k, power: np.exp(-((k * t) ** power)), *shape)
    return _summed(draw, layout, t, lambda k: np.exp(k * past), draw.positive(rates))


def peaks(draw: Draw, dimension: int) -> Curve:
    layout = _layout(draw, dimension, 2, draw.pick(3, 5, 8))
    t = _times(draw, layout)
    centres = draw.within(draw.spaced(0.05, 0.95, layout.terms), 0, 1)
    widths = draw.positive(draw.magnitudes(0.12, 0.5, layout.terms) / (layout.terms + 0.5))
    basis = draw.pick(
        lambda c, w: np.exp(-np.square((t - c) / w)),
        lambda c, w: np.exp(-np.square((t - c) / w)) / w,
        lambda c, w: 1 / (1 + np.square((t - c) / w)),
        lambda c, w: 1 / np.cosh((t - c) / w),
    )
    return _summed(draw, layout, t, basis, centres, widths)


def growth(draw: Draw, dimension: int) -> Curve:
    layout = _layout(draw, dimension, 2, draw.pick(1, 2, 3))
    t = _times(draw, layout)
    middles = draw.spaced(0.1, 0.9, layout.terms)
    rates = draw.magnitudes(5, 20, layout.terms) * layout.terms
    by_time = draw.within(middles, 0, 1), draw.positive(rates)
    by_lag = draw.positive(middles * rates), by_time[1]
    by_dose = draw.positive(middles), draw.within(draw.rng.uniform(1, 5, layout.terms), 0.2, 10)
    basis, shape = draw.pick(
        (lambda m, k: 1 / (1 + np.exp(k * (m - t))), by_time),
        (lambda lag, k: 1 / (1 + np.exp(lag - k * t)), by_lag),
        (lambda m, k: np.exp(-np.exp(k * (m - t))), by_time),
        (lambda half, n: 1 / (1 + (half / t) ** n), by_dose),
        (lambda scale, n: 1 - np.exp(-((t / scale) ** n)), by_dose),
    )
    return _summed(draw, layout, t, basis, *shape)


def sinusoids(draw: Draw, dimension: int) -> Curve:
    damped = draw.chance(0.4)
    layout = _layout(draw, dimension, 2 + damped, draw.pick(2, 3, 5))
    t = _times(draw, layout)
    top = 2 * np.pi * (draw.magnitude(1, 6) + layout.terms)
    shape = [
        draw.within(draw.spaced(0.1 * top, top, layout.terms), 0, top * draw.magnitude(1, 2)),
        draw.within(draw.rng.uniform(-3, 3, layout.terms), -np.pi, np.pi),
    ]
    if damped:
        shape.append(draw.positive(draw.magnitudes(0.5, 5, layout.terms)))
        return _summed(draw, layout, t, lambda w, p, k: np.sin(w * t + p) / np.exp(k * t), *shape)
    return _summed(draw, layout, t, lambda w, p: np.sin(w * t + p), *shape)


def power_laws(draw: Draw, dimension: int) -> Curve:
    if draw.chance(0.35):  # a correlation such as Nu = a Re^b Pr^c + d
        logs = draw.covariates(3 * dimension + 10, dimension)[:, 1:]
        exponents = draw.within(draw.coefficients(dimension - 1) / dimension**0.5, -2, 2)
        scale, offset = draw.positive(draw.magnitude(0.3, 3)), draw.signed(draw.coefficients(1))
        return Curve(
            lambda x: x[0] * np.exp(logs.dot(x[2:])) + x[1], joined(scale, offset, exponents)
        )
    shifted = draw.chance(0.4)
    layout = _layout(draw, dimension, 1 + shifted, draw.pick(1, 2, 3))
    t = np.geomspace(1, draw.magnitude(5, 300), _times(draw, layout).size)
    powers = draw.within(draw.spaced(-1.5, 1.5, layout.terms), draw.pick(-2, -4), draw.pick(2, 3))
    if shifted:
        shifts = draw.positive(draw.magnitudes(0.5, 5, layout.terms))
        return _summed(draw, layout, t, lambda p, shift: (t + shift) ** p, powers, shifts)
    return _summed(draw, layout, t, lambda p: t**p, powers)


def rational(draw: Draw, dimension: int) -> Curve:
    poles = draw.count(1, min(4, dimension // 2))
    zeros = min(poles + draw.count(0, 1), dimension - poles)
    channels = ceil((dimension - poles) / zeros)
    t = draw.spaced(0, draw.magnitude(2, 10), draw.count(15, 40))
    above = np.vander(t, zeros, increasing=True).T
    below = np.vander(t, poles + 1, increasing=True).T[1:]
    denominator = np.poly(-draw.magnitudes(0.3, 4, poles))[::-1]
    lower_part = draw.pick(draw.positive, draw.positive, draw.signed)
    variables = joined(
        lower_part(denominator[1:] / denominator[0]),
        draw.signed(draw.coefficients(zeros * channels)),
    )
    return Curve(
        lambda x: (x[poles:].reshape(-1, zeros).dot(above) / (1 + x[:poles].dot(below))).ravel(),
        variables,
    )


def network(draw: Draw, dimension: int) -> Curve:
    inputs = draw.count(1, max(1, min(6, dimension // 3)))
    hidden = max(1, ceil((dimension - 1) / (inputs + 2)))
    data = draw.rng.uniform(-2, 2, (inputs + 1, 2 * dimension + 20)) / inputs**0.5
    data[0] = 1
    activation = draw.formula(np.tanh, np.tanh, lambda z: np.maximum(z, 0), np.arctan)
    split = hidden * (inputs + 1)

    def predict(x: Array) -> object:
        return x[split:-1].dot(activation(x[:split].reshape(hidden, -1).dot(data))) + x[-1]

    weights = draw.coefficients(split + hidden + 1)
    weights[: split : inputs + 1] *= 0.3  # small biases, so that no unit is always off
    return Curve(predict, draw.signed(weights))


def recurrence(draw: Draw, dimension: int) -> Curve:
    """The response of a linear system, which explodes over much of the box."""
    from scipy.signal import lfilter

    order = draw.count(1, min(5, (dimension + 1) // 2))
    pairs = draw.rng.uniform(0.6, 0.95, order // 2) * np.exp(1j * draw.spaced(0, 2.5, order // 2))
    roots = np.concatenate([pairs, pairs.conj(), draw.rng.uniform(0.4, 0.95, order % 2)])
    size = draw.count(20, 50) + 2 * dimension
    drive = np.repeat(draw.rng.normal(size=size), draw.pick(1, 3, 8))[:size]
    variables = joined(
        draw.signed(np.poly(roots).real[1:]), draw.signed(draw.coefficients(dimension - order))
    )
    return Curve(lambda x: lfilter(x[order:], [1.0, *x[:order].tolist()], drive), variables)


def factorisation(draw: Draw, dimension: int) -> Curve:
    """A low-rank table, with some entries missing."""
    rank = draw.count(1, max(1, min(3, dimension // 6)))
    sides = max(4, ceil(dimension / rank))
    split = rank * draw.count(max(2, sides // 3), sides // 2)
    cells = (split // rank) * (sides - split // rank)
    seen = draw.rng.permutation(cells)[: ceil(cells * draw.pick(0.75, 1.0))]
    factors = draw.pick(
        draw.positive(draw.magnitudes(0.1, 2, sides * rank)),
        draw.signed(draw.coefficients(sides * rank)),
    )
    return Curve(
        lambda x: x[:split].reshape(-1, rank).dot(x[split:].reshape(rank, -1)).take(seen), factors
    )


def equations(draw: Draw, dimension: int) -> Curve:
    """A square nonlinear system, such as the balances of a steady state."""
    density = min(1.0, draw.pick(2, 4, 40) / dimension)
    square = (dimension, dimension)
    linear, inner = draw.rng.normal(size=(2, *square)) * (draw.rng.random((2, *square)) < density)
    linear = np.eye(dimension) + linear / np.sqrt(density * dimension) * draw.pick(0.3, 1.0)
    inner /= np.sqrt(density * dimension)
    weights = draw.magnitudes(1, draw.pick(2, 30), dimension)
    coupling = draw.formula(
        lambda x: x * inner.dot(x),
        lambda x: np.sin(inner.dot(x)),
        lambda x: np.exp(0.5 * inner.dot(x)),
        lambda x: 0.3 * x * x * x,
    )
    variables = draw.pick(draw.positive, draw.signed)(draw.magnitudes(0.3, 2, dimension))
    return Curve(lambda x: weights * (linear.dot(x) + coupling(x)), variables)
