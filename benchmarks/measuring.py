"""For the published tables: scores with a row for each problem, and leads with their intervals."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from probeselect.benchmarks.bootstrap import paired_bootstrap
from probeselect.benchmarks.harness import benchmark


@dataclass(frozen=True)
class Bench:
    """`work` holds `benchmark`'s options for the store and the workers."""

    work: dict[str, Any]

    def rows(self, problems: dict[str, Any], solvers: Any, budgets: Any) -> pd.DataFrame:
        """The rows of `scores.csv`. Nothing is published from a run that crashed."""
        results = benchmark(solvers=solvers, budget=budgets, **problems, **self.work)
        if len(crashes := results.crashes()):
            raise RuntimeError(f"Some runs crashed:\n{crashes}")
        return results.scores

    def scores(
        self, problems: dict[str, Any], solvers: Any, budgets: Iterable[int]
    ) -> pd.DataFrame:
        """Rows by family and problem, and columns by evaluations a variable and solver."""
        names = {f"{budget}d": budget for budget in sorted(set(budgets))}
        rows = self.rows(problems, solvers, list(names))
        return by_problem(rows.assign(budget=rows.budget.map(names)))


def by_problem(rows: pd.DataFrame, column: str = "score") -> pd.DataFrame:
    return rows.pivot_table(column, ["family", "problem"], ["budget", "solver"], sort=False)


def lead(ours: pd.Series, theirs: pd.Series) -> str:
    """The mean difference, with a 95% interval from resampling whole families."""
    difference = ours - theirs
    interval = paired_bootstrap(difference, groups=difference.index.get_level_values("family"))
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*interval)
