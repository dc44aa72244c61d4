"""What `Parallel` needs of the workers that run its jobs."""

from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from probeselect.evaluation.objective import Reply


class Workers(ABC):
    # Whether a worker that dies now takes only its own job with it.
    isolated = False

    @abstractmethod
    def submit(self, worker: int, job: int, points: Any) -> Future[list[Reply]]:
        """Start evaluating points on a free worker. `job` is a new number each time."""

    @abstractmethod
    def close(self, interrupted: bool) -> None: ...

    def arrived(self) -> int:
        """How many there are, if that can grow."""
        return 0

    def death(self, error: BaseException) -> BrokenExecutor | None:
        """A job's error as a `BrokenExecutor`, if it means that a worker has died."""
        return error if isinstance(error, BrokenExecutor) else None

    def recover(self) -> None:  # noqa: B027
        """Get ready for more jobs after a death."""
