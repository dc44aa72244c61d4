"""Rebuild the `default` selector from fresh runs. After a kill, it carries on."""

import argparse
from pathlib import Path

from probeselect.benchmarks.default.fitting import fit
from probeselect.benchmarks.default.recording import record

FULL, QUICK = 1900, 600


def main(argv: list[str] | None = None) -> None:
    command = f"python -m {__package__}"
    parser = argparse.ArgumentParser(command, description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="folder for default.npz")
    parser.add_argument(
        "--problems", type=int, default=FULL, help=f"default: {FULL}; {QUICK} do for an experiment"
    )
    parser.add_argument("--store", default="runs/default", help="folder of recorded runs")
    parser.add_argument("--workers", type=int, default=-1, help="processes (default: every core)")
    arguments = parser.parse_args(argv)
    arguments.out.mkdir(parents=True, exist_ok=True)
    branches = record(arguments.problems, arguments.store, arguments.workers)
    about = {"command": f"{command} --problems {arguments.problems}"}
    selector = fit(branches, arguments.workers, about)
    selector.save(arguments.out / "default.npz")
    print(
        "On families held out, it departs from the schedule in {departures:.0%} of decisions, and "
        "a decision gains {gain:+.3f} in score ({low:+.3f} to {high:+.3f}).".format(
            **selector.about["validation"]
        )
    )


if __name__ == "__main__":
    main()
