"""The README's plot of score against budget."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.report.charts import STYLE, colours
from probeselect.benchmarks.standing.cells import BUDGETS, MAIN, PEERS


def save_plot(bench: Bench, path: Path) -> None:
    colour = colours(["default", *PEERS])
    longer = (*BUDGETS, 2 * BUDGETS[-1])
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(10, 3.4), layout="constrained")
        for axes, cells in zip(figure.subplots(1, len(MAIN), sharey=True), MAIN, strict=True):
            for solvers, budgets in ((["default"], BUDGETS), (PEERS, longer)):
                means = bench.scores(cells.problems, solvers, budgets).mean().unstack()
                for name in solvers:
                    ours = name == "default"
                    style = {"lw": 2.6, "zorder": 3, "marker": "o"} if ours else {"lw": 1.2}
                    label = "probeselect" if ours else name
                    axes.plot(means[name].sort_index(), color=colour[name], label=label, **style)
            kind = "problems" if cells.problems["suite"] == "applied" else "instances"
            axes.set(title=f"{cells.label} (unseen {kind})", xscale="log", ylim=(0, 1))
            axes.set_xticks(longer, map(str, longer))
            axes.set_xlabel("evaluations per variable")
            axes.minorticks_off()
        figure.axes[0].set_ylabel("share of targets reached")
        legend = axes.get_legend_handles_labels()
        figure.legend(*legend, loc="outside lower center", ncols=len(colour), frameon=False)
        figure.savefig(path, dpi=130)
