"""When to evaluate a point again: to notice noise in time, and to measure the answer."""

from collections.abc import Callable

from probeselect.run.answer.referee import ENOUGH, Referee
from probeselect.run.answer.trial import Trial
from probeselect.run.ledger import Budget

# A smaller budget has no evaluation to spare.
LEAST_BUDGET = 10
# The best point is repeated after 16, 128, 1024, ... evaluations: early, and then hardly ever.
FIRST_CHECK, CHECK_SPACING = 16, 8
# A lucky sample is a record that stands, so one is repeated once the run has grown by this factor
# since. Under noise, a contest for the answer is held at the same spacing.
STANDING = 1.5
CONTEST_REPEATS = 2
# A contest before the end serves only a run that is stopped early, so it waits at least this long.
CONTEST_SPACING = 100
# A check just before the end is worth its cost if ten times what is left has gone unchecked.
LATE_SHARE = 0.1
# A repeat that fails says nothing, and is tried this often in all.
TRIES = 2
# Under noise the end of the budget measures the answer: 100 repeats give a tenth of the noise.
FINAL_SHARE, MOST_FINAL = 0.04, 100
# In a run of at least this many rounds, each point of the last round is evaluated twice.
ROUNDS_FOR_TWINS = 4


class Repeats:
    """`closing` is how many evaluations go out together at the end: 1, or a round of workers."""

    def __init__(self, referee: Referee, budget: Budget, estimate: Callable[[], bytes | None]):
        self._referee, self._budget, self._estimate = referee, budget, estimate
        self._queue: list[bytes] = []
        self._moment: float = FIRST_CHECK
        self._checked_at = 0
        self._calm_until = 0.0
        self._was_noisy = False
        self._final_for = 0
        self.closing = 1

    @property
    def doubts_answer(self) -> bool:
        """Whether the answer should be repeated before the run ends."""
        referee = self._referee
        if not (self._active and referee.answer):
            return False
        trial = referee.trials.get(referee.answer.row)
        if referee.noisy:
            return not trial or trial.told < ENOUGH
        return not trial or (not trial.repeats and trial.told < TRIES)

    def due(self, limit: int, ending: bool) -> list[bytes]:
        """Up to `limit` rows to repeat now. With `ending`, nothing else is left to evaluate."""
        referee, budget = self._referee, self._budget
        calm = (
            self._checked_at
            and budget.spent < self._calm_until
            and budget.left > self.closing + MOST_FINAL
        )
        stirred = referee.noisy or referee.suspects_noise or referee.reached_target
        if calm and not (ending or self._queue or stirred):
            return []
        if not self._queue and self._active and referee.answer:
            if referee.noisy:
                self._plan_contests(ending)
            else:
                self._plan_check(ending)
        if not self._queue:
            return []
        rows, self._queue = self._queue[:limit], self._queue[limit:]
        return rows

    def allowance(self) -> int:
        """How many new points may be handed out before it must be asked again."""
        if not self._active:
            return self._budget.left
        reserve = self._final if self._referee.noisy else self._twins
        return max(self._budget.left - reserve, 1)

    def follow(self, row: bytes) -> None:
        """A new point has gone out. In the last round no later one could confirm it."""
        if self.closing > 1 and not self._referee.noisy and 0 < self._budget.left < self._twins:
            self._enqueue(self._referee.trial(row), 1)

    @property
    def _active(self) -> bool:
        return self._budget.total >= LEAST_BUDGET

    @property
    def _twins(self) -> int:
        least = max(LEAST_BUDGET, ROUNDS_FOR_TWINS * self.closing)
        return self.closing if self._budget.total >= least else 1

    @property
    def _final(self) -> int:
        total = self._budget.total
        return min(max(int(FINAL_SHARE * total), ENOUGH), MOST_FINAL, total // 3)

    @property
    def _next_contest(self) -> float:
        return max(STANDING * self._budget.spent, self._budget.spent + CONTEST_SPACING)

    def _enqueue(self, trial: Trial, count: int) -> None:
        trial.asked += count
        self._queue += [trial.row] * count

    def _plan_check(self, ending: bool) -> None:
        referee, budget, best = self._referee, self._budget, self._referee.best
        assert best
        spent, trial = budget.spent, referee.trials.get(best.row)
        if not self._checked_at and budget.left > self._twins and (row := referee.nudge()):
            # It stands in for the first check, which follows only if its value is suspect.
            self._checked_at, self._moment = spent, FIRST_CHECK * CHECK_SPACING
            self._queue.append(row)
            return
        suspect, referee.suspects_noise = referee.suspects_noise, False
        nudged = None
        if budget.left > 1:
            early = not self._checked_at and 2 * spent >= budget.total
            standing = STANDING * max(best.number, self._checked_at, 2 * FIRST_CHECK)
            if referee.has_jitter and referee.roughness and best.row in referee.roughness.compared:
                # A nudge has vouched for this record, so the next one is the first that is due.
                standing = STANDING * spent
            self._calm_until = min(self._moment, standing)
            if trial and not (self.doubts_answer and trial.told == trial.asked):
                # The next record is the first that could be due.
                self._calm_until = min(self._moment, STANDING * spent)
                return
            # The last moment at which there is still room to measure a noisy answer.
            late = budget.left <= self._final <= (spent - self._checked_at) * LATE_SHARE
            urgent = suspect or ending or budget.left <= self._twins or referee.reached_target
            if not (spent >= self._moment or early or spent >= standing or late or urgent):
                return
            # Jitter may have changed since, and a nudge shows any new noise as well.
            nudged = referee.nudge() if referee.has_jitter and not (late or urgent) else None
        while self._moment <= max(spent, FIRST_CHECK):
            self._moment *= CHECK_SPACING
        self._checked_at = spent
        if nudged:
            self._queue.append(nudged)
        else:
            self._enqueue(referee.trial(best.row, best), 1)

    def _plan_contests(self, ending: bool) -> None:
        referee, budget, left = self._referee, self._budget, self._budget.left
        if not self._was_noisy:
            self._was_noisy, self._moment = True, self._next_contest
            self._walk_back()
        if left <= self._final and self._final_for != budget.total:
            self._final_for = budget.total
            self._contest(max(min(CONTEST_REPEATS, left // 3), left // 5, 1))
        elif left <= self._final and (refuge := referee.open_refuge()):
            self._enqueue(refuge, min(CONTEST_REPEATS, left))
        elif left <= self._final and referee.leader:
            self._enqueue(referee.leader, (left + 1) // 2)
        elif (ending or referee.reached_target) and self.doubts_answer:
            answer = referee.answer
            trial = referee.trials.get(answer.row) if answer else None
            if trial is None:
                self._contest(CONTEST_REPEATS)
            elif trial.asked < ENOUGH:
                self._enqueue(trial, min(CONTEST_REPEATS, ENOUGH - trial.asked))
        elif self._moment <= budget.spent and left > 2 * self._final + 2 * CONTEST_REPEATS:
            self._moment = self._next_contest
            self._contest(CONTEST_REPEATS)

    def _walk_back(self) -> None:
        """Where noise is in one region only, a record from before the lucky ones may be sound."""
        roughness = self._referee.roughness
        if self._referee.confirmed or (roughness and roughness.is_steady):
            records = [r for r in self._referee.records if r.row not in self._referee.trials]
            for record in records[::-1][: self._budget.left // 3]:
                self._enqueue(self._referee.trial(record.row, record), 1)

    def _contest(self, repeats: int) -> None:
        for trial in self._referee.open_contest(self._estimate()):
            self._enqueue(trial, repeats)
