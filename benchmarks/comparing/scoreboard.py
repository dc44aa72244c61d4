"""What a study found: its scores, and the comparisons drawn from them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from probeselect.benchmarks.bootstrap import Interval, paired_bootstrap
from probeselect.benchmarks.comparing.scores import Row, Scorer, grid
from probeselect.benchmarks.comparing.study import Runs, Study
from probeselect.benchmarks.problem import Array

FEWEST_FAMILIES = 10  # with fewer to draw from, a bootstrap's intervals are too narrow
SAME_SCORE = 1e-12  # means of equal scores differ by rounding


@dataclass(frozen=True, repr=False)
class Scoreboard:
    """A study's scores.

    Attributes
    ----------
    scores
        A row for each competitor, problem and budget: the contents of `scores.csv`.
    hits, shares
        At the largest budget, each run's time to two targets, and each selector's use of solvers.
    score_curves, gap_curves
        By competitor, a row for each problem and a column for each point of `grid`.
    """

    study: Study
    scores: pd.DataFrame
    hits: pd.DataFrame
    shares: pd.DataFrame
    score_curves: dict[str, Array]
    gap_curves: dict[str, Array]

    @classmethod
    def of(cls, study: Study, measured: Iterable[tuple[Scorer, Runs]]) -> Self:
        rows: list[Row] = []
        hits: list[Row] = []
        shares: list[Row] = []
        shape = len(study.recipes), len(grid(study.budgets))
        score_curves = {competitor.name: np.empty(shape) for competitor in study.competitors}
        gap_curves = {competitor.name: np.empty(shape) for competitor in study.competitors}
        for index, (scorer, runs) in enumerate(measured):
            for name, by_budget in runs.items():
                longest = by_budget[study.budgets[-1]]
                rows += [scorer.row(name, budget, run) for budget, run in by_budget.items()]
                hits += scorer.hits(name, longest)
                shares += scorer.shares(name, longest)
                score_curves[name][index] = scorer.score(scorer.curve(by_budget))
                gap_curves[name][index] = scorer.gap(
                    scorer.curve(dict.fromkeys(by_budget, longest))
                )
        tables = [pd.DataFrame(table) for table in (rows, hits, shares)]
        return cls(study, tables[0], tables[1], tables[2], score_curves, gap_curves)

    @cached_property
    def grid(self) -> Array:
        return grid(self.study.budgets)

    @cached_property
    def families(self) -> list[str] | None:
        """Each problem's family, if there are enough for intervals to resample them whole."""
        families = [recipe.family for recipe in self.study.recipes]
        return families if len(set(families)) >= FEWEST_FAMILIES else None

    def table(self) -> pd.DataFrame:
        """The mean score of each competitor at each budget."""
        return self.scores.pivot_table("score", "solver", "budget", sort=False)

    def crashes(self) -> pd.DataFrame:
        """For each competitor and error: on how many problems, and the first of them."""
        crashed = self.scores[self.scores.error != ""]
        groups = crashed.groupby(["solver", "error"], sort=False).problem
        return groups.agg(problems="nunique", first="first").reset_index()

    def speedups(self, solver: str | None = None) -> pd.DataFrame:
        """How one competitor, by default the first, compares with each other at each budget.

        `lead` is its score less the rival's. `speedup` is the evaluations that the rival needs to
        reach its score, over those that it needs itself. Where the rival never gets so far, the
        rival's own best score is the mark. Each has a 95% interval in `_low` and `_high`.
        """
        solver = solver or self.study.competitors[0].name
        own = self.score_curves[solver]
        rows = []
        for rival, curves in self.score_curves.items():
            for budget in self.study.budgets if rival != solver else ():
                column = int(np.searchsorted(self.grid, budget.count))
                lead = paired_bootstrap(own[:, column] - curves[:, column], groups=self.families)
                speedup = paired_bootstrap(
                    np.stack([own, curves], axis=1),
                    partial(_speedup, self.grid, column),
                    groups=self.families,
                )
                labels = {"solver": solver, "rival": rival, "budget": str(budget)}
                rows.append(labels | _columns("lead", lead) | _columns("speedup", speedup))
        return pd.DataFrame(rows)

    def gap_closed(self) -> pd.DataFrame:
        """At each budget: the single best solver, the oracle, and each selector between them.

        Both come from the study's single solvers, of which it takes two. The oracle has the best
        of their runs on each problem. `closed` is 0 at the single best's score and 1 at the
        oracle's, and NaN where those are equal or the study has no selector. It can pass 1: a
        selector may combine solvers in one run, and `outside` names those that the study lacks.
        """
        kinds = {competitor.name: competitor.kind for competitor in self.study.competitors}
        singles = [name for name, kind in kinds.items() if kind == "solver"]
        selectors = [name for name, kind in kinds.items() if kind == "selector"]
        members = {competitor.name: competitor.members for competitor in self.study.competitors}
        studied = {member for name in singles for member in members[name]}
        rows = []
        for budget in self.study.budgets if len(singles) > 1 else ():
            at_budget = self.scores[self.scores.budget == str(budget)]
            scores = at_budget.pivot(index="problem", columns="solver", values="score")
            best = scores[singles].mean().idxmax()
            floor, oracle = scores[best].mean(), scores[singles].max(axis=1).mean()
            gap = oracle - floor if oracle - floor > SAME_SCORE else math.nan
            for selector in selectors or [""]:
                score = scores[selector].mean() if selector else math.nan
                rows.append(
                    {
                        "budget": str(budget),
                        "single_best": best,
                        "single_best_score": floor,
                        "oracle_score": oracle,
                        "selector": selector,
                        "score": score,
                        "closed": (score - floor) / gap,
                        "outside": ", ".join(
                            m for m in members.get(selector, ()) if m not in studied
                        ),
                    }
                )
        return pd.DataFrame(rows)

    def running_times(self) -> pd.DataFrame:
        """Expected running time to the middle and the last target, by family and dimension.

        It is all the evaluations spent before the target, in failed runs too, over the number of
        runs that reached it; inf if none did.
        """
        groups = self.hits.groupby(["level", "family", "dimension", "target", "solver"], sort=False)
        times = groups.agg(
            spent=("spent", "sum"), reached=("reached", "sum"), runs=("reached", "size")
        )
        times["ert"] = (times.spent / times.reached).fillna(math.inf)
        return times.drop(columns="spent").reset_index()


def _columns(name: str, interval: Interval) -> Row:
    return {name: interval.estimate, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _speedup(points: Array, column: int, curves: Array) -> float:
    own, rival = curves
    mark = min(own[column], rival.max()) - SAME_SCORE
    if mark <= 0:
        return math.nan
    return _first_reach(points, rival, mark) / _first_reach(points, own, mark)


def _first_reach(points: Array, curve: Array, mark: float) -> float:
    after = int(np.argmax(curve >= mark))
    step = slice(max(after - 1, 0), after + 1)
    return float(np.interp(mark, curve[step], points[step]))
