"""Runs in IOHprofiler's format, which IOHanalyzer and iohinspector read."""

import json
import re
import shutil
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from probeselect.benchmarks.comparing.scores import Scorer
from probeselect.benchmarks.comparing.study import Runs, Study
from probeselect.benchmarks.recording.runs import Trace


def write_ioh_logs(study: Study, measured: Iterable[tuple[Scorer, Runs]], folder: Path) -> None:
    """Replace `folder` by the runs at the largest budget, with gaps as their values."""
    if folder.exists():
        shutil.rmtree(folder)
    ids = _function_ids([recipe.family for recipe in study.recipes])
    version = metadata.version("ioh")
    indexes: dict[Path, dict[str, Any]] = {}
    for scorer, runs in measured:
        recipe = scorer.recipe
        number = ids[recipe.family]
        for place, (name, by_budget) in enumerate(runs.items(), start=1):
            run = by_budget[study.budgets[-1]]
            if not len(run.values):  # the format cannot hold a run without a finite value
                continue
            home = folder / f"{place}-{re.sub(r'[^A-Za-z0-9-]', '_', name)[-40:]}"
            data = f"data_f{number}/IOHprofiler_f{number}_DIM{recipe.dimension}.dat"
            summary = _append_run(home / data, scorer, run)
            index = indexes.setdefault(
                home / f"IOHprofiler_f{number}.json",
                {
                    "version": version,
                    "suite": recipe.name.partition("/")[0],
                    "function_id": number,
                    "function_name": recipe.family,
                    "maximization": False,
                    "algorithm": {"name": name, "info": f"budget {study.budgets[-1]}"},
                    "attributes": ["evaluations", "raw_y"],
                    "scenarios": {},
                },
            )
            scenario = {"dimension": recipe.dimension, "path": data, "runs": []}
            index["scenarios"].setdefault(data, scenario)["runs"].append(summary)
    for path, index in indexes.items():
        path.write_text(json.dumps(index | {"scenarios": list(index["scenarios"].values())}))


def _function_ids(families: list[str]) -> dict[str, int]:
    """BBOB's own numbers, or else a number for each family in turn."""
    if all(re.fullmatch(r"f[1-9][0-9]?", family) for family in families):
        return {family: int(family[1:]) for family in families}
    return {family: number for number, family in enumerate(dict.fromkeys(families), start=1)}


def _append_run(path: Path, scorer: Scorer, run: Trace) -> dict[str, Any]:
    gaps = dict(zip(run.evaluations.tolist(), scorer.gap(run.values).tolist(), strict=True))
    found_at = min(gaps, key=gaps.__getitem__)
    gaps.setdefault(run.spent, gaps[max(gaps)])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        log.write("evaluations raw_y\n")
        log.writelines(f"{evaluation} {gap!r}\n" for evaluation, gap in gaps.items())
    best = {"evals": found_at, "y": gaps[found_at], "x": []}
    return {"instance": scorer.recipe.instance, "evals": run.spent, "best": best}
