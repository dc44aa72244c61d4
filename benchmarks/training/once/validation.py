"""Cross-validation over instances and over families, as score against the single best solver."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probeselect.benchmarks.bootstrap import paired_bootstrap
from probeselect.benchmarks.training.once.recording import TrainingCase
from probeselect.models.once import DecideOnce

MIXTURES = "manyaffine"


@dataclass(frozen=True)
class Split:
    """Cases dealt into folds. The interval resamples `groups` whole."""

    cases: Sequence[TrainingCase]
    folds: NDArray[np.int64]
    groups: Sequence[str]

    def part(self, fold: int, *, held_out: bool) -> list[TrainingCase]:
        return [self.cases[i] for i in np.flatnonzero((self.folds == fold) == held_out).tolist()]

    @property
    def count(self) -> int:
        return len(np.unique(self.folds))


@dataclass(frozen=True)
class Validation:
    """Mean scores on held-out cases.

    `selector` pays for its probe. `single_best` is the score of `best_solver`, the best on these
    cases in hindsight, run alone; `oracle` takes the best solver of each case, run alone. `gain`
    is `selector - single_best`, with its 95% interval from `low` to `high`. `accuracy` is how
    often the choice was a best one, and `constant_accuracy` how often `best_solver` was.
    """

    cases: int
    selector: float
    best_solver: str
    single_best: float
    oracle: float
    gain: float
    low: float
    high: float
    accuracy: float
    constant_accuracy: float
    chosen: dict[str, float]

    @property
    def better(self) -> bool:
        """Whether the selector beats the single best solver by more than chance."""
        return self.low > 0


def by_instance(cases: Sequence[TrainingCase], folds: int) -> Split:
    """Hold out members of each family. A member's dimensions, budgets and repeats stay together."""
    labels: dict[str, set[str]] = defaultdict(set)
    for case in cases:
        labels[case.recipe.family].add(_label(case))
    members: dict[str, dict[str, int]] = defaultdict(dict)
    numbers, groups = [], []
    for case in cases:
        family = case.recipe.family
        member = _label(case) if len(labels[family]) > 1 else str(case.recipe.instance)
        numbers.append(members[family].setdefault(member, len(members[family])))
        groups.append(f"{family}/{member}")
    # A family of one member cannot be both learned from and held out.
    kept = [i for i, case in enumerate(cases) if len(members[case.recipe.family]) > 1]
    dealt = np.array(numbers)[kept] % folds
    return Split([cases[i] for i in kept], dealt, [groups[i] for i in kept])


def by_family(cases: Sequence[TrainingCase], folds: int) -> Split:
    """Hold out whole families. Mixtures contain every BBOB function, so they take no part."""
    kept = [case for case in cases if case.recipe.family != MIXTURES]
    families = [case.recipe.family for case in kept]
    number = {family: index for index, family in enumerate(dict.fromkeys(families))}
    return Split(kept, np.array([number[family] % folds for family in families]), families)


def validate(split: Split, selectors: Sequence[DecideOnce]) -> Validation:
    """Judge each fold by the selector that was fitted without it."""
    earned = np.array([case.earned for case in split.cases])
    alone = np.array([case.alone for case in split.cases])
    names = list(selectors[0].portfolio)
    constant = int(alone.mean(axis=0).argmax())
    chosen = np.zeros(len(earned), dtype=int)
    for fold, selector in enumerate(selectors):
        rows = np.array([case.row for case in split.part(fold, held_out=True)])
        chosen[split.folds == fold] = selector.merits(rows).argmax(axis=1)
    each = np.arange(len(earned))
    gain = paired_bootstrap(earned[each, chosen] - alone[:, constant], groups=split.groups)
    best = earned == earned.max(axis=1, keepdims=True)
    return Validation(
        cases=len(earned),
        selector=float(earned[each, chosen].mean()),
        best_solver=names[constant],
        single_best=float(alone[:, constant].mean()),
        oracle=float(alone.max(axis=1).mean()),
        gain=gain.estimate,
        low=gain.low,
        high=gain.high,
        accuracy=float(best[each, chosen].mean()),
        constant_accuracy=float(best[:, constant].mean()),
        chosen={name: float(np.mean(chosen == i)) for i, name in enumerate(names)},
    )


def _label(case: TrainingCase) -> str:
    """The name that a user gave the problem. Built-in ones have none."""
    return str(getattr(case.recipe, "label", ""))
