"""The report's charts, as images that need no other file. Legends are the page's."""

import base64
import io
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from probeselect.benchmarks.comparing.results import Results

# Okabe and Ito's palette first, which stays distinct to colour-blind readers.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#222222", "#7b52ab", "#8c6d31", "#9aa0a6", "#a50f15", "#9bb800"),
)
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "probeselect",
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa0a6",
    "axes.grid": True,
    "grid.color": "#e8eaed",
    "xtick.color": "#5f6368",
    "ytick.color": "#5f6368",
}


def colours(names: list[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(PALETTE)))


def score_chart(results: Results, colour: dict[str, str]) -> str:
    """Mean score against evaluations, with a dot at each budget."""
    budgets = [budget.count for budget in results.study.budgets]
    # Each stretch is drawn apart, because it may come from another run than the one before.
    ends = np.searchsorted(results.grid, budgets[:-1], side="right")
    stretches = np.split(np.arange(len(results.grid)), ends)
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(9, 4), layout="constrained")
        axes = figure.subplots()
        for name, curves in reversed(results.score_curves.items()):
            for stretch in stretches:
                points, scores = results.grid[stretch], curves[:, stretch].mean(axis=0)
                axes.plot(points, scores, color=colour[name], linewidth=2)
                axes.plot(points[-1], scores[-1], "o", color=colour[name], clip_on=False)
        axes.set(ylabel="score", xlabel="evaluations", ylim=(0, None))
        return _image(figure, axes, results)


def convergence_chart(
    results: Results, colour: dict[str, str], problems: list[int], floor: float
) -> str:
    """The median gap of those problems against evaluations, down to the last target."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(3, 2))
        axes = figure.add_axes((0.17, 0.14, 0.75, 0.82))
        for name, gaps in reversed(results.gap_curves.items()):
            median = np.maximum(np.median(gaps[problems], axis=0), floor)
            axes.plot(results.grid, np.log10(median), color=colour[name], linewidth=1.4)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, nbins=5, min_n_ticks=1))
        axes.yaxis.set_major_formatter("1e{x:.0f}")
        return _image(figure, axes, results)


def _image(figure: Figure, axes: Axes, results: Results) -> str:
    unit = "d" if results.study.budgets[0].per_variable else ""
    axes.set(xscale="log", xlim=results.grid[[0, -1]])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:g}{unit}"))
    axes.xaxis.set_minor_locator(NullLocator())
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
