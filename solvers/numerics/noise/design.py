"""Where further evaluations would tell a regression most."""

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array

# Candidates lie within this factor of one radius from the centre.
SPAN = 1.7
# There are this many for each point to choose and each variable, and a few more.
CHOICE, FEW = 4, 10


def draw_offsets(rng: np.random.Generator, count: int, dimension: int) -> Array:
    """Candidates from which to choose `count`, in radii from the centre."""
    offsets = rng.standard_normal((CHOICE * (count + dimension) + FEW, dimension))
    lengths = SPAN ** rng.uniform(-1, 1, (len(offsets), 1))
    return np.asarray(offsets * lengths / np.linalg.norm(offsets, axis=1, keepdims=True))


def most_telling(doubts: Array, errors: Array, targets: Array, count: int) -> NDArray[np.intp]:
    """The candidates that, one after another, take most from the targets' total variance.

    `doubts` and `targets` have a column of independent errors for each candidate and each target.
    `errors` are the variances that the candidates' values would have.
    """
    links = targets.T @ doubts
    variances = np.einsum("ij,ij->j", doubts, doubts) + errors
    explained = np.zeros((count, len(errors)))
    chosen = np.zeros(count, dtype=np.intp)
    for turn in range(count):
        gains = np.einsum("ij,ij->j", links, links) / variances
        gains[chosen[:turn]] = -1
        chosen[turn] = pick = gains.argmax()
        deviation = np.sqrt(variances[pick])
        shared = doubts[:, pick] @ doubts - explained[:turn, pick] @ explained[:turn]
        explained[turn] = shared / deviation
        links = links - np.outer(links[:, pick] / deviation, explained[turn])
        variances = np.maximum(variances - explained[turn] ** 2, errors)
    return chosen
