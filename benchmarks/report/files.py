"""Writing `scores.csv` and `report.html`."""

from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

from probeselect.benchmarks.comparing import tables
from probeselect.benchmarks.comparing.results import Results
from probeselect.benchmarks.report import charts
from probeselect.benchmarks.report.spreadsheet import write_csv
from probeselect.benchmarks.report.templates import templates_in


def write_files(results: Results, folder: Path) -> None:
    write_csv(results.scores, folder / "scores.csv")
    (folder / "report.html").write_text(_page(results), encoding="utf-8")


def _page(results: Results) -> str:
    templates = templates_in(Path(__file__).parent)
    study = results.study
    members = list(results.shares.member.unique()) if len(results.shares) else []
    colour = charts.colours([*(competitor.name for competitor in study.competitors), *members])
    return templates.get_template("report.html.jinja").render(
        study=study,
        version=metadata.version("probeselect"),
        summary=tables.summary(results),
        resampled=tables.resampled(results),
        colour=colour,
        members=members,
        scores=results.table(),
        score_chart=charts.score_chart(results, colour),
        speedups=zip(tables.speedups(results).values, results.speedups().itertuples(), strict=True),
        gap_closed=tables.gap_closed(results),
        crashes=tables.crashes(results),
        choices=_choices(results),
        convergence=_convergence(results, colour),
        running_times=_running_times(results),
    )


def _choices(results: Results) -> dict[str, list[dict[str, Any]]]:
    """For each selector and function: its solvers' shares of the evaluations, and last choices."""
    if results.shares.empty:
        return {}
    cell = ["solver", "family", "dimension"]
    longest = results.scores[results.scores.budget == str(results.study.budgets[-1])]
    runs = longest.groupby(cell, sort=False)
    choices = defaultdict(list)
    for (selector, family, dimension), shares in results.shares.groupby(cell, sort=False):
        own = runs.get_group((selector, family, dimension))
        choices[selector].append(
            {
                "family": family,
                "dimension": dimension,
                "shares": shares.groupby("member").share.sum() / shares.share.sum(),
                "chosen": own.chosen[own.chosen != ""].value_counts(),
                "score": own.score.mean(),
            }
        )
    return choices


def _convergence(results: Results, colour: dict[str, str]) -> dict[tuple[str, int], str]:
    problems = defaultdict(list)
    for index, recipe in enumerate(results.study.recipes):
        problems[recipe.family, recipe.dimension].append(index)
    floors = results.hits.groupby("family").target.min()
    return {
        (family, dimension): charts.convergence_chart(results, colour, indexes, floors[family])
        for (family, dimension), indexes in problems.items()
    }


def _running_times(results: Results) -> dict[str, Any]:
    """For the middle and the last target, a group of rows for each function."""
    return {
        level: list(times.groupby(["family", "dimension", "target"], sort=False))
        for level, times in results.running_times().groupby("level", sort=False)
    }
