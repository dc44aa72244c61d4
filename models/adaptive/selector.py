"""Follows a schedule, and departs from it where a trained model expects a clear gain."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from probeselect.models.adaptive import features, plan
from probeselect.models.adaptive.evidence import evidence
from probeselect.models.adaptive.schedule import Schedule
from probeselect.models.archive import Archive, check_version, describe_portfolio, require
from probeselect.models.forest import Forest
from probeselect.models.selector import Member, Progress, Turn

# A turn lasts this many evaluations a variable, or this share of the run so far if that is more.
SHORTEST_TURN = 10
TURN_SHARE = 0.2


@dataclass(frozen=True)
class Adaptive:
    """`gains` predicts how much more score each solver would earn than the others.

    A lead over the schedule's choice counts once it is above `margin`.
    Without `gains`, this is the schedule alone. `inputs` names the features that it reads, so a
    solver that it has never met changes nothing of it, and runs as the schedule says.
    """

    portfolio: Mapping[str, Member]
    schedule: Schedule
    gains: Forest | None = None
    inputs: Sequence[str] = field(default=(), repr=False)
    margin: float = 0.0
    shares: bool = True
    about: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def check(self, dimension: int, budget: int) -> None:
        """Any run will do: the schedule leaves out the solvers that do not suit it."""

    def next_turn(self, progress: Progress) -> Turn:
        length = turn_length(progress)
        scheduled = self.schedule.choose(progress)
        if progress.busy or not progress.outcomes:
            return Turn(scheduled, length)
        merits = self.merits(progress, scheduled)
        favourite = max(merits, key=merits.__getitem__)
        # A lead that is predicted for only part of the budget left may be gone by the end, and
        # departing for it again and again would starve the solvers that pay off late.
        stretch = (progress.budget - progress.spent) / features.lookahead(progress)
        choice = favourite if merits[favourite] > self.margin * max(stretch, 1) else scheduled
        return Turn(choice, length, merits, evidence(progress, choice, scheduled, merits))

    def merits(self, progress: Progress, scheduled: str) -> dict[str, float]:
        """Each solver's predicted gain in score; -1, the least possible, if it cannot be used."""
        merits = dict.fromkeys(self.portfolio, -1.0) | {scheduled: 0.0}
        usable = [n for n in self.schedule.usable(progress) if f"candidate is {n}" in self.inputs]
        # Solvers work differently on several workers, which a model must have seen to judge them.
        foreign = "parallel" in progress.traits and "run is parallel" not in self.inputs
        if self.gains is not None and scheduled in usable and not foreign:
            rows = features.feature_rows(progress, self.inputs, usable, scheduled)
            gains = self.gains.predict(rows)[:, 0]
            gains -= gains[usable.index(scheduled)]
            merits.update(zip(usable, gains.tolist(), strict=True))
        return merits

    def save(self, path: str | os.PathLike[str]) -> None:
        metadata = {
            "kind": "adaptive",
            "portfolio": describe_portfolio(self.portfolio),
            "schedule": asdict(self.schedule),
            "feature_version": features.VERSION,
            "features": list(self.inputs),
            "margin": self.margin,
            "about": dict(self.about),
        }
        Archive(metadata, self.gains.to_arrays("gains/") if self.gains else {}).write(path)

    @classmethod
    def from_archive(
        cls, archive: Archive, portfolio: Mapping[str, Member], trusted: bool
    ) -> "Adaptive":
        metadata = archive.metadata
        if metadata["feature_version"] == 1:
            inputs = features.feature_names(list(portfolio))
        else:
            check_version("feature", metadata["feature_version"], features.VERSION)
            inputs = metadata["features"]
        schedule = Schedule.from_json(metadata["schedule"])
        require(schedule.serves(portfolio), "its schedule and its portfolio name different solvers")
        gains = Forest.from_arrays(archive.arrays, "gains/") if archive.arrays else None
        require(gains is None or gains.inputs == len(inputs), "its model reads other features")
        # Solvers that are newer than the file take the places that this release gives them.
        portfolio = {**plan.PORTFOLIO, **portfolio}
        schedule = schedule.completed(plan.PLAN)
        margin = float(metadata["margin"])
        return cls(portfolio, schedule, gains, tuple(inputs), margin, about=metadata["about"])


SCHEDULE = Adaptive(plan.PORTFOLIO, plan.PLAN)


def turn_length(progress: Progress) -> int:
    shortest = SHORTEST_TURN * max(progress.dimension, progress.width)
    return math.ceil(max(shortest, TURN_SHARE * progress.spent))
