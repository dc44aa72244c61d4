"""A benchmark problem, and the targets that its runs are scored against."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from probeselect.problem.space.space import Space

Array = NDArray[np.float64]
Trait = Literal["discrete", "constraints", "workers", "residuals", "limits", "noisy", "rough"]

USER_SUITE = "user"
BBOB_TARGETS: Array = np.logspace(2, -8, 51)
APPLIED_TARGETS: Array = np.logspace(1, -5, 31)
OUTPUT_TRAITS: dict[str, Trait] = {
    "residuals": "residuals",
    "constraints": "limits",
    "equalities": "limits",
}


@dataclass(frozen=True)
class Problem:
    """An objective to minimise. Competitors never see its name, its optimum or `noiseless`.

    A value's gap is `(value - optimum) / unit`, and it reaches the targets at or above its gap.
    Without an `optimum`, the best value that any run found stands in; without a `unit`, the
    optimum's magnitude does.

    Attributes
    ----------
    objective, bounds, x0, constraints
        As for `solve`.
    outputs
        Which of `"residuals"`, `"constraints"` and `"equalities"` the objective's `Outputs` hold.
    tolerance
        A point is feasible if it violates no constraint, of either kind, by more than this. An
        array has an entry for each of the outputs' constraints, and then for each equality;
        cheap constraints then get the least.
    noiseless, rough
        The objective without its flaws, by which runs are scored; and whether those flaws repeat
        at a point (few digits, jitter, crashes), unlike noise.
    workers, durations
        How many evaluations run at once, and equally likely whole times that one takes. Budgets
        count this time, which by default is the number of evaluations.
    """

    name: str
    objective: Callable[[Any], Any]
    bounds: Any = None
    x0: Any = None
    family: str = ""
    instance: int = 1
    optimum: float | None = None
    unit: float | None = None
    targets: Array = field(default_factory=lambda: APPLIED_TARGETS)
    noiseless: Callable[[Any], Any] | None = None
    _: KW_ONLY
    rough: bool = False
    outputs: tuple[str, ...] = ()
    constraints: Any = None
    tolerance: float | Array = 1e-6
    workers: int = 1
    durations: tuple[int, ...] = (1,)

    def space(self) -> Space:
        return Space(self.bounds, self.x0)

    @property
    def plain(self) -> bool:
        """Whether the space is only a pair of bounds for each variable, or none."""
        if isinstance(self.bounds, Mapping) or isinstance(self.x0, Mapping):
            return False
        pairs = not np.iterable(self.bounds) or all(map(np.iterable, self.bounds))
        return pairs and len(self.space().shape) == 1

    def as_arrays(self) -> tuple[Any, Any]:
        """`bounds` and `x0`: as arrays if the space is plain, and otherwise as they are."""
        if not self.plain:
            return self.bounds, self.x0
        space = self.space()
        box = np.column_stack([space.lower, space.upper])
        return None if self.bounds is None else box, space.x0

    def traits(self) -> frozenset[Trait]:
        """What sets the problem apart from a clean function of reals, evaluated one at a time."""
        has: dict[Trait, bool] = {
            "discrete": not self.plain and bool(self.space().integer.any()),
            "constraints": self.constraints is not None,
            "workers": self.workers > 1 or set(self.durations) != {1},
            "rough" if self.rough else "noisy": self.noiseless is not None,
        }
        return frozenset([*(t for t in has if has[t]), *(OUTPUT_TRAITS[o] for o in self.outputs)])


def last_target(problem: Problem) -> float:
    """The value past which a run can gain no score: -inf if it is flawed or has no optimum."""
    if problem.optimum is None or problem.noiseless is not None:
        return -math.inf
    return float(target_values(problem, problem.optimum).min())


def target_values(problem: Problem, optimum: float) -> Array:
    """The problem's targets as values of its objective, given its optimum or a stand-in."""
    return optimum + (problem.unit or abs(optimum) or 1.0) * np.asarray(problem.targets)


class Recipe(Protocol):
    """A problem in a form that can be sent to a worker: `ioh` problems do not pickle."""

    @property
    def name(self) -> str:
        """Unique over all suites, such as `bbob-disguised/f8/d10/i3`."""

    @property
    def family(self) -> str:
        """The function or family: what is held out to measure unseen problems."""

    @property
    def instance(self) -> int: ...

    @property
    def dimension(self) -> int: ...

    def build(self) -> Problem: ...


def is_users(recipe: Recipe) -> bool:
    """Whether the problem is the user's own, and so may be costly to evaluate."""
    return recipe.name.startswith(f"{USER_SUITE}/")
