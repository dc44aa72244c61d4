"""Controllers to tune, and inputs to plan."""

from math import cos, exp, sin

import numpy as np

from probeselect.benchmarks.suites.applied.task import AppliedTask


def pid() -> AppliedTask:
    """Time-weighted absolute error of a saturating PID loop on a plant with lags and dead time."""
    step, delay = 0.2, 5

    def cost(gain: float, integral_time: float, derivative_time: float) -> float:
        inputs = [0.0] * delay
        inner = output = total = slope = integral = 0.0
        for k in range(200):
            error = 1 - output
            demand = gain * (error + integral / integral_time - derivative_time * slope)
            inputs.append(max(-3.0, min(3.0, demand)))
            integral += step * error
            inner += step * (inputs[k] - 0.5 * (k >= 100) - inner) / 3  # a load arrives halfway
            change = (inner - output) / 1.5
            output += step * change
            slope += 0.5 * (change - slope)
            total += (k % 100 + 1) * abs(error)
        return total * step * step

    return AppliedTask(cost, [(0.01, 20), (0.1, 30), (0, 5)])


def cart_pole() -> AppliedTask:
    """Four feedback gains that catch a leaning pole on a cart, with limited force."""
    step = 0.04

    def cost(*gains: float) -> float:
        on_place, on_speed, on_angle, on_spin = gains
        place, speed, angle, spin, total = 1.0, 0.0, 0.35, 0.0, 0.0
        for _ in range(125):
            force = on_place * place + on_speed * speed + on_angle * angle + on_spin * spin
            force = max(-15.0, min(15.0, force))
            sine, cosine = sin(angle), cos(angle)
            push = (force + 0.2 * sine * (0.6 * spin * spin - 9.81 * cosine)) / (1 + 0.2 * sine**2)
            speed += step * push
            spin += step * (9.81 * sine - push * cosine) / 0.6
            place += step * speed
            angle += step * spin
            total += place * place + 5 * angle * angle + 0.01 * force * force
        return total * step

    return AppliedTask(cost, x0=(1, 1, 20, 2))


def suspension() -> AppliedTask:
    """A quarter car's springs and dampers: ride comfort, within limits on travel and tyre load."""
    s = 2j * np.pi * np.geomspace(0.3, 25, 60)
    road = np.sqrt(2e-4 * np.gradient(abs(s)) / np.pi) / abs(s)
    seat_mass, body_mass, wheel_mass, tyre = 80 * s * s, 300 * s * s, 40 * s * s, 2e5

    def cost(spring: float, damper: float, inerter: float, *seat_mount: float) -> object:
        strut, mount = spring + s * (damper + inerter * s), seat_mount[0] + seat_mount[1] * s
        seat_share = mount / (mount + seat_mass)
        carried = body_mass + seat_mass * seat_share
        body_share = strut / (strut + carried)
        wheel = tyre * road / (tyre + wheel_mass + carried * body_share)
        body = wheel * body_share
        signals = [body * seat_share * s * s, body - wheel, wheel - road, body * (seat_share - 1)]
        comfort, *motions = np.linalg.norm(signals, axis=1)
        excess = np.maximum(np.array(motions) / [0.008, 0.003, 0.004] - 1, 0)
        return comfort + 20 * excess.sum()

    return AppliedTask(cost, [(5e3, 8e4), (100, 8e3), (0, 200), (2e3, 1e5), (50, 3e3)])


def batch_reactor() -> AppliedTask:
    """Ten temperatures that maximise the intermediate B in A -> B -> C."""

    def cost(*temperatures: float) -> float:
        a, b = 1.0, 0.0
        for kelvin in temperatures:
            forming, fading = 40 * exp(-2500 / kelvin), exp(-3100 * exp(-5000 / kelvin))
            for _ in range(10):
                made = a - a / (1 + forming * a)
                a, b = a - made, (b * fading + made) * fading
        return -b

    return AppliedTask(cost, [(298, 398)] * 10)


def swing_up() -> AppliedTask:
    """Sixteen torques, each too weak to lift a pendulum, that swing it upright and stop it."""
    step = 0.08

    def cost(*torques: float) -> float:
        angle = spin = effort = 0.0
        for torque in torques:
            effort += torque * torque
            for _ in range(6):
                spin += step * (torque - 4 * sin(angle) - 0.1 * spin)
                angle += step * spin
        return 20 * (1 + cos(angle)) + 2 * spin * spin + 0.1 * effort

    return AppliedTask(cost, [(-1.6, 1.6)] * 16)


def brachistochrone() -> AppliedTask:
    """The depths of twenty joints in the fastest slide, with friction, between two points."""
    joints = 20
    run = 2 / (joints + 1)
    lost = 0.1 * run * np.arange(joints + 2)

    def cost(*depths: float) -> object:
        path = np.array([0, *depths, 0.7])
        speeds = np.sqrt(2 * 9.81 * (path - lost))
        return (2 * np.hypot(run, path[1:] - path[:-1]) / (speeds[1:] + speeds[:-1])).sum()

    return AppliedTask(cost, x0=np.linspace(0, 0.7, joints + 2)[1:-1].tolist())


TASKS = (pid, cart_pole, suspension, batch_reactor, swing_up, brachistochrone)
