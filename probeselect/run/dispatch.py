"""Which of a batch's points need an evaluation, and which batches an evaluation completes."""

from collections.abc import Collection

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.space.space import Space
from probeselect.run.known import Known
from probeselect.run.lane import Batch
from probeselect.run.ledger import Ledger
from probeselect.solvers.protocol import Array


class Dispatch:
    """Without `known`, every point is evaluated.

    Solvers come back to an `integer` point by rounding, so all of those are remembered. On reals
    they come back only to a start, on purpose.
    """

    def __init__(self, space: Space, ledger: Ledger, integer: bool) -> None:
        self.known: Known | None = Known(space)
        self.start_row = b""
        self._ledger, self._integer = ledger, integer
        self._waiting: dict[int, list[tuple[Batch, int]]] = {}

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

    def arrive(self, evaluation: Evaluation) -> list[Batch] | None:
        """The batches that are now complete, or None if no batch waited for it any longer."""
        if self.known and (evaluation.asked or evaluation.row) in self.known.awaited:
            self.known.add(evaluation)
        waiting, complete = self._waiting.pop(evaluation.number), []
        for batch, index in waiting:
            batch.results[index] = evaluation
            if len(batch.results) == len(batch.points):
                complete.append(batch)
        return complete if waiting else None

    def drop_batches(self, but: Collection[str]) -> None:
        """Stop waiting for all batches but those from these sources."""
        for waiting in self._waiting.values():
            waiting[:] = [entry for entry in waiting if entry[0].source in but]
