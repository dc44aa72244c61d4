"""Statistical and financial models, on synthetic samples."""

from math import exp, log, sqrt

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.applied.task import AppliedTask, fitted, scatter
from probeselect.benchmarks.suites.request import seeded


def garch() -> AppliedTask:
    """The Gaussian likelihood of GARCH(1, 1) on 300 daily returns, in percent."""
    truth = (0.05, 0.08, 0.15, 0.8)
    returns, variance = [], 1.6
    for shock in scatter("garch", 300).tolist():
        returns.append(truth[0] + sqrt(variance) * shock)
        variance = truth[1] + variance * (truth[2] * shock * shock + truth[3])

    def cost(mean: float, floor: float, reaction: float, memory: float) -> float:
        variance, total = 1.6, 0.0
        for value in returns:
            square = (value - mean) * (value - mean)
            total += log(variance) + square / variance
            variance = floor + reaction * square + memory * variance
        return total / 2

    return AppliedTask(cost, [(-1, 1), (1e-6, 5), (0, 1), (0, 1)], hint=truth)


def floods() -> AppliedTask:
    """A generalised extreme-value law with a trend. It is undefined if a flood lies outside it."""
    years = np.arange(80)
    exponential = seeded("applied/floods").exponential(size=years.size)
    peaks = 900 + 2 * years + 250 * (exponential**-0.2 - 1) / 0.2

    def cost(level: float, trend: float, spread: float, tail: float) -> object:
        logs = np.log1p(tail * (peaks - level - trend * years) / spread)
        if tail <= -1:  # there the likelihood has no maximum
            return np.nan
        return years.size * log(spread) + (1 + 1 / tail) * logs.sum() + np.exp(-logs / tail).sum()

    return AppliedTask(cost, x0=(1200, 0.5, 500, 0.05), hint=(900, 2, 250, 0.2))


def aftershocks() -> AppliedTask:
    """The likelihood of a self-exciting process with a fast and a slow decay."""
    rng = seeded("applied/aftershocks")
    span, truth = 200, (0.3, 0.35, 12, 0.3, 0.5)
    times = rng.uniform(0, span, rng.poisson(truth[0] * span)).tolist()
    for parent in times:  # grows as it goes, so that aftershocks have aftershocks
        for share, rate in (truth[1:3], truth[3:]):
            children = parent + rng.exponential(1 / rate, rng.poisson(share))
            times += children[children < span].tolist()
    gaps, left = np.diff(sorted(times)).tolist(), span - np.array(times)

    def cost(base: float, fast: float, fast_rate: float, slow: float, slow_rate: float) -> object:
        total, first, second = base * span - log(base), 0.0, 0.0
        for gap in gaps:
            first = (first + fast * fast_rate) * exp(-fast_rate * gap)
            second = (second + slow * slow_rate) * exp(-slow_rate * gap)
            total -= log(base + first + second)
        return (
            total - (fast * np.expm1(-fast_rate * left) + slow * np.expm1(-slow_rate * left)).sum()
        )

    return AppliedTask(cost, [(1e-3, 5), (0, 1), (0.01, 100), (0, 1), (0.01, 100)], hint=truth)


def regimes() -> AppliedTask:
    """The likelihood of a two-state hidden Markov model, by the forward algorithm."""
    truth = (1, -0.5, 0.6, 1.5, 0.95, 0.88)
    switches = seeded("applied/switches").random(150)
    state, series = 0, []
    for switch, shock in zip(switches, scatter("regimes", 150), strict=True):
        state ^= int(switch > truth[4 + state])
        series.append(float(truth[state] + truth[2 + state] * shock))

    def cost(*parameters: float) -> float:
        calm_mean, wild_mean, calm_spread, wild_spread, stay_calm, stay_wild = parameters
        belief, total = 0.5, 0.0
        for value in series:
            a, b = (value - calm_mean) / calm_spread, (value - wild_mean) / wild_spread
            calm = belief * exp(-a * a / 2) / calm_spread
            either = calm + (1 - belief) * exp(-b * b / 2) / wild_spread
            total -= log(either)
            belief = 1 - stay_wild + (stay_calm + stay_wild - 1) * calm / either
        return total

    return AppliedTask(cost, [(-5, 5)] * 2 + [(0.2, 5)] * 2 + [(0.01, 0.999)] * 2, hint=truth)


def kriging() -> AppliedTask:
    """A Gaussian process's five length scales, signal and noise, by marginal likelihood."""
    from scipy.linalg.lapack import dposv

    sites = seeded("applied/sites").random((35, 5))
    a, b, c, d, e = sites.T
    values = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    values += 0.5 * scatter("kriging", 35) - values.mean()
    separations, identity = (sites[:, None] - sites) ** 2, np.eye(35)

    def cost(signal: float, noise: float, *lengths: float) -> object:
        kernel = signal**2 * np.exp(separations.dot(-0.5 / np.square(lengths)))
        root, weights, failed = dposv(kernel + noise**2 * identity, values)
        return np.nan if failed else values.dot(weights) / 2 + np.log(root.diagonal()).sum()

    return AppliedTask(cost, [(0.1, 100), (0.01, 10)] + [(0.05, 20)] * 5, x0=[1] * 7)


def volatility_smile() -> AppliedTask:
    """The five parameters of the SVI curve, from implied volatilities at fifteen strikes."""
    strikes = np.linspace(-0.5, 0.35, 15)

    def model(level: float, slope: float, skew: float, centre: float, rounding: float) -> Array:
        shifted = strikes - centre
        return np.asarray(np.sqrt(level + slope * (skew * shifted + np.hypot(shifted, rounding))))

    truth = (0.015, 0.14, -0.55, 0.06, 0.16)
    bounds = [(-0.5, 0.5), (0, 2), (-1, 1), (-1, 1), (0.001, 2)]
    return AppliedTask(fitted("volatility_smile", model, truth, 1e-3), bounds, hint=truth)


TASKS = (garch, floods, aftershocks, regimes, kriging, volatility_smile)
