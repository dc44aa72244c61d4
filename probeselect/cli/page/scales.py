"""From numbers to shares of an axis, and the ticks along it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probeselect.solvers.protocol import Array

# Positive values that span this ratio are drawn by their logarithm.
LOG_RATIO = 100
# On a plain scale, values this many times farther out than most are drawn at the edge.
OUTLYING, MOST = 3.0, 0.9
# Ranges are narrower than this, so that their width does not overflow.
HUGE = 1e300


class Scale(NamedTuple):
    """Ticks are `whole` numbers if so marked, or the `labels` of 0, 1, 2 and so on."""

    low: float
    high: float
    log: bool = False
    whole: bool = False
    labels: Sequence[str] = ()

    @np.errstate(all="ignore")
    def shares(self, numbers: Array) -> Array:
        low, high, inside = self.low, self.high, np.clip(numbers, self.low, self.high)
        if self.log:
            low, high, inside = math.log(low), math.log(high), np.log(inside)
        return np.asarray((inside - low) / (high - low))

    def ticks(self, most: int) -> Sequence[tuple[float, str]]:
        if self.labels:
            return list(enumerate(self.labels))[:: math.ceil(len(self.labels) / most)]
        if self.log:
            first, last = math.ceil(math.log10(self.low)), math.floor(math.log10(self.high))
            if last > first:
                stride = math.ceil((last - first + 1) / most)
                powers = [power for power in range(first, last + 1) if not power % stride]
                return [(10.0**p, f"{10.0**p:g}" if -3 <= p <= 4 else f"1e{p}") for p in powers]
        least = max((self.high - self.low) / most, self.whole)
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(decade * factor for factor in (1, 2, 5, 10, 20) if decade * factor >= least)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        grouping = "," if self.whole else ""
        digits = 12 if self.whole else max(5, len(str(max(counts, key=abs, default=0))) + 1)
        return [(n * step, f"{n * step:{grouping}.{digits}g}") for n in counts]


def spanning(low: float, high: float, log: bool = False, whole: bool = False) -> Scale:
    """A scale that holds both, even if they are equal."""
    low, high = (min(max(float(end), 1 / HUGE if log else -HUGE), HUGE) for end in (low, high))
    if high - low <= max(1e-12 * abs(high), 1 / HUGE):
        room = abs(high) / 2 if abs(high) > 1 / HUGE or log else 1.0
        low, high = low - room, high + room
    return Scale(low, high, log, whole)


@np.errstate(all="ignore")
def for_values(values: Array, best: float) -> Scale:
    """It holds `best` and most of the finite values, if need be by their logarithm."""
    finite = values[np.isfinite(values)].clip(-HUGE, HUGE)
    if not len(finite):
        return Scale(0, 1)
    if finite.min() >= 0 and len(positive := finite[finite > 0]) > 1:
        low, high = positive.min(), positive.max()
        if np.quantile(positive, MOST) > LOG_RATIO * low or high > LOG_RATIO**2 * low:
            return spanning(low, high, log=True)
    best = best if math.isfinite(best) else float(np.median(finite))
    # Most values of a converged run are the best one, and would leave no room for the others.
    gaps = np.abs(finite - best)
    apart = gaps[gaps > gaps.max() / LOG_RATIO**3]
    reach = OUTLYING * np.quantile(apart, MOST) if len(apart) else 0.0
    shown = np.append(finite[gaps <= reach], best)
    return spanning(shown.min(), shown.max())
