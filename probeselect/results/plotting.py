"""The picture of a run."""

from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from probeselect.results.decision import Decision
from probeselect.results.history import History

# More dots than this only cover each other.
MOST_DOTS = 20_000
# Values that span this ratio are drawn on a log scale.
LOG_RATIO = 100


def plot(
    history: History, decisions: list[Decision], maximize: bool, tolerance: float, ax: Any
) -> Any:
    """The best value so far is of the points that miss no constraint by more than `tolerance`."""
    ax = ax or plt.subplots(figsize=(8, 4.5), layout="constrained")[1]
    sign = -1 if maximize else 1
    numbers = np.arange(1, len(history) + 1)
    losses = np.where(np.isfinite(history.fun), sign * history.fun, np.nan)
    values, label = _heights(losses, sign, ax)
    shown = numbers % (1 + len(history) // MOST_DOTS) == 0
    # Ten strong colours first, then their pale twins.
    colours = plt.get_cmap("tab20")(np.r_[0:20:2, 1:20:2])
    for source, colour in zip(dict.fromkeys(history.solver), cycle(map(tuple, colours))):
        own = shown & (history.solver == source)
        ax.plot(numbers[own], values[own], ".", color=colour, markersize=3, label=source)
    feasible = np.where(history.violation <= tolerance, losses, np.nan)
    records = np.flatnonzero(feasible == np.fmin.accumulate(feasible))
    if len(records):
        steps = np.append(numbers[records], len(history)), values[np.append(records, records[-1])]
        ax.step(*steps, where="post", color="black", linewidth=1.2, label="best so far")
    chosen = [None, *(decision.solver for decision in decisions)]
    changes = [d.nfev for d, last in zip(decisions, chosen, strict=False) if d.solver != last]
    if changes:
        style = {"colors": "grey", "linestyles": ":", "linewidth": 0.8, "label": "decision"}
        ax.vlines(changes, 0, 1, transform=ax.get_xaxis_transform(), **style)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="evaluations", ylabel=label)
    if len(history):
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=3)
    return ax


def _heights(losses: Any, sign: int, ax: Any) -> tuple[Any, str]:
    """Choose the scale. Convergence to a value far from zero shows only as a distance to it."""
    finite = losses[np.isfinite(losses)]
    if not len(finite) or finite.min() == finite.max():
        return sign * losses, "value"
    best = finite.min()
    if sign > 0 and 0 < LOG_RATIO * best < np.median(finite[: 1 + len(finite) // 10]):
        ax.set_yscale("log")
        return losses, "value"
    gaps = losses - best
    smallest = gaps[gaps > 0].min()
    ax.set_yscale("log")
    return np.maximum(gaps, smallest / 2), f"distance from the best value, {sign * best:.6g}"
