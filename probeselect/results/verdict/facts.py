"""What a run knows at one moment. Taking it costs nothing, and all conclusions are drawn later."""

from collections.abc import Sequence
from typing import NamedTuple

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.space.space import Space
from probeselect.results.history import History
from probeselect.solvers.protocol import Array


class SearchEnd(NamedTuple):
    """The best point of a search whose solver said that it had converged, after `nfev` evaluations.

    Searches have the same `lineage` if one took over from the other, or began where it had been.
    """

    row: bytes
    value: float
    feasible: bool
    lineage: int
    nfev: int


class Facts(NamedTuple):
    """`answer` is feasible. `sign` turns a value into a loss.

    `error` is the size of the rounding, jitter or noise in a value, and `deviations` are the noise
    in each of its outputs. `lineages` counts the independent searches that have converged, and
    `ends` holds the best. `late` are evaluations that the history has no room for, and `tight`
    names the cheap constraints that are active. With `complete`, no point is left to evaluate.
    `milestones` are pairs of a count of evaluations and the value that the answer had from then on,
    which is NaN while it was infeasible. They and `late` may grow beyond the moment.
    """

    space: Space
    history: History
    answer: Evaluation
    sign: float
    error: float
    noisy: bool
    deviations: Array
    ends: Sequence[SearchEnd]
    lineages: int
    late: Sequence[Evaluation]
    tight: Sequence[str]
    complete: bool
    milestones: Sequence[float]
