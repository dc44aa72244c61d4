"""Noticing noise by repeating evaluations, and answering honestly in spite of it."""

import math
import statistics
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from probeselect.problem.projection import Projector
from probeselect.problem.space import Space
from probeselect.problem.values import agree
from probeselect.run.conductor import Budget
from probeselect.run.lane import Batch
from probeselect.run.layers import Best, Layer
from probeselect.run.noisy_search import NoisySearch
from probeselect.solvers.protocol import Array, Region

REPEAT = "repeat"
# The best point is repeated after 16, 128, 1024, ... evaluations: early, and then hardly ever.
FIRST_CHECK = 16
CHECK_SPACING = 8
# A smaller budget has no evaluation to spare, and could do nothing about noise.
LEAST_BUDGET = 40
# Near a value of zero, rounding is of the size of the terms that cancel. The run's first values
# stand in for those, and this share of them is not noise.
CANCELLATION = 1e-14
# Where no point may be evaluated twice, a check moves one real variable by this much, and allows
# for this share of the first values as the change that the move itself makes.
NUDGE, NUDGE_EFFECT = 1e-13, 1e-9
# Once noisy, the answer is measured again each time the evaluations have doubled.
TRIAL_REPEATS = 2
# The end of the budget measures the final answer: 100 repeats give a tenth of the noise.
FINAL_SHARE, LEAST_FINAL, MOST_FINAL = 0.04, 6, 100
# The best sample displaces the search's estimate only if this many standard errors better.
CLEARLY = 2


@dataclass(eq=False)
class _Trial:
    """Fresh losses at one point. `expected` is the loss that a check compares them with."""

    point: Array
    row: bytes
    expected: Best | None = None
    losses: list[float] = field(default_factory=list)
    told: int = 0

    @property
    def mean(self) -> float:
        return statistics.mean(self.losses) if self.losses else math.inf


