"""Record the published comparisons, resumably, and print them as Markdown tables."""

import argparse
from collections.abc import Callable
from pathlib import Path

from probeselect.benchmarks.measuring import Bench
from probeselect.benchmarks.options import add_work_options, listed, work_options
from probeselect.benchmarks.standing import tables
from probeselect.benchmarks.standing.cells import TRACKS
from probeselect.benchmarks.standing.plot import save_plot
from probeselect.benchmarks.standing.selection import selection
from probeselect.options import unknown

TABLES: dict[str, Callable[[Bench], str]] = {
    "peers": tables.against_peers,
    "outlying": tables.outlying,
    "ablation": tables.ablation,
}
SHARES = ("tracks", "tracks-tuning", "selection", "selection-tuning")


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("tables", nargs="+", choices=[*TABLES, *SHARES])
    parser.add_argument("--plot", type=Path, help="also draw score against budget in this file")
    group = parser.add_argument_group("the tracks' tables")
    group.add_argument("--tracks", type=listed, default=[], help="such as box,guess (default: all)")
    ours = group.add_mutually_exclusive_group()
    ours.add_argument(
        "--solvers", type=listed, default=["default"], help="ours; the leads are the first one's"
    )
    ours.add_argument("--peers-only", action="store_true", help="record and list only the peers")
    add_work_options(parser)
    parser.set_defaults(store="runs/study")
    arguments = parser.parse_args()
    known = [cells.label for cells in TRACKS]
    for track in set(arguments.tracks).difference(known):
        parser.error(unknown("track", track, known))
    solvers = [] if arguments.peers_only else arguments.solvers
    bench = Bench(work_options(arguments))
    for name in arguments.tables:
        if name in SHARES:
            kind, dash, share = name.partition("-")
            shares = tables.shares_of(dash + share, arguments.tracks)
            table = (
                tables.tracks(bench, shares, solvers)
                if kind == "tracks"
                else selection(bench, shares)
            )
        else:
            table = TABLES[name](bench)
        print(table, end="\n\n", flush=True)
    if arguments.plot:
        save_plot(bench, arguments.plot)


if __name__ == "__main__":
    main()
