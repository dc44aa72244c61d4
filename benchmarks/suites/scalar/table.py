"""The families of the scalar tracks, each in one share for all of them."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from probeselect.benchmarks.suites.tracks.cases import Case

SEARCHED = ("more-wild", "cutest")  # the sources whose best points are found by a search


@dataclass(frozen=True)
class Entry:
    """One row. `counts` holds how many problems each instance of a track takes from it.

    `dimension` is 0 for a family of any size. A generated `problem` may carry a difficulty, as in
    `bowl+plateaus`.
    """

    share: str
    family: str
    source: str
    problem: str
    dimension: int
    counts: dict[str, int]

    @property
    def case(self) -> Case:
        """As the search for best known points takes it."""
        stated = self.share, self.family, self.source, self.problem, self.dimension
        return Case("scalar", *stated, given="guess", units="own", flaw="")


@cache
def entries() -> tuple[Entry, ...]:
    text = Path(__file__).with_name("families.csv").read_text("utf-8")
    head, *rows = csv.reader(text.splitlines())
    return tuple(
        Entry(
            share,
            family,
            source,
            problem,
            int(dimension or 0),
            {track: int(count or 0) for track, count in zip(head[5:], counts, strict=True)},
        )
        for share, family, source, problem, dimension, *counts in rows
    )


def searched_cases() -> tuple[Case, ...]:
    return tuple(entry.case for entry in entries() if entry.source in SEARCHED)
