"""A fixed schedule: an opening, and then set shares of the budget."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from probeselect.models.selector import Progress

# A solver joins the rotation once its share of the run would pay for a search of this many
# evaluations a variable.
ENTRY_FEE = 30
# A turn lasts this share of the budget, within the schedule's limits, or of the run so far.
BUDGET_SHARE, RUN_SHARE = 0.05, 0.2


@dataclass(frozen=True)
class Slot:
    """A solver's place in a schedule.

    After the opening it gets `share` of the evaluations. It keeps the turn until it stalls, or has
    used `patience` evaluations a variable and `tenure` times as many as came before. One that is
    slow to compute retires at its `quota`. One that is `due` has its first turn once the run has
    used that many evaluations a variable.

    A slow one is `offered` only in that many of a run's first evaluations, unless a variation gives
    it a share. A trained selector may also send a solver to one of its `starts`.
    """

    share: float
    patience: float
    tenure: float = 0.0
    quota: int = 10**9
    due: float | None = None
    starts: tuple[str, ...] = ()
    offered: int = 10**9


@dataclass(frozen=True)
class Variation:
    """How a run with some trait differs. Its opening begins as soon as the trait shows.

    `shares` and `patience` replace those of the slots. The first usable one of the `finishers`
    follows any other solver's search that has found a new best point.
    """

    opening: tuple[str, ...] = ()
    shares: Mapping[str, float] = field(default_factory=dict)
    patience: Mapping[str, float] = field(default_factory=dict)
    finishers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schedule:
    """The first solver of the opening is the probe. Later `variations` override earlier ones.

    It has an answer in any state, so a selector can depart from it and come back. Early turns take
    from `shortest_turn` to `first_turn` evaluations a variable, by the size of the budget.
    """

    opening: tuple[str, ...]
    slots: Mapping[str, Slot]
    variations: Mapping[str, Variation] = field(default_factory=dict)
    shortest_turn: float = 10
    first_turn: float = 10

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Schedule":
        # A file of version 1 also holds limits that the solvers now declare themselves.
        keys = [key.name for key in fields(Slot) if key.name != "starts"]
        slots = {
            name: Slot(**{k: slot[k] for k in keys if k in slot}, starts=(*slot.get("starts", ()),))
            for name, slot in data["slots"].items()
        }
        variations = {
            trait: Variation(
                tuple(variation["opening"]),
                variation["shares"],
                variation.get("patience", {}),
                tuple(variation.get("finishers", ())),
            )
            for trait, variation in data.get("variations", {}).items()
        }
        turns = {key: float(data[key]) for key in ("shortest_turn", "first_turn") if key in data}
        return cls(tuple(data["opening"]), slots, variations, **turns)

    def serves(self, portfolio: Collection[str]) -> bool:
        return bool(self.opening) and set(self.opening) <= set(self.slots) == set(portfolio)

    def completed(self, newer: "Schedule") -> "Schedule":
        """With the solvers and traits that only a newer schedule knows."""
        slots, variations = {**newer.slots, **self.slots}, {**newer.variations, **self.variations}
        return replace(self, slots=slots, variations=variations)

    def turn_length(self, progress: Progress) -> int:
        size = max(progress.dimension, progress.width)
        early = min(BUDGET_SHARE * progress.budget, self.first_turn * size)
        return math.ceil(max(self.shortest_turn * size, early, RUN_SHARE * progress.spent))

    def usable(self, progress: Progress) -> list[str]:
        return [
            name
            for name, slot in self.slots.items()
            if name in progress.eligible and progress.used(name) < slot.quota * progress.dimension
        ]

    def choose(self, progress: Progress) -> str:
        usable, d = self.usable(progress), progress.dimension
        opening, slots = self.opening, {name: self.slots[name] for name in usable}
        shares = {name: s.share * (progress.spent < s.offered) for name, s in slots.items()}
        patience: dict[str, float] = {}
        finishers: list[str] = []
        for trait, variation in self.variations.items():
            if trait in progress.traits:
                opening = variation.opening or opening
                shares |= {name: variation.shares.get(name, shares[name]) for name in usable}
                patience |= variation.patience
                finishers += [name for name in variation.finishers if name in usable]
        fresh = [name for name in usable if name not in (*progress.tallies, *progress.busy)]
        for name in fresh:
            if (due := self.slots[name].due) is not None and progress.spent >= due * d:
                return name
        coming = [name for name in opening if name in fresh]
        if not progress.busy and (name := self._unfinished(progress, patience)) in usable:
            displaced = coming and opening != self.opening and name not in opening
            if not displaced:
                return name
        if coming:
            return coming[0]
        if finishers and not progress.busy and progress.outcomes:
            last = progress.outcomes[-1]
            improved = last.best_after < progress.tallies[last.solver].best_before_streak
            if improved and last.solver not in finishers:
                return finishers[0]

        def claim(name: str) -> tuple[int, float]:
            served = (progress.used(name) + ENTRY_FEE * d) / shares[name]
            return progress.busy.count(name), served

        return min((name for name in usable if shares[name]), key=claim)

    def _unfinished(self, progress: Progress, patience: Mapping[str, float]) -> str:
        """The solver whose search has neither stalled nor had its time, if there is one."""
        # A single look at a point that was due does not end the search before it.
        searches = (o for o in reversed(progress.outcomes) if self.slots[o.solver].due is None)
        last = next(searches, None)
        if last is None or last.stalled:
            return ""
        slot, streak = self.slots[last.solver], progress.tallies[last.solver].streak
        least = patience.get(last.solver, slot.patience) * progress.dimension
        allowed = max(least, slot.tenure * (progress.spent - streak))
        return last.solver if streak < allowed else ""
