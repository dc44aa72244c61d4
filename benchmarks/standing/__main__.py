"""Record the published comparisons, resumably, and print them as Markdown tables."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.options import add_work_options, work_options
from probeselect.benchmarks.standing import tables
from probeselect.benchmarks.standing.plot import save_plot

TABLES: dict[str, Callable[[Bench], str]] = {
    "peers": tables.against_peers,
    "outlying": tables.outlying,
    "tracks": tables.tracks,
    "tracks-tuning": partial(tables.tracks, suffix="-tuning"),
    "ablation": tables.ablation,
    "learning": tables.learning,
}


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--plot", type=Path, help="also draw score against budget in this file")
    add_work_options(parser)
    parser.set_defaults(store="runs/study")
    arguments = parser.parse_args()
    bench = Bench(work_options(arguments))
    for name in arguments.tables:
        print(TABLES[name](bench), end="\n\n", flush=True)
    if arguments.plot:
        save_plot(bench, arguments.plot)


if __name__ == "__main__":
    main()
