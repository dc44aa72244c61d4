"""Whether the objective is still the one that a journal's values came from."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from probeselect.problem.evaluation import Evaluation, evaluation_of
from probeselect.problem.outputs import as_row, layout_of
from probeselect.run.run import Run
from probeselect.solvers.protocol import Array

# Calls of the objective that it takes to measure its noise afresh.
MOST_CHECKS = 5
# A value this many known deviations from the recorded one needs no second look.
PLAUSIBLE = 3
# A change is a gap of more standard errors than this: the deviation comes from a few samples.
BEYOND_DOUBT = 6
# A recorded sample was the best of many, and may have been this many deviations lucky.
LUCK = 4


def check_objective(run: Run, evaluate: Callable[[Any], Any]) -> None:
    """Refuse to go on if the outputs at the answer have changed by more than noise.

    That takes one call, unless it fails or its outputs are not plainly the same.
    """
    recorded, space = run.referee.answer, run.task.space
    if recorded is None:
        return
    point, rows = space.to_point(recorded.row), []
    for _ in range(MOST_CHECKS):
        fresh = evaluation_of(0, "", recorded.row, evaluate(point), point)
        if not math.isfinite(fresh.value):
            continue
        if layout_of(fresh.outputs) != run.goal.layout:
            break
        rows.append(as_row(fresh.value, fresh.outputs))
        if _is_unchanged(run, recorded, np.array(rows)):
            return
        if len(rows) > 1 and not run.referee.noisy and not np.ptp(rows, axis=0).any():
            break
    raise ValueError(
        f"the objective has changed since the journal was written: at {point!r} it gave "
        f"{recorded.outputs or recorded.value!r}, and now {fresh.outputs or fresh.value!r}. The "
        "journal was left as it is. Choose another checkpoint; warm_start can take this one's path."
    )


@np.errstate(all="ignore")
def _is_unchanged(run: Run, recorded: Evaluation, rows: Array) -> bool:
    referee, count = run.referee, len(rows)
    gaps = referee.differences(rows.mean(axis=0), as_row(recorded.value, recorded.outputs))
    if count < MOST_CHECKS:
        return bool((gaps <= PLAUSIBLE * referee.deviations).all())
    deviations = np.maximum(referee.deviations, rows.std(axis=0, ddof=1))
    trial = referee.trials.get(recorded.row)
    repeats = len(trial.repeats) if trial and referee.noisy else 0
    allowed = BEYOND_DOUBT * math.sqrt(1 / count + 1 / max(repeats, 1)) + LUCK * (not repeats)
    return bool((gaps <= allowed * deviations).all())
