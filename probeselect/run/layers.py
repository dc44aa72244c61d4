"""The shape that the conductor shares with the layers around it."""

import math
from dataclasses import dataclass
from typing import Protocol

from probeselect.run.lane import Batch
from probeselect.solvers.protocol import Array


class Layer(Protocol):
    """Works in the solvers' coordinates, on losses: lower is better, and a failure is +inf."""

    def ask(self, limit: int) -> Batch:
        """From 1 to `limit` points, or `Exhausted`."""

    def tell(self, batch: Batch, values: Array) -> None:
        """The losses of a whole batch. It may hold earlier evaluations that nobody asked for."""


class Exhausted(Exception):
    """There is no point left to evaluate. Its text says why."""


@dataclass
class Best:
    """A point as coordinates and as the bytes of its row, with its loss."""

    point: Array
    row: bytes
    loss: float = math.inf
