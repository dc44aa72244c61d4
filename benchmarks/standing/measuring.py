"""Scores as a table with a row for each problem, and leads with their intervals."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from probeselect.benchmarks.bootstrap import paired_bootstrap
from probeselect.benchmarks.comparing.harness import benchmark


@dataclass(frozen=True)
class Recorder:
    """`work` holds `benchmark`'s options for the store and the workers."""

    work: dict[str, Any]

    def scores(
        self, problems: dict[str, Any], solvers: Any, budgets: Iterable[int]
    ) -> pd.DataFrame:
        """Rows by family and problem, and columns by budget and solver."""
        names = {f"{budget}d": budget for budget in sorted(set(budgets))}
        results = benchmark(solvers=solvers, budget=list(names), **problems, **self.work)
        if len(crashes := results.crashes()):
            raise RuntimeError(f"Some runs crashed:\n{crashes}")
        rows = results.scores.assign(budget=results.scores.budget.map(names))
        return rows.pivot_table("score", ["family", "problem"], ["budget", "solver"], sort=False)


def lead(ours: pd.Series, theirs: pd.Series) -> str:
    """The mean difference, with a 95% interval from resampling whole families."""
    difference = ours - theirs
    interval = paired_bootstrap(difference, groups=difference.index.get_level_values("family"))
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*interval)