class Noise:
    """Until two values at one point differ, it changes nothing but for a few repeats.

    Then `take_over` replaces the solvers, and `answer` is a point with the mean of its repeats.
    """

    def __init__(
        self,
        inner: Layer,
        space: Space,
        region: Region,
        projector: Projector | None,
        budget: Budget,
        best: Best,
        take_over: Callable[[str, float], NoisySearch],
    ) -> None:
        self._inner, self._space, self._region, self._projector = inner, space, region, projector
        self._budget, self._best, self._take_over = budget, best, take_over
        self.answer = best
        self.deviation: float | None = None
        self._search: NoisySearch | None = None
        self._moment: float = FIRST_CHECK
        self._first_values: list[float] = []
        self._queue: list[tuple[_Trial, int]] = []
        self._running: dict[Batch, _Trial] = {}
        self._rivals: list[_Trial] = []
        self._earlier_deviations: deque[float] = deque(maxlen=3)
        self._final_for = 0

    def declare(self, evidence: str) -> None:
        self._search = self._take_over(evidence, self.deviation or math.inf)
        self._moment = 2 * max(self._budget.spent, FIRST_CHECK // 2)

    def ask(self, limit: int) -> Batch:
        if self._search:
            limit = self._plan(self._search, limit)
        elif self._budget.spent >= self._moment:
            self._check()
        if not self._queue:
            return self._inner.ask(limit)
        trial, count = self._queue.pop(0)
        if count > limit:
            self._queue.insert(0, (trial, count - limit))
        batch = Batch(np.tile(trial.point, (min(count, limit), 1)), REPEAT)
        self._running[batch] = trial
        return batch

    def tell(self, batch: Batch, values: Array) -> None:
        if batch not in self._running:
            if len(self._first_values) < FIRST_CHECK:
                self._first_values += np.abs(values[values < math.inf][:FIRST_CHECK]).tolist()
            self._inner.tell(batch, values)
            return
        trial = self._running.pop(batch)
        trial.losses += values[values < math.inf].tolist()
        trial.told += len(values)
        if trial in self._rivals:
            self._choose()
        elif trial.expected and trial.losses and not self._search:
            self._judge(trial, trial.expected)

    def _trial(self, point: Array, expected: Best | None = None) -> _Trial:
        return _Trial(point, self._space.to_rows(point[None]).tobytes(), expected)

    def _check(self) -> None:
        best = self._best
        if self._budget.total < LEAST_BUDGET or best.loss == math.inf:
            return
        while self._moment <= self._budget.spent:
            self._moment *= CHECK_SPACING
        point = self._nudged(best) if self._region.grain.any() else best.point
        if point is not None and (not self._projector or self._projector.allows(point)):
            self._queue.append((self._trial(point, Best(best.point, best.row, best.loss)), 1))

    def _nudged(self, best: Best) -> Array | None:
        for size in (NUDGE, -NUDGE, 1e3 * NUDGE, -1e3 * NUDGE):
            for index in np.flatnonzero(self._region.grain == 0):
                point = best.point.copy()
                point[index] += size * max(1, abs(point[index]))
                new = self._trial(point).row != best.row
                if new and (not self._projector or self._projector.allows(point)):
                    return point
        return None

    def _judge(self, trial: _Trial, expected: Best) -> None:
        loss, exact = trial.losses[0], trial.row == expected.row
        gap = abs(loss - expected.loss)
        size = statistics.median_low(self._first_values or [0.0])
        if agree(loss, expected.loss) or gap <= size * (CANCELLATION if exact else NUDGE_EFFECT):
            self.deviation = 0.0
        elif not exact:
            # It may be a cliff, or a rough but repeatable objective. Only the same point can tell,
            # and that is asked once.
            self._moment = math.inf
            self._queue.append((self._trial(trial.point, Best(trial.point, trial.row, loss)), 1))
        else:
            self.deviation = gap / math.sqrt(2)
            self._rivals = [trial]
            self.answer = Best(trial.point, trial.row, loss)
            self.declare(
                f"two values at one point differed by {gap:.2g}, so the objective is noisy"
            )

    def _plan(self, search: NoisySearch, limit: int) -> int:
        """Queue the repeats that are due, and return how many points the search may take."""
        budget = self._budget
        final = min(
            max(int(FINAL_SHARE * budget.total), LEAST_FINAL), MOST_FINAL, budget.total // 3
        )
        if self._best.loss == math.inf or self._queue:
            return limit
        if budget.left > final:
            if self._moment <= budget.spent and budget.left > 2 * final + 2 * TRIAL_REPEATS:
                self._moment = 2 * budget.spent
                self._compare(search, TRIAL_REPEATS)
            return min(limit, budget.left - final)
        if self._final_for != budget.total and budget.left >= 2:
            self._final_for = budget.total
            self._compare(search, max(min(TRIAL_REPEATS, budget.left // 2), budget.left // 5))
        elif self._rivals:
            leader = next((t for t in self._rivals if t.row == self.answer.row), self._rivals[0])
            self._queue.append((leader, budget.left))
        return limit

    def _compare(self, search: NoisySearch, repeats: int) -> None:
        """Measure the search's estimate, and the best sample, which wins if noise is slight."""
        estimate = self._projector.project(search.estimate) if self._projector else search.estimate
        trials = [self._trial(point) for point in (estimate, self._best.point) if point is not None]
        self._earlier_deviations.extend(
            statistics.stdev(t.losses) for t in self._rivals if len(t.losses) > 1
        )
        self._rivals = trials[:1] if trials[0].row == trials[-1].row else trials
        self._queue = [(trial, repeats) for trial in self._rivals]

    def _choose(self) -> None:
        first, last = self._rivals[0], self._rivals[-1]
        if not (first.told and last.told and (first.losses or last.losses)):
            return
        deviations = [statistics.stdev(t.losses) for t in self._rivals if len(t.losses) > 1]
        error = math.hypot(*deviations) / math.sqrt(min(first.told, last.told))
        winner = last if last.mean < first.mean - CLEARLY * error else first
        self.answer = Best(winner.point, winner.row, winner.mean)
        deviations += self._earlier_deviations
        if len(winner.losses) >= LEAST_FINAL:
            self.deviation = statistics.stdev(winner.losses)
        elif deviations:
            self.deviation = math.hypot(*deviations) / math.sqrt(len(deviations))
