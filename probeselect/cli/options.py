"""Options that the verbs which record runs have in common."""

import argparse
import re
from typing import Any

from probeselect.benchmarks.options import listed

LONGEST_RANGE = 100_000  # no suite has more instances; a slip of the finger could fill the memory


def numbers(text: str) -> list[int]:
    """`1,8,15-17` as a list."""
    found: list[int] = []
    for word in listed(text):
        ends = re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", word)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (1, 0)
        if not first <= last < first + LONGEST_RANGE:
            raise argparse.ArgumentTypeError(
                f"{word!r} is not a whole number or a rising range such as 1-5 "
                f"(of at most {LONGEST_RANGE:,})"
            )
        found += range(first, last + 1)
    return found


def functions(text: str) -> list[int | str]:
    """Numbers and ranges as in `numbers`, mixed with names."""
    found: list[int | str] = []
    for word in listed(text):
        found += numbers(word) if re.fullmatch(r"[\d\s-]+", word) else [word]
    return found


def add_suite_options(parser: argparse.ArgumentParser, *, suite: str = "bbob") -> None:
    """Add the options that `suite_options` reads."""
    group = parser.add_argument_group("problems")
    group.add_argument(
        "--suite",
        default=suite,
        help="bbob, manyaffine, cec2022, generated or applied, each also as NAME-disguised; "
        "another of the manual's suites; or module:attribute for your own (default: %(default)s)",
    )
    group.add_argument(
        "--functions", type=functions, help="numbers or names, such as 1,8,15-19 (default: all)"
    )
    group.add_argument("--dims", type=numbers, help="numbers of variables, such as 5,10")
    group.add_argument("--instances", type=numbers, help="such as 1-5")


def suite_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `load_suite`."""
    return {name: getattr(arguments, name) for name in ("suite", "functions", "dims", "instances")}
