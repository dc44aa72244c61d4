"""Finding the most promising point of a mixed space, by a short evolution."""

import numpy as np

from probeselect.solvers.numerics.gp.acquisition import Outlook
from probeselect.solvers.numerics.gp.exchanges import exchanges, violations
from probeselect.solvers.numerics.gp.sliding import slides
from probeselect.solvers.protocol import Array, Region

# Each round breeds so many candidates from a few leaders, at radii between so many spreads.
REAL_ROUNDS = ((100, 0.2, 1.5), (40, 0.03, 0.5))
# Newton steps do less of the work where there are integers.
WHOLE_ROUNDS = ((100, 0.5, 1.5), (60, 0.2, 0.7), (30, 0.03, 0.3))
LEADERS = 4
# Integers move by about whole steps down to this radius; below it, the reals settle.
LEAST_WHOLE_RADIUS, WHOLE_STEP = 0.15, 0.7
# This share follows the differences between good points, which lie along any valley.
ALONG_VALLEYS = 0.25
# In the first round, so many come from anywhere within reach, and so many from any value of one
# variable at the best point.
SCATTERED, ALONG_AXES = 20, 25
# The reach is a usual box, or this many spreads: far out, a model promises anything.
SPREADS_IN_REACH = 4
# Where points are checked, an infeasible one's promise is lower by this: it is a last resort.
INFEASIBLE = 100.0


def combinatorial(region: Region) -> bool:
    """Whether it has constraints and no real variable, so that a repair is a jump."""
    return region.limits is not None and bool(region.grain.all())


def most_promising(
    region: Region,
    outlook: Outlook,
    known: Array,
    boldness: float,
    close: bool,
    rng: np.random.Generator,
) -> Array | None:
    """`known` points come best first. It gives None if no new point was found.

    A `close` model is trusted only near its points.
    """
    best, spread, leaders = known[0], outlook.encoding.spread, known[:LEADERS]
    d, reach = len(best), np.maximum(0.0 if close else 1.0, SPREADS_IN_REACH * spread)
    lower, upper = region.clip(np.array([best - reach, best + reach]))
    good, whole_steps = known[: 3 * d + 3], WHOLE_STEP * outlook.encoding.grain
    for index, (count, least, most) in enumerate(
        WHOLE_ROUNDS if whole_steps.any() else REAL_ROUNDS
    ):
        draws, valleys = rng.random((5, count)), int(ALONG_VALLEYS * count)
        parents = leaders[(draws[0] * len(leaders)).astype(int)]
        radii = least * (most / least) ** draws[1, :, None]
        moving = rng.random((count, d)) < d ** -draws[2, :, None]
        lengths = np.maximum(radii * spread, whole_steps * (radii >= LEAST_WHOLE_RADIUS))
        steps = rng.standard_normal((count, d))
        ends = good[(draws[3:, -valleys:] * len(good)).astype(int)]
        along = np.sqrt(radii[-valleys:]) * steps[-valleys:, :1] * (ends[0] - ends[1])
        steps *= moving * lengths
        steps[-valleys:] = along
        points, anywhere = parents + steps, lower + (upper - lower) * rng.random((count, d))
        if region.unordered is not None:
            jumps = rng.random((count, d)) < radii / (1 + region.unordered.sum())
            points = np.where(region.unordered, np.where(jumps, anywhere, parents), points)
        if not index:
            single = np.arange(d) == (draws[0, :ALONG_AXES, None] * d).astype(int)
            points[:ALONG_AXES] = np.where(single, anywhere[:ALONG_AXES], best)
            points[ALONG_AXES:][:SCATTERED] = anywhere[-SCATTERED:]
        if combinatorial(region):
            points = np.concatenate([points, exchanges(region, outlook, leaders[0], rng)])
        else:
            points = np.concatenate([points, slides(region, outlook, leaders[0])])
        points = np.concatenate(
            [leaders, region.snap(np.minimum(np.maximum(points, lower), upper))]
        )
        losses = -outlook.promise(points, boldness)
        if combinatorial(region):
            losses += INFEASIBLE * (violations(region, points) > 0)
        # Points that differ only in inactive variables have one promise, and count once.
        losses, order = np.unique(losses, return_index=True)
        leaders = points[order[:LEADERS]] if losses[0] < np.inf else leaders
    return np.asarray(leaders[0]) if losses[0] < np.inf else None
