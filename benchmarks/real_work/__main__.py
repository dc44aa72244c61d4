"""Measure constraints, noise, mixed variables or parallel work, and print a Markdown table."""

import argparse
from collections.abc import Callable, Sequence

from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.options import add_work_options, listed, work_options
from probeselect.benchmarks.real_work import tables
from probeselect.benchmarks.real_work.throughput import throughput
from probeselect.benchmarks.report.markdown import markdown

PARTS: dict[str, Callable[..., tables.Rows]] = {
    "constraints": tables.constraints,
    "noise": tables.noise,
    "mixed": tables.mixed,
    "throughput": throughput,
    "rounds": tables.rounds,
    "asynchronous": tables.asynchronous,
}
FIRST_TUNING_INSTANCE = 101


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument(
        "--seeds", type=int, help="instances of each problem (default 3; 1 for asynchronous)"
    )
    parser.add_argument("--tuning", action="store_true", help="use the instances from 101 up")
    group = parser.add_argument_group("for asynchronous")
    group.add_argument(
        "--full", action="store_true", help="34 families for 12, and Optuna at both times"
    )
    group.add_argument(
        "--solvers",
        type=listed,
        default=",".join(tables.ASYNCHRONOUS),
        help="the first is compared with the rest (default: %(default)s)",
    )
    add_work_options(parser)
    parser.set_defaults(store="runs/study")
    arguments = parser.parse_args(argv)
    count, more = 3, {}
    if arguments.part == "asynchronous":
        count, more = 1, {"full": arguments.full, "solvers": arguments.solvers}
    count = count if arguments.seeds is None else arguments.seeds
    if count < 1:
        parser.error("--seeds must be 1 or more")
    first = FIRST_TUNING_INSTANCE if arguments.tuning else 1
    rows = PARTS[arguments.part](
        Bench(work_options(arguments)), range(first, first + count), **more
    )
    print(markdown(list(rows)))


if __name__ == "__main__":
    main()
