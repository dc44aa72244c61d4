"""Records the branches of many runs in the store, and gathers them into one table."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeselect.benchmarks.default.branches import record_branches
from probeselect.benchmarks.default.lessons import Lesson, lessons
from probeselect.benchmarks.options import check_workers
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.fingerprint import fingerprint, product_fingerprint
from probeselect.benchmarks.recording.runs import problem_fingerprint
from probeselect.benchmarks.recording.store import Job, Store
from probeselect.models.adaptive.selector import SCHEDULE


@dataclass(frozen=True)
class Branches:
    """A row for each branch and checkpoint. Rows with the same `contest`, from 0 up, compete."""

    features: Array
    score: Array
    scheduled: NDArray[np.bool_]
    contest: NDArray[np.intp]
    family: NDArray[np.str_]


def record(problems: int, folder: str | Path, workers: int) -> Branches:
    """Record whatever is missing of so many lessons, half from each series."""
    check_workers(workers)
    code = fingerprint(product_fingerprint(), record_branches, SCHEDULE)
    chosen = [*islice(lessons(False), problems // 2), *islice(lessons(True), problems // 2)]
    jobs = [_job(code, lesson) for lesson in chosen]
    with Store(folder, workers) as store:
        failures = store.record_missing(jobs)
        if failures:
            raise RuntimeError(f"{len(failures)} runs failed, with {set(failures.values())}")
        records = [store.get(job.key) or {} for job in jobs]
    return gather(chosen, records)


def gather(chosen: list[Lesson], records: list[dict[str, Any]]) -> Branches:
    kept = [(lesson, r) for lesson, r in zip(chosen, records, strict=True) if len(r["score"])]
    sizes = [len(r["score"]) for _, r in kept]

    def column(name: str) -> Any:
        return np.concatenate([r[name] for _, r in kept])

    labels = np.column_stack([np.repeat(np.arange(len(kept)), sizes), column("contest")])
    contest = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    family = np.repeat([lesson.recipe.family for lesson, _ in kept], sizes)
    return Branches(column("features"), column("score"), column("scheduled"), contest, family)


def _job(code: str, lesson: Lesson) -> Job:
    key = fingerprint(code, problem_fingerprint(lesson.recipe), lesson.moments, lesson.at_stalls)
    return Job(key, partial(record_branches, SCHEDULE, lesson))
