"""Results as tables of text, which the terminal and the page share."""

import math

import pandas as pd

from probeselect.benchmarks.comparing.scoreboard import Scoreboard

MOST_ERRORS = 3  # for each competitor; messages that hold a value are all different


def as_text(results: Scoreboard) -> str:
    """What the command prints."""
    first = results.study.competitors[0].name
    scores = results.table().map("{:.3f}".format).rename_axis(index=None, columns=None)
    parts = [summary(results), f"Score (share of targets reached)\n{scores.to_string()}"]
    titled = {
        f"{first} against each rival, with 95% intervals over {resampled(results)}": speedups,
        "Single best solver and oracle": gap_closed,
        "Crashes (each run is scored on what it had found by then)": crashes,
    }
    for title, build in titled.items():
        table = build(results)
        if not table.empty:
            parts.append(f"{title}\n{table.to_string(index=False)}")
    return "\n\n".join(parts)


def summary(results: Scoreboard) -> str:
    recipes = results.study.recipes
    suites = dict.fromkeys(recipe.name.partition("/")[0] for recipe in recipes)
    sizes = sorted({recipe.dimension for recipe in recipes})
    span = ", ".join(map(str, sizes)) if len(sizes) <= 4 else f"{sizes[0]} to {sizes[-1]}"
    functions = len({recipe.family for recipe in recipes})
    return (
        f"{', '.join(suites)}: {_count(len(recipes), 'problem')} "
        f"from {_count(functions, 'function')}, with d = {span}"
    )


def resampled(results: Scoreboard) -> str:
    return "functions" if results.families else "problems"


def speedups(results: Scoreboard) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "rival": row.rival,
            "budget": row.budget,
            "lead in score": _interval("{:+.3f}", row.lead, row.lead_low, row.lead_high),
            "speed-up": _interval("{:.2f}x", row.speedup, row.speedup_low, row.speedup_high),
        }
        for row in results.speedups().itertuples()
    )


def gap_closed(results: Scoreboard) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "budget": row.budget,
            "single best": f"{row.single_best} {row.single_best_score:.3f}",
            "oracle": f"{row.oracle_score:.3f}",
            "selector": f"{row.selector} {row.score:.3f}" if row.selector else None,
            "gap closed": _closed(row.closed, row.outside) if row.selector else None,
        }
        for row in results.gap_closed().itertuples()
    )
    return table.dropna(axis="columns")


def crashes(results: Scoreboard) -> pd.DataFrame:
    errors = results.crashes().sort_values("problems", ascending=False, kind="stable")
    shown = errors.groupby("solver").head(MOST_ERRORS)
    return shown[["solver", "problems", "first", "error"]].rename(columns={"first": "such as"})


def _closed(share: float, outside: str) -> str:
    if math.isnan(share):
        return "no gap"
    if round(share, 2) <= 1:
        return f"{share:.0%}"
    cause = f"has solvers outside the study: {outside}" if outside else "combines them in one run"
    return f"{share:.0%} (the selector {cause})"


def _interval(style: str, estimate: float, low: float, high: float) -> str:
    if math.isnan(estimate):
        return "-"
    spread = "" if math.isnan(low) else f" ({style.format(low)} to {style.format(high)})"
    return style.format(estimate) + spread


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
