"""Names the answer: the best evaluation once a repeat agrees, and under noise a mean of repeats."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import FAILED, KEPT_BYTES, Goal
from probeselect.problem.outputs import as_row, layout_of
from probeselect.problem.values import ROUNDING
from probeselect.run.answer.roughness import Roughness
from probeselect.run.answer.trial import Trial
from probeselect.run.beside import Beside
from probeselect.solvers.protocol import Array

REPEAT = "repeat"
# The first values stand for the objective's range, and for the size of its terms.
LEAST_FIRST, FIRST_VALUES = 4, 16
# Near a value of zero, rounding is of the size of the terms that cancel, and is not noise.
CANCELLATION = 1e-14
# Noise above these shares of the range defeats finite differences, and then interpolation.
ROUGH, LOUD = 1e-7, 1e-4
# A mean of this many repeats has a deviation of its own to go by.
ENOUGH = 6
# Means are handicapped by this many standard errors. A solver's estimate pools many values, so a
# rival must be clearly better; and of two alike, the one with less noise wins.
FAVOURED, CLEARLY = 0.5, 2.5
# No luck makes a sample this many deviations better than its point.
BEYOND_LUCK = 5
# The noise may change with the place, so only the latest trials measure it.
KEPT_TRIALS = 6
# A refuge is the best of this many recent samples that lies inside by this multiple of the usual
# caution: the best of many is a lucky one.
KEPT_SAMPLES, REFUGE = 300, 3.0


class Referee:
    """Takes every evaluation. `best` is the best sample, under noise since the latest contest.

    `leader` is the trial that the answer comes from under noise, and `records` are the latest
    samples that were the best in their time.
    """

    def __init__(self, goal: Goal, declared: bool, beside: Beside) -> None:
        self._goal = goal
        # Between whole numbers there is nothing to nudge to, and values are often short.
        self.roughness = Roughness(beside) if beside.has_reals else None
        self.suspects_noise = False
        self.noisy = declared
        self.traits = frozenset({"noisy", "rough", "loud"} if declared else ())
        self.trials: dict[bytes, Trial] = {}
        self.best: Evaluation | None = None
        self.reached_target = False
        self.records: deque[Evaluation] = deque(maxlen=ENOUGH)
        self.leader: Trial | None = None
        self.confirmed: Trial | None = None
        self._best_rank = FAILED
        self._first: list[Evaluation] = []
        self._recent: deque[Evaluation] = deque(maxlen=KEPT_SAMPLES)
        self._rivals: list[Trial] = []
        self._favourite: Trial | None = None
        self._measured: deque[Trial] = deque(maxlen=KEPT_TRIALS)
        self.deviations = np.zeros(1)
        self._latest: list[float] = []
        self._mean: Evaluation | None = None

    @property
    def has_errors(self) -> bool:
        """Whether the values may be noisy or rough."""
        return bool(self.traits or (self.roughness and self.roughness.counting))

    @property
    def has_jitter(self) -> bool:
        """Whether a nudge has moved the value, and a repeat has not."""
        return bool(self.roughness and self.roughness.has_jitter and self.confirmed)

    @property
    def answer(self) -> Evaluation | None:
        return self.best if self._mean is None or self._sample_is_clearly_better() else self._mean

    @property
    def is_sure_of_target(self) -> bool:
        """Whether repeats bear out that the target is reached."""
        if not self.noisy:
            return bool(self.confirmed and self._goal.reached(self.confirmed.repeats[0]))
        if not (self.leader and self._mean and self.answer is self._mean):
            return False
        count, loss = len(self.leader.repeats), self._goal.sign * self._mean.value
        clear = loss + BEYOND_LUCK * self._error(self.leader) <= self._goal.target
        return count >= (2 if clear else ENOUGH)

    @property
    def deviation(self) -> float | None:
        """That of the values at the answer, or None if nothing has been repeated."""
        if self.leader and (self.leader.agrees or len(self.leader.repeats) >= ENOUGH // 2):
            return float(self.leader.deviations()[0])
        calm = bool(self.roughness and self.roughness.is_steady)
        return max(self._latest, default=0.0) if self._measured or self.confirmed or calm else None

    @property
    def loss_noise(self) -> float:
        """The error in the best losses. Noise may fall with them, so the latest contest counts."""
        if self.roughness and self.best and not self.noisy:
            return self.roughness.at(self.best.value)
        deviation = max(self._latest, default=0.0)
        return self._goal.penalties.loss_noise(deviation) if self._goal.penalties else deviation

    def nudge(self) -> bytes | None:
        """Once the first values have shown a range, a row right beside the best one."""
        if not (self.roughness and self.best and len(self._first) >= LEAST_FIRST):
            return None
        return self.roughness.nudge(self.best, sorted(self._first, key=self._goal.rank)[-2::-1])

    def trial(self, row: bytes, sample: Evaluation | None = None) -> Trial:
        return self.trials.setdefault(row, Trial(row, sample))

    def open_contest(self, estimate: bytes | None) -> list[Trial]:
        """The new rivals of the leader, which now need repeats: an estimate and the best sample."""
        self._favourite = self.trial(estimate) if estimate else None
        sample = self.best and self.trial(self.best.row, self.best)
        new = [trial for trial in dict.fromkeys([self._favourite, sample]) if trial]
        self._rivals = [*new, *filter(None, [self.leader])]
        return new

    def open_refuge(self) -> Trial | None:
        """Where noisy constraints leave the leader in doubt, a sample that lay far inside joins."""
        if not (self._recent and self.leader and self._handicapped(self.leader)[1]):
            return None
        sample = min(self._recent, key=lambda sample: self._goal.rank(sample, REFUGE))
        if (trial := self.trial(sample.row, sample)) in self._rivals:
            return None
        self._rivals.append(trial)
        return trial

    def take(self, evaluation: Evaluation) -> None:
        roughness = self.roughness
        if roughness and evaluation.row == roughness.nudged and evaluation.row not in self.trials:
            self.suspects_noise = roughness.measure(evaluation.value, ROUGH * self.span())
        # A nudge that a later one has replaced while it was out is a sample like any other.
        elif evaluation.source == REPEAT and evaluation.row in self.trials:
            self._take_repeat(evaluation)
            self._look_at_target()
            return
        rank = self._goal.rank(evaluation)
        if self._goal.penalties and evaluation.size * KEPT_SAMPLES < KEPT_BYTES:
            self._recent.append(evaluation)
        if rank < self._best_rank:
            self.best, self._best_rank = evaluation, rank
            self.records.append(evaluation)
            self._look_at_target()
        if len(self._first) < FIRST_VALUES and rank < FAILED:
            self._first.append(evaluation)
        if roughness and (roughness.counting or self.suspects_noise):
            self._gauge(roughness, evaluation)
        if (trial := self.trials.get(evaluation.row)) and not trial.sample and not self.noisy:
            trial.sample = evaluation
            self._judge(trial)
            self._look_at_target()

    def adopt(self, evaluation: Evaluation) -> None:
        """Take one from a journal that could not be replayed, and follow the contests it shows."""
        if evaluation.source == REPEAT:
            samples = (record for record in self.records if record.row == evaluation.row)
            trial = self.trial(evaluation.row, next(samples, None))
            trial.asked += 1
            self._rivals = [trial] if len(trial.repeats) or not self.leader else self._rivals
        self.take(evaluation)

    def recall(self, leader: bytes) -> None:
        """After `adopt`: the row that won the last of those contests."""
        if self.noisy and (trial := self.trials.get(leader)) and trial.repeats:
            self._rivals = [trial]
            self._choose()

    def rank_again(self, evaluations: Iterable[Evaluation]) -> None:
        """The goal has changed."""
        if self.best and not self.noisy:
            self.best = min([self.best, *evaluations], key=self._goal.rank)
        self._best_rank = self._goal.rank(self.best) if self.best else FAILED
        self._look_at_target()

    def differences(self, first: Array, second: Array) -> Array:
        """How far two rows of outputs lie apart beyond rounding. Residuals count by their sum."""
        rows = np.abs([as_row(e.value, e.outputs) for e in self._first] or [first])
        sizes = np.quantile(rows, 0.25, axis=0, method="lower")
        rounding = np.maximum(ROUNDING * np.maximum(abs(first), abs(second)), CANCELLATION * sizes)
        with np.errstate(all="ignore"):
            gaps = abs(first - second)
        gaps[1 : 1 + (self._goal.layout.residuals if self._goal.layout else 0)] = 0
        return np.where(gaps > rounding, gaps, 0.0)

    def _gauge(self, roughness: Roughness, evaluation: Evaluation) -> None:
        if self._goal.has_vectors:
            # The solver that reads the outputs measures their errors itself.
            self.roughness = None
            return
        was_counting = roughness.counting
        roughness.count_digits(evaluation)
        if was_counting and not (roughness.counting or roughness.has_jitter or self.noisy):
            # The values were short by chance, as a maximum of round numbers is.
            self.traits -= {"rough"}
        if self.best is evaluation or len(self._first) < FIRST_VALUES:
            self.traits |= {"rough"} if self.loss_noise > ROUGH * self.span() else set()

    def span(self) -> float:
        """The range of the losses. Most may lie close together, and the highest on a wall."""
        losses = np.sort(self._goal.losses([*self._first, *self.records]))
        return float(losses[-min(2, len(losses))]) - float(losses[0]) if len(losses) else math.inf

    def _look_at_target(self) -> None:
        answer = self.answer if self._goal.target > -math.inf else None
        self.reached_target = bool(
            answer and self._goal.reached(answer, float(answer is not self._mean))
        )

    def _take_repeat(self, evaluation: Evaluation) -> None:
        trial = self.trials[evaluation.row]
        trial.told += 1
        if math.isfinite(evaluation.value):
            trial.repeats.append(evaluation)
            self._judge(trial)
            if not self.noisy and (rank := self._goal.rank(evaluation)) < self._best_rank:
                self.best, self._best_rank = evaluation, rank

    def _judge(self, trial: Trial) -> None:
        values = [e for e in (trial.sample, *trial.repeats) if e and math.isfinite(e.value)]
        if len(values) > 1:
            first, last = (as_row(e.value, e.outputs) for e in (values[0], values[-1]))
            trial.agrees = (trial.agrees or len(values) == 2) and not any(
                self.differences(first, last)
            )
            if trial.agrees:
                trials = [trial, *filter(None, [self.confirmed])]
                self.confirmed = min(trials, key=lambda t: self._goal.rank(t.repeats[0]))
            elif not self.noisy:
                self.noisy, self._rivals = True, [trial]
            if self.noisy:
                self._measure(trial)
        if self.noisy:
            self._choose()

    @np.errstate(all="ignore")
    def _measure(self, trial: Trial) -> None:
        if trial not in self._measured:
            self._measured.append(trial)
        deviations = [measured.deviations() for measured in self._measured]
        self._latest = [float(each[0]) for each in deviations[-2:]]
        self.deviations = np.hypot.reduce(deviations) / math.sqrt(len(deviations))
        if self._goal.penalties:
            residuals = layout_of(trial.repeats[0].outputs).residuals
            self._goal.penalties.noise = self.deviations[1 + residuals :]
        span = self.span()
        levels = {"noisy": -1.0, "rough": ROUGH * span, "loud": LOUD * span}
        self.traits |= {trait for trait, level in levels.items() if self.loss_noise > level}

    def _choose(self) -> None:
        # A rival waits for its second repeat, which also shows how far to trust it.
        rivals = [*self._rivals, *filter(None, [self.confirmed])]
        ready = [t for t in rivals if t.repeats and t.told >= min(t.asked, 2)]
        if ready:
            self.leader = min(ready, key=self._handicapped)
            self._mean = self.leader.mean()
        if self.best and self.trials.get(self.best.row) in ready:
            self.best, self._best_rank = None, FAILED

    def _handicapped(self, trial: Trial) -> tuple[float, bool, float]:
        """Feasible means come first, and among them those that are feasible beyond their error."""
        mean = trial.mean()
        doubt, loss = self._goal.rank(mean, caution=len(trial.repeats) ** -0.5)
        errors = FAVOURED if trial is self._favourite else CLEARLY
        return self._goal.rank(mean, caution=0)[0], bool(doubt), loss + errors * self._error(trial)

    def _error(self, trial: Trial) -> float:
        """The standard error of a trial's mean."""
        own, count = trial.deviations()[0], len(trial.repeats)
        trusted = trial.agrees or count >= ENOUGH
        return float(own if trusted else np.fmax(own, self.deviations[0])) / math.sqrt(count)

    def _sample_is_clearly_better(self) -> bool:
        """So a run that is stopped during a steep descent loses none of it."""
        if not (self.best and self._mean and self._measured):
            return False
        if (trial := self.trials.get(self.best.row)) and len(trial.repeats) > 1:
            return False
        shortfall, loss = self._best_rank
        lucky = shortfall, loss + BEYOND_LUCK * max(self.loss_noise, 2 * self.deviations[0])
        return lucky < self._goal.rank(self._mean, caution=0)
