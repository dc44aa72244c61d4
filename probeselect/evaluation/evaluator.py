"""What `solve` needs of the place where evaluations run, and the simplest such place."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from probeselect.evaluation.objective import Objective, Reply


class Evaluator(Protocol):
    """Each free worker takes one job: a point, or with `batch` several."""

    @property
    def workers(self) -> int:
        """How many there are now. A cluster may grow."""

    @property
    def free(self) -> int: ...

    @property
    def running(self) -> int: ...

    @property
    def idle(self) -> float | None:
        """The share of the workers' time that went on waiting for each other, if it is known."""

    def submit(self, points: Sequence[Any]) -> None: ...

    def collect(self) -> Iterable[tuple[Any, Reply]]:
        """Wait for one job to end, and give its points with their replies, or raise its error.

        It gives nothing if workers have arrived instead, or if the job is to be run again.
        """

    def abandon(self) -> Iterable[tuple[Any, Reply]]:
        """After an interrupt: what has finished, without waiting for anything."""


class InProcess:
    workers, idle = 1, None

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.free, self.running = 1, 0

    def submit(self, points: Sequence[Any]) -> None:
        self._points = points
        self.free, self.running = 0, 1

    def collect(self) -> Iterable[tuple[Any, Reply]]:
        self.free, self.running = 1, 0
        return zip(self._points, self._objective.replies(self._points), strict=True)

    def abandon(self) -> Iterable[tuple[Any, Reply]]:
        return ()
