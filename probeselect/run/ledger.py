"""The count of the budget, and the points that are out."""

from collections.abc import Iterator
from dataclasses import dataclass

from probeselect.problem.evaluation import Evaluation


@dataclass
class Budget:
    """How many evaluations the run may use, and how many have been handed out.

    Those that were `added` from elsewhere are part of both.
    """

    total: int
    spent: int = 0
    added: int = 0

    def add(self) -> None:
        self.total, self.spent, self.added = self.total + 1, self.spent + 1, self.added + 1

    @property
    def left(self) -> int:
        return self.total - self.spent


class Ledger:
    """Numbers the points. If `ordered`, values are held until those before them have arrived."""

    def __init__(self, budget: int) -> None:
        self.budget = Budget(budget)
        self.ordered = False
        self.pending: dict[int, tuple[bytes, str]] = {}
        self.held: dict[int, Evaluation] = {}

    @property
    def taken(self) -> int:
        return self.budget.spent - len(self.pending)

    def hand_out(self, row: bytes, source: str) -> int:
        self.budget.spent += 1
        self.pending[self.budget.spent] = row, source
        return self.budget.spent

    def unanswered(self) -> list[int]:
        return [number for number in self.pending if number not in self.held]

    def in_order(self, evaluation: Evaluation) -> Iterator[Evaluation]:
        """Hold an evaluation, and give those that now wait for no earlier one."""
        self.held[evaluation.number] = evaluation
        while (oldest := next(iter(self.pending), 0)) in self.held:
            del self.pending[oldest]
            yield self.held.pop(oldest)

    def release(self) -> Iterator[Evaluation]:
        """The held evaluations, without waiting any longer."""
        for number in sorted(self.held):
            del self.pending[number]
            yield self.held.pop(number)
