"""The space of an Optuna study, which only its trials reveal. Values are Optuna's inner numbers."""

import math
from collections import defaultdict
from typing import Any

from probeselect.problem.space.variables import Categorical, Integer, Real

# A range that changes more often than this depends on other parameters, and was not just edited.
MOST_EDITS = 2
# A parameter with more values than this would explain any other's absence by chance.
MOST_BRANCHES = 32

Declaration = Real | Integer | Categorical


class Discovery:
    """Learns the parameters, their ranges, and at which values of another each one exists."""

    def __init__(self) -> None:
        self._latest: dict[str, Any] = {}
        self._edits: dict[str, int] = defaultdict(int)
        self._hulls: dict[str, tuple[float, float]] = {}
        # Each kind of trial: whether it was complete, its names, and its few-valued parameters.
        self._seen: set[tuple[bool, frozenset[str], frozenset[tuple[str, float]]]] = set()

    def see(self, trial: Any, complete: bool) -> None:
        """A trial that is not `complete` may have ended before it asked for all its parameters."""
        for name, distribution in trial.distributions.items():
            self._edits[name] += self._latest.get(name, distribution) != distribution
            self._latest[name] = distribution
            if not hasattr(distribution, "choices"):
                ends = (*self._hulls.get(name, ()), distribution.low, distribution.high)
                self._hulls[name] = min(ends), max(ends)
        numbers = numbers_of(trial)
        forks = {name: x for name, x in numbers.items() if _branches(self._latest[name])}
        self._seen.add((complete, frozenset(numbers), frozenset(forks.items())))

    def space(self) -> dict[str, Declaration]:
        kinds = [(complete, names, dict(forks)) for complete, names, forks in self._seen]
        conditions: dict[str, dict[str, list[float]]] = {}
        for name in sorted(self._latest):
            having = [forks for _, names, forks in kinds if name in names]
            lacking = [forks for complete, names, forks in kinds if complete and name not in names]
            conditions[name] = self._condition(having, lacking) if lacking else {}
        return {name: self._declaration(name, when or None) for name, when in conditions.items()}

    def middle(self) -> dict[str, float]:
        """Stands in for the parameters that a trial did not ask for."""
        return {name: number_at(distribution, 0.5) for name, distribution in self._latest.items()}

    def _condition(
        self, having: list[dict[str, float]], lacking: list[dict[str, float]]
    ) -> dict[str, list[float]]:
        """The simplest parent that explains every absence. At untried values the child exists."""
        found = []
        for parent in set.intersection(*map(set, having)):
            present = {forks[parent] for forks in having}
            absent = {forks[parent] for forks in lacking if parent in forks}
            values = _branches(self._latest[parent])
            steady = self._edits[parent] <= MOST_EDITS
            # A parent is in more trials than its child, so conditions never go in a circle.
            if steady and absent and not absent & present and present <= set(values):
                allowed = [value for value in values if value not in absent]
                found.append((len(present | absent), len(values), parent, allowed))
        return {parent: allowed for *_, parent, allowed in sorted(found)[:1]}

    def _declaration(self, name: str, when: Any) -> Declaration:
        latest = self._latest[name]
        if hasattr(latest, "choices"):
            return Categorical(range(len(latest.choices)), when=when)
        kind = Integer if isinstance(latest.step, int) else Real
        if self._edits[name] > MOST_EDITS:
            low, high = self._hulls[name]
            return kind(low, high, latest.log, when=when)  # type: ignore[arg-type]
        step = None if latest.single() else latest.step
        return kind(latest.low, latest.high, latest.log, step=step, when=when)


def numbers_of(trial: Any) -> dict[str, float]:
    return {name: trial.distributions[name].to_internal_repr(x) for name, x in trial.params.items()}


def number_at(distribution: Any, share: float) -> float:
    """The value that lies this share of the way through a distribution."""
    if hasattr(distribution, "choices"):
        return int(share * len(distribution.choices))
    room = (distribution.step or 0) / 2
    low, high = distribution.low - room, distribution.high + room
    if distribution.log:
        return nearest(distribution, low ** (1 - share) * high**share)
    return nearest(distribution, low * (1 - share) + high * share)


def nearest(distribution: Any, number: float) -> float:
    if hasattr(distribution, "choices"):
        return number
    low, high, step = distribution.low, distribution.high, distribution.step
    on_grid = low + step * round((number - low) / step) if step else number
    if step and math.isclose(on_grid, number, rel_tol=1e-14):
        on_grid = number  # 0.3, and not 0.30000000000000004
    return float(min(max(on_grid, low), high))


def _branches(distribution: Any) -> list[float]:
    """Its values, if other parameters may depend on them."""
    if hasattr(distribution, "choices"):
        return list(range(len(distribution.choices)))
    if not isinstance(distribution.step, int):
        return []
    values = range(distribution.low, distribution.high + 1, distribution.step)
    return [] if values[MOST_BRANCHES:] else list(values)
