"""Where to evaluate in order to learn the slopes."""

import math

import numpy as np

from probeselect.solvers.numerics.model.chart import Chart
from probeselect.solvers.numerics.model.walls import Walls
from probeselect.solvers.protocol import Array


def probe_steps(
    chart: Chart, walls: Walls, focus: Array, length: float, directions: Array, opening: bool
) -> Array:
    """Steps from the step `focus`, both ways along each variable and some further directions.

    An integer moves by a whole grain or not at all, and in the `opening` it always moves.
    """
    live = opening | (chart.chords > chart.grain / 2)
    steps = (np.maximum(length * chart.chords, chart.grain) * live)[:, None] * chart.inverse
    longest = max(2 * length, np.linalg.norm(steps, axis=1).max())
    steps = np.concatenate([steps, length * directions / _lengths(directions)])
    moves = walls.pushed_inside(focus + np.concatenate([steps, -steps])) @ chart.frame.T
    steps = moves.clip(chart.below, chart.above) @ chart.inverse - focus
    # In a narrow region, a move that a bound has cut short can be a far longer step.
    steps /= np.maximum(_lengths(steps) / longest, 1)
    return chart.steps(chart.points(focus + steps)) - focus if chart.grain.any() else steps


def most_telling(
    steps: Array, blur: Array, waiting: Array, known: Array, count: int, least: float
) -> Array:
    """Up to `count` of some steps, each chosen for the largest error in the slope along it.

    `blur` has the slopes' independent errors as columns, and an error must be above `least`.
    Steps that are `waiting` for their values count as made, and those near `known` ones count less.
    """
    squares = (steps**2).sum(axis=1)
    known = np.concatenate([known, waiting])
    gaps = (squares[:, None] - 2 * steps @ known.T + (known**2).sum(axis=1)).min(axis=1)
    novelty = np.clip(gaps / squares - 1e-4, 0, 1) ** 0.25
    # Rounding should not decide between equals.
    novelty = np.nan_to_num(novelty) * (1 - 1e-6 * np.arange(len(steps)) / len(steps))
    made = np.concatenate([steps, waiting])
    errors = made @ blur
    chosen: list[int] = []
    for turn in range(len(waiting) + count):
        index = len(steps) + turn
        if turn >= len(waiting):
            worth = _lengths(errors[: len(steps)])[:, 0] * novelty
            index = int(worth.argmax())
            if not worth[index] > least:
                break
            chosen.append(index)
            novelty[((steps - steps[index]) ** 2).sum(axis=1) < 1e-4 * squares] = 0
            if len(chosen) == count:
                break
        # Potter's update for a measurement whose own error is the curvature over the step.
        error, own = errors[index], made[index] @ made[index]
        if total := error @ error + own**2:
            errors = errors - np.outer(errors @ error, error / (total + own * math.sqrt(total)))
    return steps[chosen]


def _lengths(rows: Array) -> Array:
    return np.asarray(np.sqrt((rows * rows).sum(axis=1, keepdims=True)))
