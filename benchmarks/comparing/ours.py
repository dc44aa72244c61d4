"""Our own selectors and solvers as competitors, driven through the public calls."""

import math
from contextlib import suppress
from typing import Any

from probeselect import Optimizer, Result, solve
from probeselect.benchmarks.recording.tracker import Finished, Tracker
from probeselect.models import Selector, SingleSolver


def play(selector: Selector, asynchronous: bool, tracker: Tracker, seed: int) -> None:
    options = {
        "bounds": tracker.bounds,
        "x0": tracker.x0,
        "constraints": tracker.constraints,
        "seed": seed,
        "selector": selector,
    }
    if "workers" in tracker.traits:
        result = _on_workers(tracker, asynchronous, options)
    else:
        result = solve(tracker.evaluate, tracker.budget, **options, **_stop(tracker))
    tracker.answer(result.x, result.fun)
    if not isinstance(selector, SingleSolver):
        tracker.decisions += [(decision.nfev, decision.solver) for decision in result.decisions]
        tracker.members.update(result.history.solver)


def _stop(tracker: Tracker) -> dict[str, Any]:
    """The options that end a run once it can gain no more."""

    def stop_if_solved(x: Any) -> None:
        if tracker.solved:
            raise StopIteration

    if not math.isfinite(tracker.target):
        return {}
    # Under limits a target will not do, since the problem's tolerance is not the run's.
    limited = tracker.traits & {"limits", "constraints"}
    return {"callback": stop_if_solved} if limited else {"target": tracker.target}


def _on_workers(tracker: Tracker, asynchronous: bool, options: dict[str, Any]) -> Result:
    budget = tracker.clock.capacity(tracker.budget)
    optimizer = Optimizer(budget, workers=tracker.workers, asynchronous=asynchronous, **options)
    with suppress(Finished):
        while not optimizer.done:
            if asynchronous:
                for _ in range(tracker.clock.free):
                    for point in optimizer.ask(1):
                        tracker.submit(point, point)
                for point, reply in tracker.collect():
                    optimizer.tell([point], [reply])
            else:
                points = optimizer.ask()
                optimizer.tell(points, tracker.round(points))
    return optimizer.result()
