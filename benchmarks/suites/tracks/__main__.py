"""Search for the best known points of a track's problems, and store any that improve."""

import argparse
import json
import warnings
from pathlib import Path

from probeselect.benchmarks.suites import TRACKS
from probeselect.benchmarks.suites.request import Request
from probeselect.benchmarks.suites.scalar.table import searched_cases
from probeselect.benchmarks.suites.tracks.cases import BEST_KNOWN, cases
from probeselect.benchmarks.suites.tracks.search import searched

FORMAT_VERSION = 1
RANDOM_STARTS = 6


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("track", choices=[*TRACKS, "scalar"])
    parser.add_argument("problems", nargs="*", help="by default, all")
    parser.add_argument("--seed", type=int, default=1, help="another seed searches elsewhere")
    parser.add_argument("--starts", type=int, default=RANDOM_STARTS, help="random local searches")
    parser.add_argument("--file", type=Path, default=BEST_KNOWN, help="the records to update")
    arguments = parser.parse_intermixed_args(argv)
    table = cases(arguments.track) if arguments.track in TRACKS else searched_cases()
    path = arguments.file
    try:
        request = Request(tuple(arguments.problems), (), ())
        names = request.choose("problem", [case.problem for case in table])
    except ValueError as error:
        parser.error(str(error))
    records = json.loads(path.read_bytes())["problems"] if path.exists() else {}
    for case in [case for case in table if case.problem in names]:
        old = records.get(case.key)
        with warnings.catch_warnings(action="ignore"):
            records[case.key] = new = searched(case, old, arguments.starts, arguments.seed)
        print(f"{case.key}: {new['value']:.10g}, gap {new['gap']:.3g} (was {old and old['value']})")
        rows = ",\n".join(
            f"{json.dumps(key)}: {json.dumps(records[key])}" for key in sorted(records)
        )
        path.write_text(f'{{"version": {FORMAT_VERSION}, "problems": {{\n{rows}\n}}}}\n')


if __name__ == "__main__":
    main()
