"""`probeselect benchmark`: compare competitors on a suite."""

import argparse
from pathlib import Path

from probeselect import benchmarks
from probeselect.benchmarks.options import add_work_options, work_options
from probeselect.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--solvers",
        default="default,cma,pso,de",
        help="selectors, selector files, single solvers, module:attribute for your own, and "
        "peers such as bipop, lq-cma, slsqp and optuna; the first is compared "
        "with the rest (default: %(default)s)",
    )
    parser.add_argument(
        "--budget",
        default="1000d",
        help="evaluations for each run, such as 5000, 1000d or 100d,1000d (default: %(default)s)",
    )
    parser.add_argument(
        "--out",
        default="study",
        help="folder for scores.csv, report.html and the recorded runs (default: %(default)s)",
    )
    parser.add_argument(
        "--ioh-logs", action="store_true", help="also write the runs in IOHprofiler's format"
    )
    options.add_suite_options(parser)
    add_work_options(parser)


def run(arguments: argparse.Namespace) -> int:
    results = benchmarks.benchmark(
        solvers=arguments.solvers,
        budget=arguments.budget,
        out=arguments.out,
        ioh_logs=arguments.ioh_logs,
        **options.suite_options(arguments),
        **work_options(arguments),
    )
    print(results)
    print(f"\nWrote {Path(arguments.out, 'report.html')} and {Path(arguments.out, 'scores.csv')}")
    nothing_ran = (results.scores.error != "").all()
    return 1 if nothing_ran else 0
