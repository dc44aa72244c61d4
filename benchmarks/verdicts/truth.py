"""What is really so at a run's answer, by SciPy's local methods on the flawless problem."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import Bounds, least_squares, minimize

from probeselect.benchmarks.problem import Array, Problem
from probeselect.benchmarks.recording.tracker import Finished, value_and_violations
from probeselect.benchmarks.suites.numbers import parts_of
from probeselect.problem.space.space import Space

# A polish stays this near, in the run's coordinates, so that it finds no other basin.
REACH = 0.01
# Its evaluations a variable.
EFFORT = 100
# Of central differences, in the same coordinates.
DIFFERENCE = 1e-5


class Surroundings:
    """The exact objective around x, in steps of `REACH`. `best` is its least feasible value."""

    def __init__(self, problem: Problem, space: Space, x: Array) -> None:
        self._problem, self._space = problem, space
        self._exact = problem.noiseless or problem.objective
        self._centre = space.to_coordinates(np.array([x], dtype=float))[0]
        self._unit = REACH * np.maximum(1, np.abs(self._centre))
        self._left = EFFORT * len(self._centre)
        self.value, self._allowed = value_and_violations(self._exact(x), x)
        self.best = self.value
        self._latest: tuple[bytes, dict[str, Array]] = b"", {}

    def polish(self) -> float:
        """How much a local search from x gains."""
        start = np.zeros(len(self._centre))
        box = Bounds(*((np.array(self._space.box.sides) - self._centre) / self._unit).clip(-1, 1))
        kinds = self._parts(start)
        limits = [
            {"type": name, "fun": lambda step, kind=kind: -self._parts(step)[kind]}
            for kind, name in {"constraints": "ineq", "equalities": "eq"}.items()
            if kind in kinds
        ]
        # A failed evaluation ends SciPy's methods with a ValueError.
        with suppress(Finished, ValueError):
            if "residuals" in kinds and not limits:
                least_squares(lambda s: self._parts(s)["residuals"], start, bounds=box, gtol=None)
                return self.value - self.best
            options = {"ftol": 1e-12, "maxiter": EFFORT // 4}
            arguments = {"bounds": box, "constraints": limits, "options": options}
            start = minimize(self._height, start, method="SLSQP", **arguments).x
            if not limits:
                simplex = start + np.vstack([0 * start, np.diag(np.where(start > 0, -0.1, 0.1))])
                settings = {"initial_simplex": simplex, "xatol": 1e-6, "fatol": math.inf}
                minimize(self._height, start, method="Nelder-Mead", bounds=box, options=settings)
        return self.value - self.best

    def standard_errors(self) -> Array:
        """Those that `curve_fit` would give at x, with central differences."""
        space, steps = self._space, DIFFERENCE / REACH * np.diag(self._unit)
        below, above = (space.to_rows(self._centre + sign * steps) for sign in (-1, 1))
        low, high = (
            np.array([parts_of(self._exact(x))["residuals"] for x in side])
            for side in (below, above)
        )
        slopes = (high - low) / (above - below).sum(axis=1, keepdims=True)
        sizes = np.linalg.norm(slopes, axis=1).clip(math.ulp(0))
        inverse = np.linalg.pinv(np.nan_to_num(slopes.T / sizes))
        variance = self.value / max(slopes.shape[1] - len(slopes), 1)
        return np.asarray(math.sqrt(variance) * np.linalg.norm(inverse, axis=1) / sizes)

    def _height(self, step: Array) -> float:
        parts = self._parts(step)
        value = parts["fun"][0] if "fun" in parts else parts["residuals"] @ parts["residuals"]
        height = (value - self.value) / (REACH * (self._problem.unit or 1.0))
        return float(height) if math.isfinite(height) else 1 / REACH

    def _parts(self, step: Array) -> dict[str, Array]:
        if step.tobytes() != self._latest[0]:
            if (left := self._left) <= 0:
                raise Finished
            x: Any = self._space.to_rows((self._centre + self._unit * step)[None])[0]
            value, violations = value_and_violations(reply := self._exact(x), x)
            allowed = np.maximum(self._problem.tolerance, self._allowed) if len(violations) else 0
            if value < self.best and (violations <= allowed).all():
                self.best = value
            self._latest, self._left = (step.tobytes(), parts_of(reply)), left - 1
        return self._latest[1]
