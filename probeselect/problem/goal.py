"""The one place that says what "better" means."""

import math
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.outputs import VECTORS, as_row, layout_of
from probeselect.problem.penalties import Penalties
from probeselect.solvers.protocol import Array, Layout, Samples

# Evaluations that are held only for solvers to read take no more than this.
KEPT_BYTES = 64 * 2**20

# How far an evaluation is from feasible, and then its loss. The lower one is better.
Rank = tuple[float, float]
FAILED: Rank = (math.inf, math.inf)


class Goal:
    """A feasible point beats any other, and then the lower loss wins.

    A loss is the value, turned round if it is to be maximised, plus any penalties; a failure's
    is +inf. The first evaluation that succeeds fixes the `layout` of the outputs. `learnt` is what
    the penalties of an earlier run had learnt.
    """

    def __init__(self, maximize: bool, target: float | None = None, learnt: Any = None) -> None:
        self._learnt = learnt or {}
        self.sign = -1.0 if maximize else 1.0
        self.target = -math.inf if target is None else self.sign * target
        self._expected: Layout | None = None
        self.layout: Layout | None = None
        self.penalties: Penalties | None = None
        self.has_vectors = False

    def check(self, *evaluations: Evaluation) -> None:
        """Raise `ValueError`, and change nothing, unless their outputs fit those before them."""
        expected = self._expected
        for evaluation in evaluations:
            if not math.isfinite(evaluation.value):
                continue
            layout = layout_of(evaluation.outputs) if evaluation.outputs else _PLAIN
            if expected is None:
                expected = layout
            elif layout != expected:
                raise ValueError(
                    f"the objective gave {_counted(layout)} after giving {_counted(expected)}. "
                    "Their number must not change: return NaN for an evaluation that has failed"
                )
        if expected and expected.residuals and self.sign < 0:
            raise ValueError("residuals are minimised, so they do not go with maximize=True")
        self._expected = expected

    def admit(self, evaluation: Evaluation) -> None:
        """Check one that now takes effect. Which is the first must not depend on timing."""
        self.check(evaluation)
        if self.layout or not (self._expected and math.isfinite(evaluation.value)):
            return
        self.layout, self.has_vectors = self._expected, any(self._expected)
        if self.layout.constraints or self.layout.equalities:
            self.penalties = Penalties(self.layout, self.row(evaluation))
            self.penalties.recall(self._learnt)

    def row(self, evaluation: Evaluation) -> Array:
        """Its value, turned round if need be, and its further outputs. All NaN for a failure."""
        if not math.isfinite(evaluation.value):
            return np.full(1 + sum(self.layout or ()), np.nan)
        return as_row(self.sign * evaluation.value, evaluation.outputs)

    def rank(self, evaluation: Evaluation, caution: float = 1.0) -> Rank:
        """Under noise, `caution` says how safely feasible it must be: 0 takes it at its word."""
        if not math.isfinite(evaluation.value):
            return FAILED
        if self.penalties is None:
            return 0.0, self.sign * evaluation.value
        row = self.row(evaluation)
        return self.penalties.shortfall(row, caution), float(self.penalties.merits(row))

    def reached(self, evaluation: Evaluation, caution: float = 1.0) -> bool:
        near = self.sign * evaluation.value <= self.target
        return near and not self.rank(evaluation, caution)[0]

    def losses(self, evaluations: Sequence[Evaluation]) -> Array:
        if self.penalties:
            return self.penalties.losses(np.array([self.row(e) for e in evaluations]))
        sign = self.sign
        return np.array([sign * e.value if math.isfinite(e.value) else np.inf for e in evaluations])

    def samples(self, points: Array, losses: Array, evaluations: Sequence[Evaluation]) -> Samples:
        """Evaluations as solvers read them."""
        rows = np.array([self.row(evaluation) for evaluation in evaluations])
        rows = self.penalties.cautious(rows) if self.penalties else rows
        return Samples(points, losses, rows, self.layout or _PLAIN)

    def best_last(self, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
        """As many of the best as may be kept, from the worst up."""
        ranked: list[tuple[Rank, Evaluation]] = []
        size = 0
        for evaluation in evaluations:
            self.admit(evaluation)
            ranked.append((self.rank(evaluation), evaluation))
            size += evaluation.size
            if size > KEPT_BYTES:
                ranked = sorted(ranked, key=itemgetter(0))[: 1 + len(ranked) // 2]
                size = sum(kept.size for _, kept in ranked)
        return [evaluation for _, evaluation in sorted(ranked, key=itemgetter(0))[::-1]]


_PLAIN = Layout()


def _counted(layout: Layout) -> str:
    counts = [f"{name} ({count})" for name, count in zip(VECTORS, layout, strict=True) if count]
    return " and ".join(counts) or "only a value"
