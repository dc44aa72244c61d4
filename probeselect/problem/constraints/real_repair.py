"""Moving the real variables of a point until it is feasible."""

import numpy as np

from probeselect.problem.constraints.frame import Frame, Place
from probeselect.problem.constraints.reading import Constraints
from probeselect.problem.constraints.shortest import Linear, lengths, nearest_miss, shortest
from probeselect.problem.constraints.slopes import EQUALITY_TOLERANCE, FEW_VARIABLES, Slopes
from probeselect.solvers.protocol import Array

# Far up a power law, each step gains only a third, so a repair can take many.
MOST_STEPS = 100
# Slopes are renewed when a step leaves more than the first share of the violation, and a step
# that leaves more than the second has stalled.
SLOW, STALLED = 0.05, 0.6
# Stalls that better slopes cannot cure, and steps that the slopes say must fail, before giving up.
MOST_STALLS, MOST_MISSES = 8, 2
# Where the slopes allow no full repair, a step tries for this share of it.
PART = 0.25
# Among many variables, slopes are corrected this often for each ten before they are measured again.
CORRECTIONS = 4
# A step into a place where a constraint is undefined is halved this often.
MOST_HALVINGS = 6
# This far within its tolerance, an equality holds even if the slopes are somewhat out of date.
SAFELY = 1e-4


