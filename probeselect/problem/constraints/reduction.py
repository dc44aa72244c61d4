"""Whole solutions of linear equalities, from a basis that Lenstra, Lenstra and Lovász reduce."""

from functools import lru_cache

import numpy as np

from probeselect.solvers.protocol import Array

# Missing an equality by its smallest coefficient costs as much as this many steps.
STRICTNESS = 1e5
# The usual measure of when a basis is reduced enough, and a bound on the work for each variable.
LOVASZ, MOST_SWAPS = 0.75, 200


def solutions(slopes: Array, needs: Array, targets: Array) -> Array:
    """For each target, whole numbers near it for which `slopes @ steps` is `needs`, or nearly."""
    weights = STRICTNESS / np.abs(slopes).min(axis=1, where=slopes != 0, initial=np.inf)
    rows = slopes * weights[:, None]
    basis, axes, triangle = _reduced(rows.tobytes(), slopes.shape[1])
    left = np.hstack([targets, np.tile(needs * weights, (len(targets), 1))]) @ axes
    counts = np.zeros(targets.shape)
    # Babai's nearest planes.
    for index in reversed(range(len(basis))):
        counts[:, index] = np.rint(left[:, index] / triangle[index, index])
        left -= counts[:, index, None] * triangle[:, index]
    return np.asarray(counts @ basis.T)


@lru_cache(maxsize=8)
def _reduced(numbers: bytes, count: int) -> tuple[Array, Array, Array]:
    """Short whole steps as columns, and the QR factors of those stacked on their effects."""
    stacked = np.vstack([np.eye(count), np.frombuffer(numbers).reshape(-1, count)])
    # Columns hold the triangular factor above the steps, so that one operation changes both.
    work = np.vstack([np.linalg.qr(stacked, mode="r"), np.eye(count)])
    index, swaps = 1, 0
    while index < count and swaps < MOST_SWAPS * count:
        for other in reversed(range(index)):
            if multiple := round(work[other, index] / work[other, other]):
                work[:, index] -= multiple * work[:, other]
        above, below = work[index - 1 : index + 1, index]
        if LOVASZ * work[index - 1, index - 1] ** 2 <= above**2 + below**2:
            index += 1
            continue
        work[:, [index - 1, index]] = work[:, [index, index - 1]]
        rotation = np.array([[above, below], [-below, above]]) / np.hypot(above, below)
        work[index - 1 : index + 1] = rotation @ work[index - 1 : index + 1]
        work[index, index - 1] = 0
        index, swaps = max(index - 1, 1), swaps + 1
    axes, triangle = np.linalg.qr(stacked @ work[count:])
    return work[count:], axes, triangle
