"""What a run writes to its journal, and when."""

import contextlib
from typing import Any

from probeselect.journal.entries import Ask
from probeselect.journal.file import Journal
from probeselect.journal.notes import Scribe
from probeselect.journal.resuming import MOST_REPLAYED, resume
from probeselect.problem.evaluation import Evaluation
from probeselect.problem.task import Task


class Checkpoint:
    """`run` carries on from the journal.

    If `points_outlive`, points that are out may be told to a later process. Otherwise they die with
    this one, and the lines about them can wait for the next evaluation.
    """

    def __init__(self, path: Any, task: Task, seed: int | None, width: int, budget: int) -> None:
        self._journal = Journal(path)
        try:
            self.run, memo = resume(self._journal, task, seed, width, budget)
        except BaseException:
            self._journal.close()
            raise
        self._scribe = Scribe(self.run, memo)
        self.points_outlive = True

    def ask(self, limit: int, multiple: int, ordered: bool) -> list[bytes]:
        journal, budget = self._journal, self.run.budget
        if budget.left <= 0:
            return self.run.ask(limit, multiple, ordered)
        # A journal that cannot be written must show before an evaluation is spent.
        write = journal.queue if journal.is_begun and not self.points_outlive else journal.write
        write(Ask(budget.total, limit, multiple, ordered))
        rows = self.run.ask(limit, multiple, ordered)
        notes = self._scribe.news()
        if self.points_outlive and budget.spent > MOST_REPLAYED:
            # No replay will find them again.
            notes += self._scribe.out()
        if notes:
            # The points must reach the caller. The lines stay queued, so the next write raises.
            with contextlib.suppress(OSError):
                write(*notes)
        return rows

    def record(self, *evaluations: Evaluation) -> None:
        self._journal.write(*evaluations)

    def close(self, reason: str) -> None:
        """`reason` says why a run that is not done has ended."""
        try:
            if self._journal.is_begun:
                with contextlib.suppress(OSError):
                    self._journal.write(*self._scribe.closing(reason))
        finally:
            self._journal.close()