class RealRepair:
    """One repair, by Gauss-Newton steps of least length. Linear constraints take one or two."""

    def __init__(self, constraints: Constraints, frame: Frame, slopes: Slopes, place: Place):
        self._constraints, self._frame, self._source = constraints, frame, slopes
        self._place, self._margins = place, constraints.margins(place.row[None])[0]
        self._violations = constraints.violations(self._margins)
        self._trusted, self._careful, self._geometric = True, False, False
        self._stalls = self._misses = 0
        self._inside = np.zeros(len(self._margins))

    def run(self) -> Place | None:
        if not 0 < self._violations.max() < np.inf:
            return None if self._violations.any() else self._place
        self._measure()
        stalled, least = False, self._violations
        for _ in range(MOST_STEPS):
            row, margins, violations = self._place.row, self._margins, self._violations
            self._grain = np.abs(self._slopes) @ self._frame.resolution(self._place)
            tolerances = self._source.tolerances(self._place, margins, self._slopes)
            # Equalities are polished down to rounding, which keeps the objective smooth.
            if (violations <= tolerances).all():
                polished = stalled or (violations <= self._grain).all()
                if polished and self._holds(tolerances):
                    return self._place
            if self._flat is not None and (violations > tolerances)[self._flat].any():
                if not self._doubt():
                    return None
                continue
            step = self._step()
            if self._misses > MOST_MISSES or self._stalls > MOST_STALLS or not self._take(step):
                break
            if not self._violations.any():
                return self._place
            distance = self._distance(self._violations)
            if distance < STALLED * self._distance(least):
                least, self._stalls = self._violations, 0
            left = distance / self._distance(violations)
            stalled = not left < STALLED
            self._learn(row, margins, left)
        return self._place if self._source.hold(self._place, self._margins) else None

    def _distance(self, violations: Array) -> np.float64:
        return np.float64((violations * self._nearness).max())

    def _holds(self, tolerances: Array) -> bool:
        steepness, violations = np.abs(self._slopes), self._violations
        current = steepness @ np.abs(self._measured_at) <= 4 * steepness @ np.abs(self._place.row)
        safe = (current & (violations <= SAFELY * tolerances)) | (violations == 0)
        if self._trusted and (safe | self._constraints.linear).all():
            return True
        return self._source.hold(self._place, self._margins)

    def _measure(self) -> None:
        frame, source, row = self._frame, self._source, self._place.row
        if self._careful:
            self._slopes = source.at(row, self._margins, self._trusted, both_ways=True)
        else:
            self._slopes = source.near(row, self._margins, self._trusted)
        self._measured_at, self._age = row, 0
        units = frame.units(row)[frame.reals]
        norms = lengths(self._slopes[:, frame.reals] * (units / units.max()))
        self._nearness = np.where(norms > 0, 1 / norms, 0.0)
        self._flat = None if norms.all() else norms == 0

    def _doubt(self) -> bool:
        """No real variable seems to move a violated margin. Look closer, if that might help."""
        violated = (self._nearness == 0) & (self._violations > 0)
        if self._careful or self._constraints.declared[violated].any():
            return False
        self._careful = True
        self._trusted &= not self._constraints.linear[violated].any()
        self._measure()
        return True

    def _step(self) -> Array:
        frame, row, reals = self._frame, self._place.row, self._frame.reals
        equal, margins = self._constraints.equal, self._margins
        if frame.any_log and not self._geometric:
            self._geometric = bool(self._violations[~self._source.known(self._trusted)].any())
        # Steps aim a little inside an inequality, to outrun rounding.
        aims = margins - (self._inside + 2 * self._grain) * ~equal
        if self._flat is not None:
            margins, aims = np.where(self._flat, 0.0, [margins, aims])
        low, high = frame.room(row, self._geometric)
        model = Linear(self._slopes[:, reals], aims, equal, low, high, frame.units(row)[reals])
        step = shortest(model)
        if step is None:
            model = model._replace(margins=margins)
            step = shortest(model) if (aims != margins).any() and self._is_fine() else None
        return self._compromise(model) if step is None else step

    def _compromise(self, model: Linear) -> Array:
        """No step meets all the slopes. Meet the linear constraints, and the rest in part."""
        self._misses += 1
        linear = self._source.known(self._trusted)
        if not linear.any():
            return nearest_miss(model)
        low, high = self._frame.room(self._place.row, False)
        if shortest(model.only(linear)._replace(low=low, high=high)) is None:
            # Only a function that merely looked linear can make another try worth while.
            sure = len(self._frame.integers) or not len(self._constraints.guessed)
            self._misses += MOST_MISSES if sure else 0
            return nearest_miss(model)
        met = np.where(~linear & (self._violations > 0), PART, 1.0)
        step = shortest(model._replace(margins=model.margins * met))
        step = shortest(model.only(linear)) if step is None else step
        return nearest_miss(model) if step is None else step

    def _take(self, step: Array) -> bool:
        """Move by this step, or by as much of it as leaves the constraints defined."""
        for _ in range(MOST_HALVINGS):
            place = self._frame.stepped(self._place, step, self._geometric)
            margins = self._constraints.margins(place.row[None])[0]
            violations = self._constraints.violations(margins)
            if violations.max() < np.inf:
                self._place, self._margins, self._violations = place, margins, violations
                return True
            step = step / 2
        return False

    @property
    def _known(self) -> bool:
        return bool(self._source.known(self._trusted).all())

    def _is_fine(self) -> bool:
        """So near, it is rounding or noise that keeps the point out, and not the slopes."""
        terms = np.abs(self._slopes) @ self._frame.sizes(self._place.row)
        return bool((self._violations <= EQUALITY_TOLERANCE * terms + 4 * self._grain).all())

    def _learn(self, before: Array, margins: Array, left: np.float64) -> None:
        """From the step that began at the row `before`, and `left` this share of the violation."""
        stalled, change = not left < STALLED, self._margins - margins
        if self._trusted and self._source.misled(before, self._place.row, change):
            self._trusted = False
            self._measure()
        elif self._known or (left > SLOW and self._is_fine()):
            self._stalls += stalled
            if stalled and self._is_fine():
                self._inside = 2 * (self._inside + self._violations)
        else:
            self._stalls += stalled and self._careful
            self._careful |= stalled and not self._age
            due = self._age >= (len(self._frame.reals) - 1) // FEW_VARIABLES * CORRECTIONS
            failing = not left < 1 or (stalled and self._age > 1)
            if failing or (due and left > SLOW):
                self._measure()
            else:
                self._correct(self._place.row - before, change)

    def _correct(self, step: Array, change: Array) -> None:
        """Broyden's update: the least change of the slopes that would have predicted the step."""
        reals = self._frame.reals
        errors = (change - self._slopes @ step) * ~self._source.known(self._trusted)
        units = self._frame.units(self._place.row)[reals]
        scaled = step[reals] / units
        update = errors[:, None] * (scaled / (scaled @ scaled) / units)
        if np.isfinite(update).all():
            self._slopes = self._slopes.copy()
            self._slopes[:, reals] += update
        self._age += 1
