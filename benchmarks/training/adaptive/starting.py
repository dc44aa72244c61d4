"""The selector that an adaptive training starts from, with the user's solvers and settings."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from probeselect.benchmarks.options import named_selector
from probeselect.benchmarks.training.portfolio import read_portfolio, solver_entries
from probeselect.models.adaptive.network_judge import NetworkJudge
from probeselect.models.adaptive.schedule import Slot, Variation
from probeselect.models.adaptive.selector import Adaptive
from probeselect.solvers import BUILT_IN

# A user's solver runs only where training finds that it pays, and then for about a search.
OWN_SLOT = Slot(share=0.0, patience=100, tenure=0.5)
# Against the schedule's shares and patience, of a few units and a few hundred.
OVERWHELMING = 1e6


def read_base(base: Any) -> tuple[str, Adaptive]:
    """Its name in reports, and the selector."""
    named = isinstance(base, str | os.PathLike)
    selector = named_selector(os.fspath(base)) if named else base
    if not isinstance(selector, Adaptive):
        raise ValueError(
            f"base must be 'default', 'schedule' or an adaptive selector that train made, not "
            f"{base!r}."
        )
    return Path(base).name if named else "the base", selector


def first_policy(
    base: Adaptive, solvers: Any, settings: Mapping[str, Mapping[str, Any]], dimension: int
) -> tuple[Adaptive, tuple[str, ...]]:
    """The base with any further solvers, and the names of those that the user has listed."""
    listed = {name: name for name in settings if name in BUILT_IN} | dict(solver_entries(solvers))
    for name, solver in listed.items():
        known = base.portfolio.get(name)
        if known and known.factory is None and solver != name:
            raise ValueError(f"{name!r} is a built-in solver's name. Give your own another one.")
    entries = {name: member.factory or name for name, member in base.portfolio.items()} | listed
    inherited = {name: member.settings for name, member in base.portfolio.items()}
    merged = inherited | {
        name: {**inherited.get(name, {}), **own} for name, own in settings.items()
    }
    portfolio = read_portfolio(entries, merged, dimension)
    slots = {name: base.schedule.slots.get(name, OWN_SLOT) for name in portfolio}
    # The forests of old files cannot be trained further.
    judge = base.judge if isinstance(base.judge, NetworkJudge) else None
    return Adaptive(portfolio, replace(base.schedule, slots=slots), judge), tuple(listed)


def favouring(policy: Adaptive, solver: str) -> Adaptive:
    """A schedule that runs one solver wherever it can, and the others only where it cannot."""
    schedule = policy.schedule
    slot = replace(schedule.slots[solver], share=OVERWHELMING, patience=OVERWHELMING)
    variations = {
        trait: Variation(shares={n: s for n, s in variation.shares.items() if n != solver})
        for trait, variation in schedule.variations.items()
    }
    slots = {**schedule.slots, solver: slot}
    return Adaptive(
        policy.portfolio, replace(schedule, opening=(solver,), slots=slots, variations=variations)
    )
