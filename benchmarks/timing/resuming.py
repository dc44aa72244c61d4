"""What it costs to carry on from a long journal: in time, and in score."""

import shutil
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory
from typing import Any

from probeselect import Optimizer, solve
from probeselect.benchmarks.problem import BBOB_TARGETS
from probeselect.benchmarks.timing import measure
from probeselect.benchmarks.timing.problems import box, rastrigin, wavy_fit
from probeselect.benchmarks.timing.report import Report, Target, figure
from probeselect.benchmarks.timing.runners import SEED

BUDGET, BROKEN_AT = 10_000, 6_000
# BBOB's functions that a run in 10 variables has seldom solved by then, at an instance for tuning.
UNSOLVED, INSTANCE = (3, 4, 7, 13, *range(15, 25)), 101


def resume(report: Report) -> None:
    measure.warm_up("checkpoint")
    budget = report.budget(BUDGET)
    objectives: dict[str, Any] = {"Rastrigin": rastrigin, "a fit of 20 residuals": wavy_fit(10, 20)}
    for name, f in objectives.items():
        with TemporaryDirectory() as folder:
            run = partial(solve, f, budget, box(10), seed=SEED, checkpoint=Path(folder, "journal"))
            first, again = measure.cpu_seconds(run), measure.cpu_seconds(run)
        what = f"resuming over the run's own time, {name}, d = 10, {budget:,} evaluations"
        detail = f"{figure(again)} s and {figure(first)} s"
        report.targets.append(Target(what, again / first, 0.25, detail=detail))


def score(report: Report) -> None:
    import ioh

    budget, broken_at = report.budget(BUDGET), report.budget(BROKEN_AT)
    rows = [scores(ioh.get_problem(n, INSTANCE, 10), budget, broken_at) for n in UNSOLVED]
    error = stdev(row[2] - row[1] for row in rows) / len(rows) ** 0.5
    report.add_table(
        f"Scores on {len(rows)} hard BBOB functions, d = 10, {budget:,} evaluations",
        [f"after {broken_at:,}", "unbroken", "resumed there", "standard error of the difference"],
        [[f"{x:.3f}" for x in (*map(fmean, zip(*rows, strict=True)), error)]],
    )


def scores(problem: Any, budget: int, broken_at: int) -> list[float]:
    """At the break, at the end, and at the end of a run that resumes from the break."""
    begin = partial(Optimizer, budget, box(problem.meta_data.n_variables), seed=SEED)

    def score_after(optimizer: Optimizer, count: int) -> float:
        while not optimizer.done and optimizer.run.count < count:
            points = optimizer.ask()
            optimizer.tell(points, [problem(x) for x in points])
        return float((optimizer.result().fun - problem.optimum.y <= BBOB_TARGETS).mean())

    with TemporaryDirectory() as folder:
        journal, copy = Path(folder, "journal"), Path(folder, "copy")
        with begin(checkpoint=journal) as optimizer:
            at_break = score_after(optimizer, broken_at)
            shutil.copy(journal, copy)
            unbroken = score_after(optimizer, budget)
        with begin(checkpoint=copy) as optimizer:
            return [at_break, unbroken, score_after(optimizer, budget)]
