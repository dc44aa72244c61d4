"""One solver at work: its generation is handed out in batches, and told once it is complete."""

import zlib
from dataclasses import dataclass

import numpy as np

from probeselect.models.selector import Member
from probeselect.solvers import SOLVERS, Region, SharingSolver
from probeselect.solvers.protocol import Array


def stream(seed: int, name: str) -> np.random.Generator:
    """A generator that depends on the run's seed and on a name, and on nothing else."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


@dataclass(eq=False, slots=True)
class Batch:
    """Points in the solvers' coordinates, whose values are told together.

    `source` is the name that the history gives them. Those of a solver have its `lane`, and their
    `offset` in its generation.
    """

    points: Array
    source: str
    lane: "Lane | None" = None
    offset: int = 0


class Lane:
    def __init__(self, name: str, member: Member, region: Region, rng: np.random.Generator) -> None:
        self.name = name
        self.solver = (member.factory or SOLVERS[name])(region, rng, **member.settings)
        self.sharing = self.solver if isinstance(self.solver, SharingSolver) else None
        self._dimension = region.dimension
        self._points = self._values = np.empty(0)
        self._handed = self._received = 0

    @property
    def between_generations(self) -> bool:
        return self._received == len(self._points)

    @property
    def waiting(self) -> bool:
        """Whether it can give no point until more values arrive."""
        return self._received < self._handed == len(self._points)

    def take(self, limit: int) -> Batch:
        if self.between_generations:
            self._points = self._generation()
            self._values = np.empty(len(self._points))
            self._handed = self._received = 0
        offset = self._handed
        points = self._points[offset : offset + limit]
        self._handed += len(points)
        return Batch(points, self.name, self, offset)

    def receive(self, batch: Batch, values: Array) -> None:
        self._values[batch.offset : batch.offset + len(values)] = values
        self._received += len(values)
        if self.between_generations:
            self.solver.tell(self._values)

    def _generation(self) -> Array:
        points = np.asarray(self.solver.ask(), dtype=float)
        if points.shape[1:] != (self._dimension,) or not len(points) or np.isnan(points).any():
            raise ValueError(
                f"solver {self.name!r} must propose one or more rows of {self._dimension} "
                f"numbers, not {points!r}"
            )
        return points
