"""Nelder and Mead's simplex, with Gao and Han's coefficients for many variables."""

import math
from enum import Enum, auto

import numpy as np

from probeselect.solvers.local import Local
from probeselect.solvers.protocol import Array
from probeselect.solvers.traits import Profile

# Steps a corner without a new best, after which the simplex has collapsed onto a ridge.
PATIENCE = 10


class SimplexPhase(Enum):
    FILL = auto()
    REFLECT = auto()
    EXPAND = auto()
    CONTRACT = auto()


class NelderMead(Local):
    # A simplex degenerates in many variables.
    profile = Profile(copes=frozenset({"rough"}), largest=10)

    centre: Array
    stride: float

    def _descend_from(self, point: Array, value: float, shape: Array | None, step: float) -> None:
        d = len(point)
        edges = step * (np.eye(d) if shape is None else shape.T)
        room = [
            np.linalg.norm(self.region.clip(point + e) - point, axis=1) for e in (edges, -edges)
        ]
        self.simplex = np.vstack(
            [point, point + np.where((room[0] >= room[1])[:, None], edges, -edges)]
        )
        self.values = np.full(d + 1, value)
        self.known = 1
        self.phase = SimplexPhase.FILL
        self.idle = 0

    def _next_points(self) -> Array:
        if self.phase is SimplexPhase.FILL:
            return self.simplex[self.known :]
        away: Array = self.centre - self.simplex[-1:]
        return self.centre + self.stride * away

    def _advance(self, values: Array) -> None:
        n = max(self.region.dimension, 2)
        point, value = self.asked[0], float(values[0])
        if self.phase is SimplexPhase.FILL:
            self.simplex[self.known :], self.values[self.known :] = self.asked, values
            self._next_step()
        elif self.phase is SimplexPhase.REFLECT:
            self.reflected = point, value
            if value < self.values[0]:
                self.phase, self.stride = SimplexPhase.EXPAND, 1 + 2 / n
            elif value < self.values[-2]:
                self._replace_worst(point, value)
            else:
                side = 1 if value < self.values[-1] else -1
                self.phase, self.stride = SimplexPhase.CONTRACT, side * (0.75 - 0.5 / n)
        elif self.phase is SimplexPhase.EXPAND:
            self._replace_worst(*((point, value) if value < self.reflected[1] else self.reflected))
        elif value < min(self.reflected[1], self.values[-1]):
            self._replace_worst(point, value)
        else:
            self.simplex = self.simplex[0] + (1 - 1 / n) * (self.simplex - self.simplex[0])
            self.phase, self.known = SimplexPhase.FILL, 1

    def _replace_worst(self, point: Array, value: float) -> None:
        self.simplex[-1], self.values[-1] = point, value
        self._next_step()

    def _next_step(self) -> None:
        order = self.values.argsort(kind="stable")
        self.simplex, self.values = self.simplex[order], self.values[order]
        self.centre = self.simplex[:-1].sum(axis=0) / (len(order) - 1)
        self.phase, self.stride = SimplexPhase.REFLECT, 1.0
        self.idle = self.idle + 1 if order[0] == 0 else 0
        spread = self.values[-1] - self.values[0]
        self.stalled = self._is_negligible(spread) or self.idle > PATIENCE * len(order)

    def _local_shape(self) -> Array | None:
        _, lengths, axes = np.linalg.svd(
            self.simplex - self.simplex.mean(axis=0), full_matrices=False
        )
        return axes.T * np.maximum(lengths, 1e-8 * lengths[0]) if lengths[0] > 0 else None

    def _local_measures(self) -> tuple[float, float]:
        return float(np.linalg.norm(self.simplex - self.simplex[0], axis=1).max()), math.nan
