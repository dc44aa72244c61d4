"""Mechanistic models fitted to synthetic measurements."""

from collections.abc import Callable
from math import exp, log, pow

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.applied.task import AppliedTask, fitted, scatter

Rates = Callable[[float, float], tuple[float, float]]


def _integrated(rates: Rates, u: float, v: float, step: float, steps: int) -> list[float]:
    """Both states after each fourth-order Runge-Kutta step, interleaved."""
    half, sixth, path = step / 2, step / 6, []
    for _ in range(steps):
        u1, v1 = rates(u, v)
        u2, v2 = rates(u + half * u1, v + half * v1)
        u3, v3 = rates(u + half * u2, v + half * v2)
        u4, v4 = rates(u + step * u3, v + step * v3)
        u += sixth * (u1 + 2 * (u2 + u3) + u4)
        v += sixth * (v1 + 2 * (v2 + v3) + v4)
        path += [u, v]
    return path


def predator_prey() -> AppliedTask:
    """Lotka-Volterra rates and initial populations, from twenty years of counts."""

    def model(birth: float, loss: float, death: float, gain: float, *start: float) -> list[float]:
        def rates(prey: float, hunters: float) -> tuple[float, float]:
            return prey * (birth - loss * hunters), hunters * (gain * prey - death)

        return _integrated(rates, start[0], start[1], 0.5, 40)

    truth = (0.55, 0.028, 0.8, 0.024, 33, 6)
    bounds = [(0.05, 2), (0.001, 0.1), (0.05, 2), (0.001, 0.1), (5, 80), (1, 40)]
    return AppliedTask(fitted("predator_prey", model, truth, 3), bounds, hint=truth)


def neuron() -> AppliedTask:
    """The FitzHugh-Nagumo oscillator, from its voltage alone."""

    def model(a: float, b: float, c: float) -> list[float]:
        def rates(v: float, r: float) -> tuple[float, float]:
            return c * (v - v * v * v / 3 + r), (a - v - b * r) / c

        return _integrated(rates, -1, 1, 0.25, 80)[::2]

    truth = (0.2, 0.2, 3)
    return AppliedTask(
        fitted("neuron", model, truth, 0.1), [(-1, 2), (-1, 2), (0.5, 6)], hint=truth
    )


def fermenter() -> AppliedTask:
    """Monod growth with decay in a batch culture, from biomass and substrate."""

    def model(top: float, half: float, gain: float, decay: float, seed: float) -> list[float]:
        def rates(cells: float, food: float) -> tuple[float, float]:
            uptake = top * cells * food / (half + food) if food > 0 else 0.0
            return uptake - decay * cells, -uptake / gain

        return _integrated(rates, seed, 20, 0.5, 48)

    truth = (0.45, 6, 0.48, 0.03, 0.15)
    return AppliedTask(
        fitted("fermenter", model, truth, 0.15), x0=(0.2, 2, 0.8, 0.01, 0.5), hint=truth
    )


def drug_clearance() -> AppliedTask:
    """Two compartments with saturable elimination, from log concentrations after three doses."""

    def model(top: float, half: float, out: float, back: float, volume: float) -> Array:
        def rates(blood: float, tissue: float) -> tuple[float, float]:
            exchange = out * blood - back * tissue
            return -top * blood / (half * volume + blood) - exchange, exchange

        amounts = [_integrated(rates, dose, 0, 0.5, 24)[::4] for dose in (50, 200, 800)]
        return np.asarray(np.log(np.ravel(amounts) / volume))

    truth = (40, 4, 0.6, 0.25, 18)
    bounds = [(1, 500), (0.1, 50), (0.01, 3), (0.01, 3), (2, 100)]
    cost = fitted("drug_clearance", model, truth, 0.05)
    return AppliedTask(cost, bounds, x0=(10, 10, 0.2, 0.1, 40), hint=truth)


def epidemic() -> AppliedTask:
    """An SEIR model with a lockdown on an unknown day, from log daily case counts."""

    def model(*parameters: float) -> Array:
        contact, onset, recovery, exposed, lockdown, cut, reported = parameters
        susceptible, infectious, cases = 1e6, exposed, []
        for day in range(100):
            rate = contact * (1 - cut / (1 + exp((lockdown - day) / 2)))
            infected = susceptible * (1 - exp(-rate * infectious / 1e6))
            ill = onset * exposed
            susceptible -= infected
            exposed += infected - ill
            infectious += ill - recovery * infectious
            cases.append(reported * ill)
        return np.log1p(cases)

    truth = (0.75, 0.25, 0.18, 40, 42, 0.7, 0.3)
    bounds = [(0.1, 2), (0.05, 1), (0.05, 0.5), (1, 1000), (10, 90), (0, 1), (0.01, 1)]
    return AppliedTask(fitted("epidemic", model, truth, 0.08), bounds, hint=truth)


