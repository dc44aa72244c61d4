"""The one record of the measures, which selectors and `explain()` read."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from probeselect.models.selector import MEASURES
from probeselect.run.answer.referee import Referee
from probeselect.run.measuring.landscape import LEAST_POINTS, landscape, ties
from probeselect.run.pool import Pool

# "Lately" is this many evaluations: a generation or a gradient, and enough to take a share of.
LATELY = 32


class Measuring:
    """Counts failures as they come. All else is worked out when it is read, and changes nothing."""

    def __init__(self, referee: Referee) -> None:
        self._referee = referee
        self._count = self._failures = self._latest_failures = 0

    def count(self, value: float) -> None:
        failed = not math.isfinite(value)
        self._count += 1
        self._failures += failed
        self._latest_failures = (self._latest_failures << 1 | failed) % (1 << LATELY)

    @np.errstate(all="ignore")
    def read(self, pool: Pool) -> dict[str, float]:
        found = dict.fromkeys(MEASURES, math.nan)
        if self._count:
            found["failures"] = self._failures / self._count
            found["recent_failures"] = self._latest_failures.bit_count() / min(self._count, LATELY)
            found |= self._errors()
        points, losses = pool.overview()
        if not len(losses):
            return found
        found |= landscape(points, losses)
        distinct = {p.tobytes(): f for p, f in zip(points[-LATELY:], losses[-LATELY:], strict=True)}
        latest = np.sort([loss for loss in distinct.values() if loss < math.inf])
        if len(latest) >= LEAST_POINTS:
            error, spread = self._referee.loss_noise, latest[len(latest) // 2] - latest[0]
            found["recent_ties"] = ties(latest)
            found["blur"] = float(error / max(spread, error)) if error else 0.0
        return found

    def _errors(self) -> dict[str, float]:
        referee, roughness = self._referee, self._referee.roughness
        sizes = {}
        if referee.deviation is not None:
            sizes["noise"] = referee.loss_noise if referee.noisy else 0.0
        if roughness and referee.best and not referee.noisy:
            sizes["rounding"] = roughness.rounding(referee.best.value)
            sizes["jitter"] = roughness.jitter(referee.best.value)
        span = referee.span()
        shares = {name: size and size / max(size, span) for name, size in sizes.items()}
        return shares | {"digits": roughness.digits if roughness else math.nan}


class Measured(Mapping[str, float]):
    """Worked out when it is first read, so that a selector that does not look pays nothing."""

    def __init__(self, read: Callable[[], dict[str, float]]) -> None:
        self._read = read

    @cached_property
    def _found(self) -> dict[str, float]:
        return self._read()

    def __getitem__(self, name: str) -> float:
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(MEASURES)

    def __len__(self) -> int:
        return len(MEASURES)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._found,)
