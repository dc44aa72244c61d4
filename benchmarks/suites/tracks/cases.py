"""The tracks' tables of problems, and their best known points."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypedDict

FOLDER = Path(__file__).parent
BEST_KNOWN = FOLDER / "best_known.json"


@dataclass(frozen=True)
class Case:
    """One row of a track's table.

    `given` is `guess`, `box` or `both`; a guess keeps any bounds that its source states. `units`
    is `own` or `scaled`, and `flaw` is empty, `tolerance` for an integrator's, or one of `FLAWS`.
    """

    track: str
    share: str
    family: str
    source: str
    problem: str
    dimension: int
    given: str
    units: str
    flaw: str

    @property
    def key(self) -> str:
        return f"{self.track}/{self.problem}/d{self.dimension}"


class Reference(TypedDict):
    """The best known point, in its source's units, and the gap from which targets count down."""

    value: float
    gap: float
    x: list[float]


@cache
def cases(track: str) -> tuple[Case, ...]:
    rows = csv.DictReader((FOLDER / f"{track}.csv").read_text("utf-8").splitlines())
    return tuple(Case(track, dimension=int(row.pop("dimension")), **row) for row in rows)


@cache
def references() -> dict[str, Reference]:
    found: dict[str, Reference] = json.loads(BEST_KNOWN.read_bytes())["problems"]
    return found
