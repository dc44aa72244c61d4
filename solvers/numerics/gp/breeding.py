"""Finding the most promising point of a mixed space, by a short evolution."""

import numpy as np

from probeselect.solvers.numerics.gp.acquisition import Outlook
from probeselect.solvers.protocol import Array, Region

# Each round breeds this many candidates from a few leaders, at a share of the points' spread.
LEADERS, CANDIDATES = 6, 100
RADII = (1.0, 0.5, 0.25, 0.1, 0.03, 0.01)
# Integers move by about whole steps down to this radius; below it, the reals settle.
LEAST_WHOLE_RADIUS, WHOLE_STEP = 0.25, 0.7
# So many follow the differences between good points, which lie along any valley.
ALONG_VALLEYS = 33
# In the first round, so many come from anywhere within reach, and so many from any value of one
# variable at the best point.
SCATTERED, ALONG_AXES = 25, 30
# The reach is a usual box, or this many spreads: far out, a model promises anything.
SPREADS_IN_REACH = 4


def most_promising(
    region: Region, outlook: Outlook, known: Array, boldness: float, rng: np.random.Generator
) -> Array | None:
    """`known` points come best first. It gives None if no new point was found."""
    best, spread, leaders = known[0], outlook.encoding.spread, known[:LEADERS]
    reach, grain = np.maximum(1.0, SPREADS_IN_REACH * spread), region.grain_at(best)
    lower, upper = region.clip(np.array([best - reach, best + reach]))
    good, shape = known[: 3 * len(best) + 3], (CANDIDATES, len(best))
    for radius in RADII:
        parents = leaders[rng.integers(len(leaders), size=CANDIDATES)]
        moving = rng.random(shape) < len(best) ** rng.uniform(-1, 0, (CANDIDATES, 1))
        lengths = np.maximum(radius * spread, WHOLE_STEP * grain * (radius >= LEAST_WHOLE_RADIUS))
        steps = moving * lengths * rng.standard_normal(shape)
        ends = good[rng.integers(len(good), size=(2, ALONG_VALLEYS))]
        shares = radius**0.5 * rng.standard_normal((ALONG_VALLEYS, 1))
        steps[:ALONG_VALLEYS] = shares * (ends[0] - ends[1])
        points, anywhere = parents + steps, lower + (upper - lower) * rng.random(shape)
        if region.unordered is not None:
            jumps = rng.random(shape) < radius / (1 + region.unordered.sum())
            points = np.where(region.unordered, np.where(jumps, anywhere, parents), points)
        if radius == RADII[0]:
            points[-SCATTERED:] = anywhere[-SCATTERED:]
            single = np.arange(len(best)) == rng.integers(len(best), size=(ALONG_AXES, 1))
            points[:ALONG_AXES] = np.where(single, anywhere[:ALONG_AXES], best)
        points = np.vstack([leaders, region.snap(points.clip(lower, upper))])
        # Points that differ only in inactive variables have one promise, and count once.
        losses, order = np.unique(-outlook.promise(points, boldness), return_index=True)
        leaders = points[order[:LEADERS]] if losses[0] < np.inf else leaders
    return np.asarray(leaders[0]) if losses[0] < np.inf else None
