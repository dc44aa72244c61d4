"""The contract that every solver must keep, as a check that you can run on your own."""

import math
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from probeselect.solvers.protocol import (
    Array,
    Findings,
    Region,
    Samples,
    SharingSolver,
    Signals,
    Solver,
    StreamingSolver,
)
from probeselect.solvers.traits import TRAITS, profile_of

Landscape = Callable[[Array], Array]
# Enough for most solvers to stall and restart.
EVALUATIONS = 250
# Pickled after this many generations, which in most solvers falls in the middle of a search.
PAUSES = (0, 1, 4, 9)
# A solver that shares inherits before these generations, and its turn ends after them.
TURNS = (0, 2, 5, 10, 20)


class ContractError(AssertionError):
    """A solver has broken the contract. The message says how."""


def _bowl(points: Array) -> Array:
    return np.asarray(((points - 0.2) ** 2).sum(axis=1) + points.sum(axis=1) ** 2)


OBJECTIVES: dict[str, Landscape] = {
    "a bowl": _bowl,
    "a slope": lambda points: points.sum(axis=1),
    "a constant": lambda points: np.ones(len(points)),
    "steps": lambda points: np.floor(4 * _bowl(points)),
    "failures on one side": lambda points: np.where(points[:, 0] <= 0, np.inf, _bowl(points)),
    "failures everywhere": lambda points: np.full(len(points), np.inf),
}
REGIONS = {
    "one variable": Region.cube(1),
    "a box": Region.cube(3),
    "open sides": Region(np.array([0, -np.inf]), np.full(2, np.inf), np.zeros(2), np.zeros(2), 3),
}


def check_solver(factory: Callable[..., Solver], evaluations: int = EVALUATIONS) -> None:
    """Run a solver on awkward objectives, and raise `ContractError` at the first fault.

    It must propose finite points inside the region, leave numpy's global generator alone, make the
    same run from the same generator when the values are multiplied by a power of two, and
    continue identically after being pickled before or after any `ask`. A `SharingSolver` must do so
    whatever it inherits, and give a sound `shape` and `signals`. A `StreamingSolver` must do so
    when its values come late and out of order. Each of its 36 runs takes so many `evaluations`.
    """
    profile = profile_of(factory)
    if unknown := (profile.needs | profile.copes) - set(TRAITS):
        raise ContractError(f"Its profile has the unknown traits {sorted(unknown)}.")
    for place, region in REGIONS.items():
        if "integer" in profile.needs:
            region = replace(region, grain=np.full(region.dimension, 0.1))
        for kind, objective in OBJECTIVES.items():
            try:
                _check(factory, region, objective, evaluations)
            except ContractError as fault:
                raise ContractError(f"On {kind}, in {place}, the solver {fault}.") from None


def _check(
    factory: Callable[..., Solver], region: Region, objective: Landscape, evaluations: int
) -> None:
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    plain = _Exercise(factory, region, objective, 1.0, ()).run(evaluations)
    _require(np.array_equal(region.clip(plain), plain), "left the region")
    _require(np.isfinite(plain).all(), "proposed an infinite point")
    _require(pickle.dumps(np.random.get_state()) == state, "used the global generator")  # noqa: NPY002
    _require(
        np.array_equal(
            plain, _Exercise(factory, region, objective, 2.0**-40, PAUSES).run(evaluations)
        ),
        "did not repeat its run when pickled, with the values in other units",
    )


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ContractError(fault)


class _Exercise:
    """One run. The solver streams if it can and there are several workers."""

    def __init__(
        self,
        factory: Callable[..., Solver],
        region: Region,
        objective: Landscape,
        unit: float,
        pauses: tuple[int, ...],
    ) -> None:
        self._solver: Any = factory(region, np.random.default_rng(0))
        self._region, self._objective, self._unit, self._pauses = region, objective, unit, pauses
        self._rng = np.random.default_rng(1)
        self._asked = np.empty((0, region.dimension))
        self._out: list[int] = []

    # The run loop silences floating-point warnings in solvers too.
    @np.errstate(all="ignore")
    def run(self, evaluations: int) -> Array:
        shares = isinstance(self._solver, SharingSolver)
        streams = isinstance(self._solver, StreamingSolver) and self._region.width > 1
        generation = 0
        while len(self._asked) < evaluations:
            self._pause(generation)
            if shares and generation in TURNS:
                self._solver.inherit(self._findings(generation))
            if hasattr(self._solver, "heed") and generation in TURNS:
                self._solver.heed(self._unit * 1e-6, self._unit)
            points = self._propose() if streams else self._checked(self._solver.ask(), least=1)
            self._pause(generation)
            if streams:
                late = self._out.pop(self._rng.integers(len(self._out)))
                point = self._asked[[late]]
                self._solver.receive([late], Samples.plain(point, self._values(point)))
            else:
                self._solver.tell(self._values(points))
            if shares and generation in TURNS:
                self._check_reports()
            generation += 1
        return self._asked

    def _values(self, points: Array) -> Array:
        return self._unit * self._objective(points)

    def _pause(self, generation: int) -> None:
        if generation in self._pauses:
            self._solver = pickle.loads(pickle.dumps(self._solver))

    def _checked(self, proposed: Any, least: int) -> Array:
        points = np.array(proposed, dtype=float)
        sound = points.shape[1:] == (self._region.dimension,) and len(points) >= least
        _require(sound, f"proposed an array of shape {points.shape}")
        self._asked = np.concatenate([self._asked, points])
        return points

    def _propose(self) -> Array:
        free, first = self._region.width - len(self._out), len(self._asked)
        points = self._checked(self._solver.propose(free), least=int(not self._out))
        _require(len(points) <= free, f"proposed {len(points)} points for {free} workers")
        self._out += range(first, len(self._asked))
        return points

    def _findings(self, generation: int) -> Findings:
        """Nothing at first, and later other solvers' points, with a shape or without."""
        region, d = self._region, self._region.dimension
        others = region.sample(self._rng, generation, region.start)
        points = np.concatenate([self._asked, others])
        values = self._values(points)
        lowest = float(values.min(initial=math.inf))
        best = points[values.argmin()] if lowest < math.inf else region.start
        shape = np.diag(np.logspace(-1, -3, d)) if generation % 2 else None
        samples = Samples.plain(points, values)
        return Findings(best, lowest, shape, points, values, others[:1], samples=samples, left=1000)

    def _check_reports(self) -> None:
        solver, d = self._solver, self._region.dimension
        shape, signals = solver.shape(), solver.signals()
        square = shape is None or (np.shape(shape) == (d, d) and np.isfinite(shape).all())
        _require(square, "gave a shape that is not a finite square matrix")
        _require(isinstance(solver.stalled, bool | np.bool_), "is neither stalled nor not")
        named = isinstance(signals, tuple) and 0 < len(signals) <= len(Signals._fields)
        _require(named and not math.isnan(signals[0]), "gave signals that are not `Signals`")
