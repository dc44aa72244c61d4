"""Print how often the verdict on the tracks' problems is wrong, in each direction."""

import argparse
import sys
from collections import Counter

from probeselect.benchmarks.report.markdown import markdown
from probeselect.benchmarks.suites import load_suite
from probeselect.benchmarks.verdicts.cases import cases

# Each run is judged after these many evaluations a variable.
BUDGETS = {
    "fits": (5, 10, 25),
    "limits": (5, 10, 25),
    "box": (10, 25, 100),
    "guess": (10, 25, 100),
    "rough": (25, 100),
    "noisy": (50, 200),
}
# What each column counts, and among which cases.
COLUMNS = {
    "said converged, but a polish gains": ("hasty", "converged"),
    "at the last target, but said improving": ("denied", "solved"),
    "at the last target, but said unknown": ("unsure", "solved"),
    "found by several, but not global": ("local", "several"),
    "standard errors unknown": ("withheld", "parameters"),
    "standard errors off by 5%": ("off", "given"),
}


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    add = parser.add_argument
    add("--tracks", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    add("--share", choices=["training", "tuning", "test"], default="test")
    add("--every", type=int, default=2, metavar="N", help="take one problem in N (default: 2)")
    add("--selector", default="default")
    add("--seed", type=int, default=0)
    arguments = parser.parse_args()
    totals = {}
    for track in arguments.tracks:
        totals[track] = Counter[str]()
        recipes = load_suite(f"{track}-{arguments.share}".removesuffix("-test"))
        for recipe in recipes[:: arguments.every]:
            for case in cases(recipe, BUDGETS[track], arguments.seed, selector=arguments.selector):
                totals[track].update(case, cases=1)
        print(*_row(track, totals[track]).values(), sep=" | ", file=sys.stderr, flush=True)
    totals["all"] = sum(totals.values(), Counter[str]())
    print(markdown([_row(track, counts) for track, counts in totals.items()]))


def _row(track: str, counts: Counter[str]) -> dict[str, str]:
    shares = {
        title: f"{counts[part]} of {counts[whole]}" if counts[whole] else ""
        for title, (part, whole) in COLUMNS.items()
    }
    return {"track": track, "verdicts": str(counts["cases"]), **shares}


if __name__ == "__main__":
    main()
