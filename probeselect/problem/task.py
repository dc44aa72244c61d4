"""What a run is asked to do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from probeselect.models import load_selector
from probeselect.models.selector import Member, Selector, SingleSolver
from probeselect.options import unknown
from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.evaluation import Evaluation
from probeselect.problem.space.space import Space
from probeselect.solvers import BUILT_IN
from probeselect.solvers.traits import TRAITS, profile_of


@dataclass(frozen=True)
class Task:
    """The checked options. `warm_start` has its best evaluation last."""

    space: Space
    constraints: Constraints | None
    selector: Selector
    maximize: bool
    target: float | None
    noisy: bool | None
    warm_start: Sequence[Evaluation]
    name: str | None
    tol: float | None = None

    def __post_init__(self) -> None:
        possible = self.traits | {"outputs", "parallel", "staggered"}
        if self.noisy is not False:
            possible |= {"noisy", "rough", "loud"}
        if isinstance(self.selector, SingleSolver):
            name, member = self.selector.name, self.selector.member
            if missing := profile_of(member.factory or BUILT_IN[name]).needs - possible:
                needs = " and ".join(TRAITS[trait] for trait in sorted(missing))
                raise ValueError(f"the solver {name!r} needs {needs}")

    @property
    def traits(self) -> frozenset[str]:
        """Those that are known before any evaluation."""
        space = self.space
        two_valued = space.integer & (space.box.upper == space.box.lower + 1)
        known = {
            "binary": two_valued[space.free].all(),
            "integer": space.integer[space.free].any(),
            "categorical": space.categorical[space.free].any(),
            "symmetric": space.x0 is None and (space.lower == -space.upper)[space.free].any(),
            "constrained": self.constraints is not None,
        }
        return frozenset(trait for trait, holds in known.items() if holds)


def read_selector(selector: Any, solver: Any) -> Selector:
    """The selector that the two options describe."""
    if solver is not None and selector is not None:
        raise ValueError("give solver or selector, not both: a single solver skips selection")
    if callable(solver):
        selector = SingleSolver(getattr(solver, "__name__", "solver"), Member(factory=solver))
    elif solver is not None:
        selector = SingleSolver(str(solver))
    elif selector is None or isinstance(selector, str | os.PathLike):
        selector = load_selector("default" if selector is None else selector)
    if not isinstance(selector, Selector):
        raise ValueError(f"selector must be a name, a path or a selector object, not {selector!r}")
    for name, member in selector.portfolio.items():
        if member.factory is None and name not in BUILT_IN:
            raise ValueError(unknown("solver", name, BUILT_IN))
    return selector
