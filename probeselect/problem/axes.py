"""Where a variable's coordinate is 0, and how large its unit is."""

import math
from typing import NamedTuple

import numpy as np

from probeselect.problem.variables import Variable
from probeselect.solvers.protocol import FIRST_STEP

# Without `scale` or bounds, the first step is this share of x0's size.
RELATIVE_STEP = 0.3
# Regions are wider by rounding error, so that their edges map to the bounds exactly.
OVERSHOOT = 8 * float(np.finfo(float).eps)
LARGEST = float(np.finfo(float).max)


class Axis(NamedTuple):
    """A variable's value at coordinate 0, the size of its unit, and its bounds as coordinates."""

    anchor: float
    unit: float
    low: float
    high: float
    variable: Variable


def axis(variable: Variable, start: float | None, step: float | None) -> Axis:
    """For a guess and a first step, if the user gave them."""
    # Half a step more on each side gives the outermost integers their full share.
    margin = 0.5 if variable.integer else 0.0
    lower, upper = variable.lower - margin, variable.upper + margin
    bounded = math.isfinite(lower) and math.isfinite(upper)
    if start is None:
        start = _middle(lower, upper, variable.log) if bounded else _inside(variable, step)
    if variable.log:
        below, above = math.log(lower) - math.log(start), math.log(upper) - math.log(start)
        step = 1.0 if step is None and not bounded else step and math.log1p(step / start)
    else:
        below, above = lower - start, upper - start
    unit = min(above - below, LARGEST)
    if step is None and not bounded:
        room = min(-below, above)
        step = RELATIVE_STEP * (room if 0 < room < math.inf else abs(start)) or 1.0
    if step is not None:
        unit = min(unit, max(step, 2 * margin * (not variable.log)) / FIRST_STEP)
    slack = OVERSHOOT * variable.log * (1 + abs(math.log(start) if variable.log else 0))
    low, high = (below - slack) / unit, (above + slack) / unit
    return Axis(start, unit, low * (1 + OVERSHOOT), high * (1 + OVERSHOOT), variable)


def _middle(lower: float, upper: float, log: bool) -> float:
    return math.sqrt(lower) * math.sqrt(upper) if log else lower / 2 + upper / 2


def _inside(variable: Variable, step: float | None) -> float:
    """Where to start a variable that has neither x0 nor two bounds."""
    if math.isfinite(variable.lower):
        return variable.lower + (step or abs(variable.lower) or 1.0)
    if math.isfinite(variable.upper):
        return variable.upper - (step or abs(variable.upper) or 1.0)
    return 0.0
