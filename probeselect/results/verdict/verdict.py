"""The conclusions from a run's facts, each drawn when it is first asked for."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from probeselect.problem.outputs import layout_of
from probeselect.results.verdict import convergence
from probeselect.results.verdict.active import active_outputs, sides
from probeselect.results.verdict.edge import is_at_edge
from probeselect.results.verdict.facts import Facts, SearchEnd
from probeselect.results.verdict.fit import Linearisation, linearise
from probeselect.results.verdict.nearby import Nearby, name_of, shaped
from probeselect.results.verdict.optima import Optimum, group_ends, leeway
from probeselect.results.verdict.sensitivity import sensitivities
from probeselect.solvers.protocol import Array


class Verdict:
    """`Result` describes its attributes."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    @cached_property
    def nearby(self) -> Nearby:
        return Nearby(self.facts)

    @cached_property
    def converged(self) -> bool | None:
        nearby = self.nearby
        if self.facts.complete:
            return True
        if not nearby.descent:
            return None
        stopped = convergence.has_closed_in(nearby) or self._has_ended_here or self._is_stationary
        if stopped and not self.may_be_stuck:
            return True
        return (
            False if convergence.recent_gain(nearby)[0] > convergence.clear_gain(nearby) else None
        )

    @cached_property
    def at_edge(self) -> bool:
        return is_at_edge(self.nearby)

    @property
    def may_be_stuck(self) -> bool:
        """A search stops wherever it meets failures, so only a second one vouches for the place."""
        can_slide = np.count_nonzero(self.nearby.smooth) > 1
        return bool(can_slide and self.at_edge and _count(self._groups[0]) < 2)

    @cached_property
    def optima(self) -> list[Optimum]:
        facts = self.facts
        here, *others = self._groups
        # A search that has closed in on x counts, though its solver may not have said so.
        found = [
            (facts.answer.row, facts.answer.value, max(_count(here), int(bool(self.converged))))
        ]
        found += [(group[0].row, group[0].value, _count(group)) for group in others]
        # Under noise, a search's best sample may be luckier than the answer's mean.
        found = [each for each in found if facts.sign * (each[1] - facts.answer.value) >= 0]
        return [Optimum(facts.space.to_point(row), value, count) for row, value, count in found]

    @property
    def searches(self) -> int:
        """How many independent ones converged anywhere, but for those that only gave up."""
        credible = [end for group in self._groups for end in group]
        return self.facts.lineages - _count(self.facts.ends) + _count(credible)

    @cached_property
    def bounds(self) -> list[str]:
        """The active ones. A variable of two values is always at one, which says nothing."""
        space = self.facts.space
        binary = space.box.integer & (space.box.upper - space.box.lower == 1)
        return [
            f"the {'lower' if side < 0 else 'upper'} bound of {name_of(space, index)}"
            for index, side in zip(space.free.tolist(), self._sides.tolist(), strict=True)
            if side and not binary[index]
        ]

    @cached_property
    def constraints(self) -> list[str]:
        """The active ones."""
        return [*self.facts.tight, *active_outputs(self.nearby)]

    @cached_property
    def sensitivity(self) -> Any:
        return self.nearby.shaped(sensitivities(self.nearby, self._fit, self._sides))

    @property
    def residuals(self) -> int:
        return layout_of(self.facts.answer.outputs).residuals

    @cached_property
    def inseparable(self) -> list[str]:
        if not (self._fit and self.converged):
            return []
        return [name_of(self.facts.space, i) for i in self._smooth[self._fit.inseparable].tolist()]

    @cached_property
    def why_no_errors(self) -> str:
        """Why no parameter of a converged fit has a standard error, or nothing if some may."""
        if self.constraints or self._equalities:
            return "constraints hold the fit"
        if self.residuals <= len(self._smooth):
            return "there are no more residuals than parameters"
        if not self._fit:
            return "the evaluations do not show the residuals' slopes"
        short = self._fit.is_short_of_minimum(self._sides[self.nearby.smooth])
        return "the residuals' slopes do not put the minimum at x" if short else ""

    @cached_property
    @np.errstate(all="ignore")
    def covariance(self) -> Array | None:
        if not self.residuals:
            return None
        count = len(self.facts.space.variables)
        covariance = np.full((count, count), np.nan)
        if not (self._fit and self.converged):
            return covariance
        if not self.why_no_errors:
            rates = np.where(self._sides, np.nan, self._rates)[self.nearby.smooth]
            block = self._fit.covariance * rates * rates[:, None]
            covariance[np.ix_(self._smooth, self._smooth)] = block
        tangled = self._smooth[self._fit.inseparable]
        covariance[tangled, tangled] = math.inf
        return covariance

    @cached_property
    def stderr(self) -> Any:
        if self.covariance is None:
            return None
        return shaped(self.facts.space, np.sqrt(self.covariance.diagonal()), self.nearby.row)

    @cached_property
    def unmeasured(self) -> list[str]:
        """The parameters that would have a standard error, had more points been near x."""
        if self.covariance is None:
            return []
        inside = self._smooth[self._sides[self.nearby.smooth] == 0]
        unknown = inside[np.isnan(self.covariance.diagonal()[inside])]
        return [name_of(self.facts.space, index) for index in unknown.tolist()]

    @cached_property
    def _groups(self) -> list[list[SearchEnd]]:
        return group_ends(self.nearby)

    @cached_property
    def _sides(self) -> Array:
        return sides(self.nearby)

    @cached_property
    def _fit(self) -> Linearisation | None:
        return linearise(self.nearby)

    @property
    def _smooth(self) -> Any:
        return self.facts.space.free[self.nearby.smooth]

    @property
    def _rates(self) -> Array:
        """How fast each free variable changes with its step."""
        space, nearby = self.facts.space, self.nearby
        plain = space.to_plain(nearby.row[None])[0, space.free]
        logs = np.array([axis.variable.log for axis in space.axes])
        units = np.array([axis.unit for axis in space.axes]) * nearby.units
        return np.asarray(units * np.where(logs, plain, 1.0) * space.grid.steps[space.free])

    @property
    def _has_ended_here(self) -> bool:
        nearby = self.nearby
        gaps = nearby.gaps_of(np.array([end.value for end in self._groups[0]]))
        if not (gaps <= leeway(nearby)).any():
            return False
        held = (
            int(np.count_nonzero(self._sides[nearby.real]))
            + len(self.constraints)
            + self._equalities
        )
        return convergence.has_looked_near(nearby, held)

    @property
    def _equalities(self) -> int:
        return layout_of(self.facts.answer.outputs).equalities

    @property
    def _is_stationary(self) -> bool:
        return self._fit is not None and self._fit.is_stationary(self._sides[self.nearby.smooth])


def _count(ends: Sequence[SearchEnd]) -> int:
    return len({end.lineage for end in ends})
