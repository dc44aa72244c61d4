"""Evaluations that the history has no room for, as far as they tell of the answer."""

import math

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import KEPT_BYTES
from probeselect.problem.space.space import Space
from probeselect.results.verdict.nearby import MOST_POINTS, steps_from, table_of

# Nearer than this, in coordinates, points differ by little but rounding.
NEAREST = 1e-9


class LateEvaluations:
    """`kept` is only added to or replaced, so a result can hold it without a copy."""

    def __init__(self) -> None:
        self.kept: list[Evaluation] = []
        self._size = 0

    def add(self, evaluation: Evaluation, best: Evaluation | None, space: Space) -> None:
        if best is None or not math.isfinite(evaluation.value):
            return
        self.kept.append(evaluation)
        self._size += evaluation.size
        if self._size > KEPT_BYTES or len(self.kept) > MOST_POINTS:
            self._halve(best, space)

    @np.errstate(all="ignore")
    def _halve(self, best: Evaluation, space: Space) -> None:
        """Each decade of distance from the best point keeps as many as any other."""
        latest = self.kept[::-1]
        steps = steps_from(space, best.row, table_of([e.row for e in latest], space))
        decades = np.floor(np.log10(np.abs(steps).max(axis=1, initial=0).clip(NEAREST, 1)))
        turns = np.empty(len(latest))
        for decade in np.unique(decades):
            turns[decades == decade] = np.arange(np.count_nonzero(decades == decade))
        chosen = np.lexsort((decades, turns))[: len(latest) // 2]
        self.kept = [latest[index] for index in np.sort(chosen)[::-1].tolist()]
        self._size = sum(evaluation.size for evaluation in self.kept)