def catchment() -> AppliedTask:
    """A rainfall-runoff model: a soil store that spills into quick and slow reservoirs."""
    rain = (12 * np.maximum(scatter("rain", 120) - 0.3, 0) ** 1.5).tolist()

    def model(*parameters: float) -> list[float]:
        capacity, shape, quick_share, quick_rate, slow_rate, drying = parameters
        soil, first, second, slow, flows = capacity / 2, 0.0, 0.0, 20.0, []
        for fall in rain:
            runoff = fall * pow(soil / capacity, shape)
            soil += fall - runoff - drying * min(1.0, 2 * soil / capacity)
            if soil > capacity:
                runoff, soil = runoff + soil - capacity, capacity
            first += quick_share * runoff - quick_rate * first
            second += quick_rate * (first - second)
            slow += (1 - quick_share) * runoff - slow_rate * slow
            flows.append(quick_rate * second + slow_rate * slow)
        return flows

    truth = (90, 2.5, 0.65, 0.5, 0.03, 2)
    bounds = [(20, 600), (0.2, 6), (0, 1), (0.1, 0.95), (0.001, 0.1), (0, 6)]
    return AppliedTask(fitted("catchment", model, truth, 0.1), bounds, hint=truth)


def solar_cell() -> AppliedTask:
    """The double-diode model's implicit equation, on a measured current-voltage curve."""
    thermal = 0.0264
    junction = np.linspace(-0.2, 0.59, 30)

    def current(volts: Array, light: float, shunt: float, *diodes: float) -> Array:
        first, second, first_ideality, second_ideality = diodes
        dark = first * np.expm1(volts / (first_ideality * thermal))
        dark += second * np.expm1(volts / (second_ideality * thermal))
        return light - dark - volts / shunt

    truth = (0.035, 0.76, 55, 2e-8, 3e-6, 1.25, 1.9)
    clean = current(junction, *truth[1:])
    volts, amperes = junction - truth[0] * clean, clean + 1e-3 * scatter("solar_cell", clean.size)

    def cost(series: float, *others: float) -> object:
        residuals = current(volts + series * amperes, *others) - amperes
        return np.sqrt(residuals.dot(residuals) / residuals.size)

    bounds = [(0, 0.5), (0, 1), (1, 100), (0, 1e-6), (0, 1e-5), (1, 2), (1, 2)]
    return AppliedTask(cost, bounds, hint=truth)


def vapour_liquid() -> AppliedTask:
    """Wilson's two interaction energies for a binary mixture, from log activity coefficients."""
    shares = np.linspace(0.05, 0.95, 12).tolist()

    def model(first_energy: float, second_energy: float) -> list[float]:
        a, b = 0.31 * exp(-first_energy / 2900), 3.2 * exp(-second_energy / 2900)
        logs = []
        for x in shares:
            left, right = x + a * (1 - x), 1 - x + b * x
            difference = a / left - b / right
            logs += [(1 - x) * difference - log(left), -x * difference - log(right)]
        return logs

    truth = (1600, 4000)
    return AppliedTask(fitted("vapour_liquid", model, truth, 0.01), [(-8e3, 8e4)] * 2, hint=truth)


def impedance() -> AppliedTask:
    """A battery's equivalent circuit, with two depressed arcs and diffusion, from its spectrum."""
    s = 2j * np.pi * np.logspace(-2, 4, 30)

    def model(*parameters: float) -> Array:
        series, r1, q1, n1, r2, q2, n2, warburg = parameters
        z = series + r1 / (1 + r1 * q1 * s**n1) + r2 / (1 + r2 * q2 * s**n2) + warburg / s**0.5
        return np.concatenate([z.real, z.imag])

    truth = (0.02, 0.012, 0.3, 0.8, 0.035, 6, 0.88, 0.004)
    guess = (0.01, 0.03, 0.1, 0.9, 0.02, 1, 0.7, 0.01)
    return AppliedTask(fitted("impedance", model, truth, 2e-4), x0=guess, hint=truth)


TASKS = (
    predator_prey,
    neuron,
    fermenter,
    drug_clearance,
    epidemic,
    catchment,
    solar_cell,
    vapour_liquid,
    impedance,
)
