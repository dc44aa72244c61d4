"""`probeselect paper`: reproduce the study that the method comes from."""

import argparse
from pathlib import Path

from probeselect.benchmarks.options import add_work_options, check_workers
from probeselect.options import read_seed

# The others are long, and are only written.
PRINTED = ("labels", "warm_start", "claims")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default="paper",
        help="folder for tables, figures, the selector and the runs (default: %(default)s)",
    )
    parser.add_argument(
        "--quick", action="store_true", help="a small version, too small to judge the paper by"
    )
    add_work_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from probeselect.benchmarks.paper.design import QUICK, Design
    from probeselect.benchmarks.paper.study import require_extra, run_study
    from probeselect.benchmarks.recording.store import Store

    seed = read_seed(arguments.seed)
    check_workers(arguments.workers)
    require_extra()
    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    with Store(arguments.store or out, arguments.workers, not arguments.quiet) as store:
        design = QUICK if arguments.quick else Design()
        for name, table in run_study(design, store, out, seed):
            table.to_csv(out / f"{name}.csv", index=False, float_format="%.4g")
            if name in PRINTED:
                print(table.to_string(index=False, float_format="{:.3g}".format), end="\n\n")
    print(f"Wrote tables, figures and paper.npz to {out}")
    return 0
