"""Tunes the fixed schedule on the problems that the default learns from, and prints the result.

Every run draws each setting at random from those still in the race. Runs on a problem are compared
with each other, so a few thousand of them measure all the settings at once.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from probeselect.benchmarks.problem import Recipe
from probeselect.benchmarks.recording.store import Store
from probeselect.benchmarks.suites import load_suite
from probeselect.benchmarks.training.adaptive.exploring import record_plain
from probeselect.benchmarks.training.adaptive.ground import Ground, Order, tasks_of
from probeselect.models.adaptive.selector import SCHEDULE, Adaptive

RUNS_A_PROBLEM = 4
FIRST_INSTANCE = 1001
# A setting leaves the race when it trails the best by this many standard errors. With dozens of
# settings, chance alone would drop several at fewer.
BEATEN = 3.0
FACTORS = (1.0, 0.3, 3.0)
# What a solver without a share is tried with.
NEW_SHARES = (0.0, 0.5, 2.0)
OPENINGS = (
    ("line", "trust", "bfgs"), ("line", "bfgs", "lqcma"), ("trust", "line"),
    ("gp", "trust", "line"), ("trust", "line", "bfgs", "lqcma"),
)  # fmt: skip
TUNED_OPENINGS = {"": ("box", "guess", "wide", "bbob", "manyaffine"), "rough": ("rough",)}


class Knob(NamedTuple):
    """The `opening` of the trait `name`, or of all runs if that is empty; or a field of a slot."""

    field: str
    name: str


Levels = Mapping[Knob, Sequence[Any]]


def first_levels(selector: Adaptive) -> dict[Knob, list[Any]]:
    """Each knob's present setting comes first."""
    schedule = selector.schedule
    levels: dict[Knob, list[Any]] = {}
    for trait in TUNED_OPENINGS:
        present = schedule.variations[trait].opening if trait else schedule.opening
        levels[Knob("opening", trait)] = list(dict.fromkeys([present, *OPENINGS]))
    for name, slot in schedule.slots.items():
        if slot.due is None:
            shares = [slot.share * factor for factor in FACTORS] if slot.share else NEW_SHARES
            levels[Knob("share", name)] = list(shares)
            levels[Knob("patience", name)] = [slot.patience * factor for factor in FACTORS]
    return levels


def with_settings(selector: Adaptive, settings: Mapping[Knob, Any]) -> Adaptive:
    schedule = selector.schedule
    opening, slots, variations = schedule.opening, dict(schedule.slots), dict(schedule.variations)
    for (field, name), value in settings.items():
        if field != "opening":
            slots[name] = replace(slots[name], **{field: value})
        elif name:
            variations[name] = replace(variations[name], opening=value)
        else:
            opening = value
    tuned = replace(schedule, opening=opening, slots=slots, variations=variations)
    return replace(selector, schedule=tuned)


def record_draws(
    selector: Adaptive, levels: Levels, recipe: Recipe, budget: int, seeds: Sequence[int]
) -> dict[str, Any]:
    """Runs with the same seed, and each with its own draw of settings."""
    rng, runs, drawn = np.random.default_rng(seeds), [], []
    # Dealt without replacement, so that the runs differ in every knob.
    deals = [np.resize(rng.permutation(len(own)), len(seeds)) for own in levels.values()]
    for draw in np.transpose([rng.permutation(deal) for deal in deals]):
        settings = {knob: own[i] for (knob, own), i in zip(levels.items(), draw, strict=True)}
        runs.append(record_plain(with_settings(selector, settings), recipe, budget, seeds[:1]))
        drawn.append([str(value) for value in settings.values()])
    ends = {part: [run[part][0] for run in runs] for part in ("early", "final", "error")}
    return ends | {"witnesses": runs[0]["witnesses"], "drawn": drawn}


def effects(runs: pd.DataFrame, knob: Knob, levels: Sequence[Any]) -> pd.DataFrame:
    """By how much each level's runs beat the others on their problems, with a standard error."""
    if knob.field == "opening":
        runs = runs[runs.track.isin(TUNED_OPENINGS[knob.name])]
    runs = runs[runs[str(knob)].isin(map(str, levels))]
    by_task = runs.groupby("task").score
    count = by_task.transform("size")
    lead = ((runs.score - by_task.transform("mean")) * count / (count - 1)).dropna()
    table = lead.groupby(runs[str(knob)]).agg(["mean", "sem"]).reindex(map(str, levels))
    return table.reset_index(drop=True).fillna({"mean": 0.0, "sem": np.inf})


def tune(selector: Adaptive, ground: Ground, rounds: int, instances: int) -> dict[Knob, Any]:
    """The best setting of each knob whose present one has been beaten."""
    levels, rows = first_levels(selector), []
    for number in range(rounds):
        first = FIRST_INSTANCE + number * instances
        recipes = load_suite("blend-training", instances=range(first, first + instances))
        tasks = tasks_of(recipes, None)
        order = Order(record_draws, (selector, levels), tasks, "tuning", RUNS_A_PROBLEM)
        for task, record in zip(tasks, ground.record([order])[0], strict=True):
            labels = {"task": task.recipe.name, "track": getattr(task.recipe, "track", "")}
            scores = ground.smooth_score(task, record["final"])
            for score, drawn in zip(scores, record["drawn"].tolist(), strict=True):
                settings = zip(map(str, levels), drawn, strict=True)
                rows.append({**labels, "score": score, **dict(settings)})
        runs = pd.DataFrame(rows)
        levels = {knob: survivors(runs, knob, own) for knob, own in levels.items()}
    present = first_levels(selector)
    return {knob: own[0] for knob, own in levels.items() if present[knob][0] not in own}


def survivors(runs: pd.DataFrame, knob: Knob, levels: Sequence[Any]) -> list[Any]:
    """The levels that are not clearly beaten, the best first."""
    table = effects(runs, knob, levels).sort_values("mean", ascending=False)
    found = [f"{levels[i]} {lead:+.3f} ({error:.3f})" for i, lead, error in table.itertuples()]
    print(*knob, *found, sep="  ")
    best = table.iloc[0]
    beaten = best["mean"] - table["mean"] > BEATEN * np.hypot(best["sem"], table["sem"])
    return [levels[i] for i in table.index[~beaten]]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="each drops beaten settings (2)")
    parser.add_argument("--instances", type=int, default=4, help="a round, of 100 problems (4)")
    parser.add_argument("--store", default="runs/schedule", help="the folder of recorded runs")
    parser.add_argument("--workers", type=int, default=-1, help="processes (every core)")
    arguments = parser.parse_args(argv)
    with Store(arguments.store, arguments.workers) as store:
        changes = tune(SCHEDULE, Ground(store, seed=0), arguments.rounds, arguments.instances)
    print("Changes for models/adaptive/plan.py:" if changes else "No change is clearly better.")
    for knob, value in changes.items():
        print(f"  {knob.field} {knob.name}: {value}")


if __name__ == "__main__":
    main()
