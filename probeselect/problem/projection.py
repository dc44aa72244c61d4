"""Finding feasible points, by calling the constraints alone."""

import numpy as np
from numpy.typing import NDArray

from probeselect.problem.constraints import Constraints
from probeselect.problem.space import Space
from probeselect.solvers.libraries import library
from probeselect.solvers.protocol import Array, Region

# An equality holds within this distance of its surface, as a share of the variables' ranges.
EQUALITY_TOLERANCE = 1e-9
# Steps aim this far inside an inequality, and twice as far with each try, to outrun rounding.
INSIDE = 1e-15
# Central differences: their rounding error would show as noise in the solvers' own differences.
DIFFERENCE_STEP = 1e-6
# Far up a power law, each step gains only a third, so a projection can take many.
MOST_STEPS = 60
# Slopes are measured again when a step leaves more than this share of the violation.
SLOW = 0.05
# Limits this many times farther off than the violation play no part in a step.
FAR = 1e4


class Projector:
    """Gauss-Newton steps of least length, in the solvers' coordinates and so free of units."""

    def __init__(self, constraints: Constraints, space: Space, region: Region) -> None:
        self._constraints, self._space, self._region = constraints, space, region
        self.equal = constraints.equal
        self._whole = region.grain > 0
        self._reals = np.flatnonzero(~self._whole)
        self._all = np.arange(region.dimension)

    def margins(self, points: Array) -> Array:
        return self._constraints.margins(self._space.to_rows(points))

    def violations(self, margins: Array) -> Array:
        shortfall = np.where(self.equal, np.abs(margins), np.maximum(-margins, 0))
        return np.where(np.isnan(shortfall), np.inf, shortfall)

    def allows(self, point: Array) -> bool:
        violations = self.violations(self.margins(point[None])[0])
        if not violations.any() or violations[~self.equal].any():
            return not violations.any()
        with np.errstate(all="ignore"):
            slopes = self._slopes(self._space.snap(point), self._all)
            return self._holds(violations, np.linalg.norm(slopes, axis=1))

    def project(self, point: Array) -> Array | None:
        """A feasible point near this one, if one can be found. Integers move only if they must."""
        point = self._space.snap(point)
        with np.errstate(all="ignore"):
            visited: set[bytes] = set()
            while point.tobytes() not in visited and len(visited) < MOST_STEPS + len(point):
                visited.add(point.tobytes())
                if len(self._reals):
                    found = self._move_reals(point)
                else:
                    found = point if self.allows(point) else None
                if found is not None or not self._whole.any():
                    return found
                point = self._move_integers(point)
        return None

    def _holds(self, violations: Array, lengths: Array) -> bool:
        return bool((violations <= self.equal * EQUALITY_TOLERANCE * lengths).all())

    def _move_reals(self, point: Array) -> Array | None:
        slopes, last, misses, inside = None, np.inf, 0, INSIDE
        for _ in range(MOST_STEPS):
            margins = self.margins(point[None])[0]
            violations = self.violations(margins)
            if not violations.any():
                return point
            if violations.max() == np.inf:
                return None
            if slopes is None:
                slopes = self._slopes(point, self._reals)
            lengths = np.linalg.norm(slopes, axis=1)
            distance = _distance(violations, lengths)
            # Equalities are polished down to rounding, which keeps the objective smooth.
            if (distance < INSIDE or distance > SLOW * last) and self._holds(violations, lengths):
                return point
            if distance == np.inf:
                return point if self._whole.any() and self.allows(point) else None
            if distance > max(SLOW * last, EQUALITY_TOLERANCE):
                slopes = self._slopes(point, self._reals)
            if distance < EQUALITY_TOLERANCE:
                inside = min(2 * max(inside, distance * (distance > last / 2)), DIFFERENCE_STEP)
            last = distance
            step, solved = self._step(point, margins, slopes, self._reals, inside)
            misses += not solved
            if misses > 2:
                return None
            point = self._region.clip(point + step)
        return None

    def _move_integers(self, point: Array) -> Array:
        """A step in all variables, with the integers' part cut to whole steps, and at least one."""
        margins = self.margins(point[None])[0]
        step, _ = self._step(point, margins, self._slopes(point, self._all), self._all, 0.0)
        grain = self._space.grain(point)
        wanted = np.where(self._whole, step / grain, 0.0)
        moves = np.trunc(wanted)
        if not moves.any():
            moves[np.abs(wanted).argmax()] = np.sign(wanted[np.abs(wanted).argmax()])
        return self._space.snap(self._region.clip(point + moves * grain))

    def _slopes(self, point: Array, moving: NDArray[np.intp]) -> Array:
        """Each margin's slope along each moving variable; one-sided beside a bound or a NaN."""
        steps = np.maximum(DIFFERENCE_STEP * np.maximum(1, np.abs(point)), self._space.grain(point))
        offsets = np.diag(steps)[moving]
        points = self._space.snap(
            self._region.clip(np.concatenate([point + offsets, point - offsets, point[None]]))
        )
        margins, count = self.margins(points), len(moving)
        places = points[np.arange(2 * count), np.tile(moving, 2)]
        defined = np.isfinite(margins[:-1])
        places = np.where(defined, places[:, None], np.tile(point[moving], 2)[:, None])
        margins = np.where(defined, margins[:-1], margins[-1])
        slopes = (margins[:count] - margins[count:]) / (places[:count] - places[count:])
        return np.where(np.isfinite(slopes), slopes, 0.0).T

    def _step(
        self, point: Array, margins: Array, slopes: Array, moving: NDArray[np.intp], inside: float
    ) -> tuple[Array, bool]:
        """The shortest step that meets the linearised constraints, and whether there is one.

        If there is none, it is the step that comes nearest to meeting the violated ones.
        """
        lengths = np.linalg.norm(slopes, axis=1)
        usable = (lengths > 0) & np.isfinite(margins / lengths)
        normals = slopes[usable] / lengths[usable, None]
        needs, equal = -margins[usable] / lengths[usable], self.equal[usable]
        violated = equal | (needs > 0)
        step = np.zeros(len(point))
        if not needs[violated].any():
            return step, False
        axes = np.eye(len(moving))
        room = (self._region.lower - point)[moving], (point - self._region.upper)[moving]
        # An equality is two inequalities, with a little play so that rounding cannot cross them.
        play = 1e-7 * np.abs(needs[violated]).max()
        for shift in (inside, 0.0):
            shifted = needs + np.where(equal, -play, shift)
            shortest = _shortest(
                np.concatenate([normals, -normals[equal], axes, -axes]),
                np.concatenate([shifted, -needs[equal] - play, *room]),
            )
            if shortest is not None:
                step[moving] = shortest
                return step, True
        step[moving] = np.linalg.lstsq(normals[violated], needs[violated])[0]
        return step, False


def _distance(violations: Array, lengths: Array) -> float:
    return float(np.max(violations / lengths, where=violations > 0, initial=0))


def _shortest(normals: Array, needs: Array) -> Array | None:
    """The shortest s with `normals @ s >= needs`, as a non-negative least-squares problem."""
    scale = needs.max()
    near = needs > -FAR * scale
    matrix = np.vstack([normals[near].T, needs[near] / scale])
    unit = np.zeros(len(matrix))
    unit[-1] = 1
    try:
        weights, residual = library("scipy.optimize").nnls(matrix, unit)
    except RuntimeError:
        return None
    if residual < 1 / FAR:
        return None
    return np.asarray(scale * (matrix[:-1] @ weights) / residual**2)
