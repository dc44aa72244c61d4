"""An isolated crash is not a wall: a point right beside it may stand in for it."""

import math
from collections import deque

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.run.beside import Beside
from probeselect.solvers.protocol import Array

RETRY = "retry"
# A move by this share of a variable's size shows in an input file with six digits.
VISIBLE_MOVE = 2e-5
# But it goes no more than this share of the way to the nearest value, to keep a difference true.
LONGEST_SHARE = 1e-2
# A failure is retried at most this often, each time this much farther off.
MOST_TRIES, FARTHER = 2, 5.0
# A failure is lonely if this many nearest points, among so many latest ones, all gave values.
NEIGHBOURS, KEPT_LATEST = 2, 64
# So many retries that fail in a row outweigh any record of successes.
MOST_CREDIT = 4
# Without credit, this many failures pass before another retry, and then this many times more.
FIRST_WAIT, WAIT_GROWTH = 2, 4


class _Odds:
    """Whether retries of one kind pay. Where they do not, n failures cost about log(n) of them."""

    def __init__(self) -> None:
        self.credit = 1
        self._passed, self._wait = 0, FIRST_WAIT

    def grants(self) -> bool:
        if self.credit:
            return True
        self._passed += 1
        if self._passed <= self._wait:
            return False
        self._passed, self._wait = 0, WAIT_GROWTH * self._wait
        return True

    def learn(self, rescued: bool) -> None:
        self.credit = min(self.credit + 1, MOST_CREDIT) if rescued else max(self.credit - 1, 0)
        if self.credit == MOST_CREDIT:
            self._wait = FIRST_WAIT


class Retries:
    """Chooses the failures to retry, and where. It learns apart about those beside other failures,
    so that a run with both a wall and crashes retries the crashes alone.
    """

    def __init__(self, beside: Beside, rng: np.random.Generator) -> None:
        self._beside, self._rng = beside, rng
        self._latest: deque[Evaluation] = deque(maxlen=KEPT_LATEST)
        self._lonely, self._crowded = _Odds(), _Odds()
        self._out: dict[int, _Odds] = {}

    def take(self, evaluation: Evaluation, original: Evaluation) -> None:
        """Take every evaluation, with the failure that it retries or else with itself."""
        if evaluation is not original:
            rescued = math.isfinite(evaluation.value)
            self._out.pop(original.number).learn(rescued)
            if not rescued:
                return
            kept = (each for each in self._latest if each is not original)
            self._latest = deque(kept, maxlen=KEPT_LATEST)
        self._latest.append(evaluation)

    @np.errstate(all="ignore")
    def row_for(self, failure: Evaluation, tries: int) -> bytes | None:
        """Where to retry a failure that has had so many `tries`, if that is likely to pay."""
        if not self._beside.has_reals:
            return None
        others = [each for each in self._latest if each is not failure]
        places = self._beside.places([each.row for each in (failure, *others)])
        place, places = places[0], places[1:]
        order = np.abs(places - place).sum(axis=1).argsort(kind="stable")
        valued = np.array([math.isfinite(others[index].value) for index in order], dtype=bool)
        lonely = not tries and valued[:NEIGHBOURS].all()
        # Failures lie side by side by chance only where some have proved to be isolated.
        if tries >= MOST_TRIES or not (lonely or self._lonely.credit > 1):
            return None
        odds = self._lonely if lonely else self._crowded
        if not odds.grants():
            return None
        row = self._beside.moved(
            failure.row, FARTHER**tries * self._step(place, places[order[valued]])
        )
        if row:
            self._out[failure.number] = odds
        return row

    def _step(self, place: Array, goals: Array) -> Array:
        """Towards the first goal that differs: so within the bounds, and away from a wall."""
        anywhere = np.clip(
            place + self._rng.uniform(-1, 1, len(place)), *self._beside.space.box.sides
        )
        ways = self._beside.ways(place, np.vstack([goals, anywhere]))
        way: Array = ways[ways.any(axis=1).argmax()]
        sizes = np.nan_to_num(self._beside.space.magnitudes(place), posinf=1.0).clip(1.0)
        return way * float(min(LONGEST_SHARE, VISIBLE_MOVE / np.abs(way / sizes).max()))
