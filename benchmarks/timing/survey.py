"""The sections that time every way in, at every size."""

from functools import partial
from itertools import product
from tempfile import TemporaryDirectory

from probeselect.benchmarks.harness import benchmark
from probeselect.benchmarks.problem import Problem
from probeselect.benchmarks.timing.measure import cpu_seconds, timed
from probeselect.benchmarks.timing.problems import OBJECTIVES, box, rastrigin
from probeselect.benchmarks.timing.report import Report, figure
from probeselect.benchmarks.timing.runners import ENTRIES
from probeselect.benchmarks.training import train

DIMENSIONS = (2, 10, 100, 1000)
# With the long runs of the targets' sections, these span three orders of magnitude.
BUDGETS = (100, 2_000)
STUDY_BUDGETS = (100, 500)
STUDY_PORTFOLIO = ("cma", "pso", "de")


def entries(report: Report) -> None:
    runners = [*ENTRIES, "bipop", "pycma diagonal", "scipy-de"]
    rows = []
    for dimension, budget in product(DIMENSIONS, sorted({report.budget(b) for b in BUDGETS})):
        seconds = [timed(runner, rastrigin, dimension, budget).seconds for runner in runners]
        rows.append([figure(n) for n in (dimension, budget, *(1e6 * s / budget for s in seconds))])
    report.add_table("Microseconds an evaluation, on Rastrigin", ["d", "budget", *runners], rows)


def studies(report: Report) -> None:
    budgets = sorted({report.budget(budget, least=STUDY_BUDGETS[0]) for budget in STUDY_BUDGETS})
    _study(DIMENSIONS[0], budgets[0])  # pays for the imports
    rows = [
        [figure(n) for n in (dimension, budget, *_study(dimension, budget))]
        for dimension, budget in product(DIMENSIONS, budgets)
    ]
    report.add_table(
        f"Seconds to run {', '.join(STUDY_PORTFOLIO)} on two problems, with one worker",
        ["d", "budget", "benchmark", "train, once"],
        rows,
    )


def _study(dimension: int, budget: int) -> list[float]:
    suite = [Problem(f.__name__, f, bounds=box(dimension)) for f in OBJECTIVES[1:]]
    seconds = []
    for verb in (benchmark, partial(train, kind="once")):
        with TemporaryDirectory() as store:
            call = partial(verb, suite, solvers=STUDY_PORTFOLIO, budget=budget, store=store)
            seconds.append(cpu_seconds(partial(call, workers=1, progress=False)))
    return seconds
