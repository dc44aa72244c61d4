"""The sections that measure a speed target."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean, geometric_mean, median

import numpy as np

from probeselect import solve
from probeselect.benchmarks.problem import BBOB_TARGETS
from probeselect.benchmarks.timing import measure
from probeselect.benchmarks.timing.measure import Timed, in_fresh_python, timed
from probeselect.benchmarks.timing.problems import (
    OBJECTIVES,
    box,
    rastrigin,
    rosenbrock,
    wavy_design,
    wavy_fit,
)
from probeselect.benchmarks.timing.report import Report, Target, figure
from probeselect.benchmarks.timing.runners import PYCMA, Objective, through_solve
from probeselect.models import load_selector
from probeselect.models.selector import Member, Progress, Selector, Turn

REPEATS = 3  # of a short measurement; the least is the one that was disturbed least
SOLVED = float(BBOB_TARGETS.min())
LARGE_BUDGET = 20_000
# At 1000, a full covariance takes ten times as long, and needs far more evaluations to learn.
RIVALS = {100: tuple(PYCMA), 1000: ("pycma diagonal", "pycma VkD")}
# Variables, outputs, and the most milliseconds that an evaluation may cost.
OUTPUT_SIZES = ((10, 100, 3), (50, 10_000, 100))


def start_up(report: Report) -> None:
    def seconds(*arguments: str) -> float:
        return min(in_fresh_python(*arguments)[0] for _ in range(report.budget(7, least=1)))

    numpy = seconds("-c", "import numpy")
    for what, ours in {
        "`import probeselect`": seconds("-c", "import probeselect"),
        "`probeselect --help`": seconds("-m", "probeselect", "--help"),
    }.items():
        detail = f"{1e3 * ours:.0f} ms and {1e3 * numpy:.0f} ms"
        report.targets.append(Target(f"{what} over `import numpy`", ours / numpy, 2, detail=detail))


def short_runs(report: Report) -> None:
    _beside(report, "lq-cma", OBJECTIVES, 10, report.budget(2_500), limit=0.5, aim=0.25)


def long_runs(report: Report) -> None:
    _beside(report, "bipop", (rosenbrock, rastrigin), 10, report.budget(100_000), limit=1, aim=0.5)


def _beside(
    report: Report,
    peer: str,
    objectives: Sequence[Objective],
    dimension: int,
    budget: int,
    limit: float,
    aim: float | None = None,
) -> None:
    ours, theirs = (
        _microseconds([timed(runner, f, dimension, budget) for f in objectives], budget)
        for runner in ("solve", peer)
    )
    what = f"time over {peer}'s, d = {dimension}, {budget:,} evaluations"
    detail = f"{figure(ours)} and {figure(theirs)} µs an evaluation"
    report.targets.append(Target(what, ours / theirs, limit, aim=aim, detail=detail))


def _microseconds(runs: Sequence[Timed], budget: int) -> float:
    return 1e6 * fmean(run.seconds for run in runs) / budget


def many_variables(report: Report) -> None:
    rows, budget = [], report.budget(LARGE_BUDGET)
    for dimension, rivals in RIVALS.items():
        runs = {
            runner: [timed(runner, objective, dimension, budget) for objective in OBJECTIVES]
            for runner in ("solve", *rivals)
        }
        # Short runs at this size reach none of the score's targets, so values are compared.
        value = {name: geometric_mean(max(r.best, SOLVED) for r in runs[name]) for name in runs}
        best = min(rivals, key=lambda name: value[name])
        _beside(report, best, OBJECTIVES, dimension, budget, limit=1)
        what = f"best value over {best}'s, d = {dimension}, {budget:,} evaluations"
        detail = f"geometric means {figure(value['solve'])} and {figure(value[best])}"
        report.targets.append(Target(what, value["solve"] / value[best], 1, detail=detail))
        for name, own in runs.items():
            figures = [dimension, budget, _microseconds(own, budget), *(run.best for run in own)]
            rows.append([name, *map(figure, figures)])
    header = ["", "d", "budget", "µs an evaluation", *(f.__name__ for f in OBJECTIVES)]
    report.add_table("Time and best values with many variables", header, rows)


def scaling(report: Report) -> None:
    budget = report.budget(10_000)
    seconds = {b: timed("solve", rastrigin, 10, b).seconds for b in (budget, 10 * budget)}
    _tenfold(report, budget, seconds)


def million(report: Report) -> None:
    budget = report.budget(100_000)
    code = f"from {measure.__name__} import print_long_run; print_long_run({10 * budget})"
    longer, peak = map(float, in_fresh_python("-c", code)[1].split())
    shorter = timed("solve", rastrigin, 10, budget).seconds
    _tenfold(report, budget, {budget: shorter, 10 * budget: longer})
    what = f"peak memory, d = 10, {10 * budget:,} evaluations"
    report.targets.append(Target(what, peak / 1e6, 500, "MB", detail="the whole process"))


def _tenfold(report: Report, budget: int, seconds: Mapping[int, float]) -> None:
    what = f"time for {10 * budget:,} evaluations over {budget:,}, d = 10"
    longer, shorter = seconds[10 * budget], seconds[budget]
    detail = f"{figure(longer)} s and {figure(shorter)} s"
    report.targets.append(Target(what, longer / shorter, 12, detail=detail))


@dataclass(frozen=True)
class _Clocked:
    """A selector that notes how long each of its decisions takes."""

    selector: Selector
    seconds: list[float] = field(default_factory=list)

    @property
    def portfolio(self) -> Mapping[str, Member]:
        return self.selector.portfolio

    @property
    def shares(self) -> bool:
        return self.selector.shares

    def check(self, dimension: int, budget: int) -> None:
        self.selector.check(dimension, budget)

    def next_turn(self, progress: Progress) -> Turn:
        start = time.process_time()
        turn = self.selector.next_turn(progress)
        if turn.merits is not None:
            self.seconds.append(time.process_time() - start)
        return turn


def decisions(report: Report) -> None:
    measure.warm_up("solve")
    clocked, budget = _Clocked(load_selector("default")), report.budget(5_000, least=300)
    for objective in OBJECTIVES:
        through_solve(objective, 10, budget, selector=clocked)
    taken = [1e3 * seconds for seconds in clocked.seconds]
    what = f"slowest decision, d = 10, {budget:,} evaluations"
    detail = f"median {figure(median(taken))} ms, of {len(taken)}"
    report.targets.append(Target(what, max(taken), 2, "ms", detail=detail))


def journal(report: Report) -> None:
    budget = report.budget(5_000)
    pairs = [
        [timed(runner, rastrigin, 10, budget, repeat).seconds for runner in ("checkpoint", "solve")]
        for repeat in range(REPEATS)
    ]
    kept, plain = (1e6 * min(seconds) / budget for seconds in zip(*pairs, strict=True))
    detail = f"{figure(kept)} µs with it, {figure(plain)} without; waits for the disk not counted"
    what = "a journal's cost for an evaluation, d = 10"
    report.targets.append(Target(what, kept - plain, 50, "µs", detail=detail))


def outputs(report: Report) -> None:
    for dimension, count, limit in OUTPUT_SIZES:
        budget = report.budget(10 * dimension, least=dimension + 3)
        for kind, make in (("residuals", wavy_fit), ("constraints", wavy_design)):
            f = make(dimension, count)
            solve(make(2, count), 12, box(2), seed=0)
            run = partial(solve, f, budget, box(dimension), seed=0)
            own = measure.cpu_seconds(partial(f, np.zeros(dimension)))
            taken = 1e3 * (measure.cpu_seconds(run) / budget - own)
            what = f"an evaluation with {count:,} {kind}, d = {dimension}"
            report.targets.append(Target(what, taken, limit, "ms", detail=f"{budget} evaluations"))
