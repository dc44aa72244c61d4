"""Changes of several integers or categories at once, planned from a model of single changes.

Gains and constraints are taken to add up, as in a knapsack, where no single change may be possible.
"""

import numpy as np

from probeselect.solvers.numerics.gp.acquisition import Outlook
from probeselect.solvers.numerics.gp.features import level_counts
from probeselect.solvers.protocol import Array, Region

# Of more single changes than this, a random choice is looked at: their pairs are all compared.
MOST_CHANGES = 64
# So many plans are made, each of up to so many pairs. All but the first open with a random change.
PLANS, PAIRS = 4, 3
# A margin may be missed by this share of the most that one change moves it, which is rounding.
SLACK = 1e-9


def exchanges(region: Region, outlook: Outlook, point: Array, rng: np.random.Generator) -> Array:
    """Points off a snapped one, which may be better and feasible. They have yet to be checked."""
    variables, singles = _single_changes(region, point, rng)
    gains = outlook.predict(singles).means
    gains -= gains[0]
    margins = _margins(region, singles)
    start, shifts = margins[0], margins - margins[0]
    start = start + SLACK * np.fmax.reduce(np.abs(shifts), axis=0)
    pair_shifts = shifts[:, None] + shifts
    pair_gains = np.where(variables[:, None] == variables, np.inf, gains[:, None] + gains)
    found = [singles[gains.argsort()[:PLANS]]]
    for opening in [0, *rng.integers(len(variables), size=PLANS - 1)]:
        planned, room = singles[opening].copy(), start + shifts[opening]
        for depth in range(PAIRS):
            unused = (planned == point)[variables] | (variables < 0)
            possible = (pair_shifts >= -room).all(axis=2) & unused & unused[:, None]
            costs = np.where(possible, pair_gains, np.inf)
            pair = divmod(int(costs.argmin()), len(variables))
            if not costs[pair] < (0 if depth else np.inf):
                break
            for change in filter(None, pair):
                planned[variables[change]] = singles[change, variables[change]]
            room = room + pair_shifts[pair]
            found.append(planned[None].copy())
    return np.concatenate(found)


def violations(region: Region, points: Array) -> Array:
    """How far each point is outside the cheap constraints, and 0 if only by rounding."""
    margins = _margins(region, points)
    sizes = np.fmax.reduce(np.abs(margins), axis=0)
    shares = np.where(margins >= -SLACK * sizes, 0.0, -margins / sizes)
    return np.asarray(np.where(np.isnan(shares), 1.0, shares).sum(axis=1))


def _margins(region: Region, points: Array) -> Array:
    """An equality is two inequalities."""
    if region.limits is None:
        return np.empty((len(points), 0))
    margins = region.limits.margins(points)
    return np.concatenate([margins, -margins[:, region.limits.equal]], axis=1)


def _single_changes(region: Region, point: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Which variable each one changes, and where it leads. The first, of variable -1, is none."""
    grain, counts = region.grain_at(point), level_counts(region)
    choices = np.where(counts, counts, 2) * (grain > 0) * region.active(point[None])[0]
    variables = np.repeat(np.arange(len(point)), choices)
    levels = np.arange(len(variables)) - (choices.cumsum() - choices)[variables]
    steps, here = grain[variables], point[variables]
    values = np.where(
        counts[variables],
        region.lower[variables] + (levels + 0.5) * steps,
        here + (2 * levels - 1) * steps,
    )
    inside = (region.lower[variables] < values) & (values < region.upper[variables])
    kept = rng.permutation(np.flatnonzero(inside & (abs(values - here) > steps / 2)))[:MOST_CHANGES]
    singles = np.repeat(point[None], len(kept) + 1, axis=0)
    singles[np.arange(len(kept)) + 1, variables[kept]] = values[kept]
    return np.append(-1, variables[kept]), region.snap(singles)
