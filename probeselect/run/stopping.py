"""The option `tol`: when a run has nothing more to find."""

import math
from collections.abc import Callable

from probeselect.problem.evaluation import Evaluation
from probeselect.results.verdict.convergence import crowd, reached_at
from probeselect.results.verdict.verdict import Verdict

# This many further independent searches must have converged in vain.
FURTHER_SEARCHES = 3
# Or the run has grown by this factor in vain, to at least this many crowds of evaluations: not
# every solver says when a search ends, or begins another.
PATIENCE, LEAST_CROWDS = 8, 30
# A look costs time in step with the run's length, so it is taken each time that grows by a share.
SPACING = 1.05


class Stopping:
    """It never changes which points are asked for, so a journal replays under any `tol`."""

    def __init__(self, tol: float) -> None:
        self.tol = tol
        self._moment = -1
        self._settled: Evaluation | None = None

    @property
    def is_met(self) -> bool:
        return self._settled is not None

    def follow(
        self, count: int, answer: Evaluation | None, judge: Callable[[], Verdict | None]
    ) -> None:
        """Values that were still out may bring a new answer, which must then pass again."""
        moment = int(math.log(count + 1, SPACING))
        if answer is not self._settled if self._settled else moment != self._moment:
            self._moment = moment
            verdict = judge()
            self._settled = answer if verdict and self._passes(verdict) else None

    def _passes(self, verdict: Verdict) -> bool:
        facts, nearby = verdict.facts, verdict.nearby
        reached = reached_at(nearby.progress, max(self.tol, 2 * facts.error))
        later = {end.lineage for end in facts.ends if end.nfev >= reached}
        patient = len(facts.history) >= max(PATIENCE * reached, LEAST_CROWDS * crowd(nearby))
        # One of them is the search that found the answer.
        return (len(later) > FURTHER_SEARCHES or patient) and bool(verdict.converged)
