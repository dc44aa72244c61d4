"""Whether x lies against a region in which evaluations fail."""

import numpy as np

from probeselect.results.verdict.convergence import LOOKED
from probeselect.results.verdict.nearby import MOST_POINTS, Nearby, evenly
from probeselect.results.verdict.taylor import by_decades, expand

# A point lies downhill if the slopes promise it a gain of this many times their error.
CLEARLY = 3.0
# Of the points downhill, at least this many and this share have failed. Isolated crashes spare
# more of them: those that lie beyond a kink, a constraint or the minimum.
LEAST_FAILURES, LEAST_SHARE = 3, 0.75


@np.errstate(all="ignore")
def is_at_edge(nearby: Nearby) -> bool:
    """Whether the values go on falling from x, into points beside it that failed."""
    history, smooth = nearby.facts.history, nearby.smooth
    indices = evenly(np.flatnonzero(nearby.course[: history.located] == np.inf), MOST_POINTS)
    if len(indices) < LEAST_FAILURES:
        return False
    failed = nearby.steps_to([history.evaluation(index).row for index in indices.tolist()])
    alike = ~failed[:, nearby.exists & ~smooth].any(axis=1)
    failed = failed[alike & (np.abs(failed[:, smooth]).max(axis=1, initial=0) <= LOOKED)][:, smooth]
    if len(failed) < LEAST_FAILURES:
        return False
    usable = np.flatnonzero(nearby.alike)
    chosen = usable[by_decades(nearby.distances[usable], failed.shape[1])]
    if (found := expand(nearby.steps[chosen][:, smooth], nearby.gaps[chosen, None])) is None:
        return False
    steps = np.vstack(
        [failed, nearby.steps[nearby.alike & (nearby.distances <= LOOKED)][:, smooth]]
    )
    errors = np.linalg.norm(steps @ found.doubt.T, axis=1)
    downhill = -steps @ found.slopes[:, 0] > CLEARLY * errors
    failures = np.count_nonzero(downhill[: len(failed)])
    return bool(failures >= max(LEAST_FAILURES, LEAST_SHARE * np.count_nonzero(downhill)))
