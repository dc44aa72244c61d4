"""Which of a batch's points need an evaluation, and which batches an evaluation completes."""

import math
from collections.abc import Collection
from typing import NamedTuple

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.space.space import Space
from probeselect.run.known import Known
from probeselect.run.lane import Batch
from probeselect.run.ledger import Ledger
from probeselect.run.retries import RETRY, Retries
from probeselect.solvers.protocol import Array


class _Retried(NamedTuple):
    failure: Evaluation
    tries: int


class Dispatch:
    """Without `known`, every point is evaluated.

    Solvers come back to an `integer` point by rounding, so all of those are remembered. On reals
    they come back only to a start, on purpose. A retry that succeeds is the result of its failure.
    """

    def __init__(self, space: Space, ledger: Ledger, integer: bool, retries: Retries) -> None:
        self.known: Known | None = Known(space)
        self.start_row = b""
        self.due: list[tuple[bytes, _Retried]] = []
        self._ledger, self._integer, self._retries = ledger, integer, retries
        self._waiting: dict[int, list[tuple[Batch, int]]] = {}
        self._retried: dict[int, _Retried] = {}

    def hand_out(self, batch: Batch, rows: Array) -> list[bytes]:
        """Those of its rows that are neither known nor out."""
        known, new = self.known, []
        remember = self._integer or batch.lane is None
        for index in range(len(rows)):
            row = rows[index].tobytes()
            if known and row in known.evaluations:
                batch.results[index] = known.evaluations[row]
            elif known and row in known.awaited:
                self._waiting[known.awaited[row]].append((batch, index))
            else:
                number = self._ledger.hand_out(row, batch.source)
                self._waiting[number] = [(batch, index)]
                if known and (remember or row == self.start_row):
                    known.awaited[row] = number
                new.append(row)
        return new

    def hand_out_retries(self, limit: int) -> list[bytes]:
        due, self.due = self.due[:limit], self.due[limit:]
        self._retried |= {self._ledger.hand_out(row, RETRY): retried for row, retried in due}
        return [row for row, _ in due]

    def arrive(self, evaluation: Evaluation) -> list[Batch] | None:
        """The batches that are now complete, or None if no batch waited for it any longer."""
        original, tries = self._retried.pop(evaluation.number, (evaluation, 0))
        self._retries.take(evaluation, original)
        if not math.isfinite(evaluation.value):
            if self._matters(original) and (row := self._retries.row_for(original, tries)):
                self.due.append((row, _Retried(original, tries + 1)))
                return []
            evaluation = original
        elif tries:
            evaluation = evaluation._replace(asked=original.row)
        if self.known and (evaluation.asked or evaluation.row) in self.known.awaited:
            self.known.add(evaluation)
        waiting, complete = self._waiting.pop(original.number), []
        for batch, index in waiting:
            batch.results[index] = evaluation
            if len(batch.results) == len(batch.points):
                complete.append(batch)
        return complete if waiting else None

    def drop_batches(self, but: Collection[str]) -> None:
        """Stop waiting for all batches but those from these sources."""
        for waiting in self._waiting.values():
            waiting[:] = [entry for entry in waiting if entry[0].source in but]

    def _matters(self, failure: Evaluation) -> bool:
        # Whoever moved the point would move its retry too.
        waiting = [] if failure.asked else self._waiting[failure.number]
        return any(batch.minds_failures or failure.row == self.start_row for batch, _ in waiting)
