"""Watching a run: the progress bar, the callback, and the reasons to stop early."""

import inspect
import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from probeselect.optimizer import Optimizer
from probeselect.results.result import Result
from probeselect.run.run import Run
from probeselect.solvers.libraries import library


class Watch:
    """Follows each evaluation. Once it has a `reason`, no further one should start."""

    def __init__(
        self,
        optimizer: Optimizer,
        time_limit: float | None,
        callback: Callable[..., Any] | None,
        progress: bool,
    ) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
            raise ValueError(f"time_limit must be a number of seconds above 0, not {time_limit!r}")
        self._run = optimizer.run
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self._callback = None if callback is None else _taking_run(callback)
        self._bar = _bar(self._run.count, self._run.budget.total) if progress else None
        self.is_watching = bool(progress or callback is not None or time_limit)
        self.reason = ""

    def follow(self) -> None:
        if self._bar is not None:
            self._show(self._bar)
        if self._callback and not self.reason:
            # If it raises, it is not called again.
            self.reason = "Stopped by the callback."
            self.reason = self.reason if self._wants_to_stop(self._callback) else ""
        self.look_at_clock()

    def look_at_clock(self) -> None:
        if self._deadline < math.inf and time.monotonic() >= self._deadline:
            self.reason = self.reason or "Reached the time limit."

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def explained(self, result: Result) -> Result:
        """The result, with the reason why it was stopped early."""
        early = self.reason and (result.success or not result.nfev) and not self._run.done
        return replace(result, ending=self.reason) if early else result

    def _wants_to_stop(self, callback: Callable[[Run], Any]) -> bool:
        try:
            answer = callback(self._run)
        except StopIteration:
            return True
        return answer is True or answer is np.True_

    def _show(self, bar: Any) -> None:
        answer = self._run.referee.answer
        text = "no value yet" if answer is None else f"best {answer.value:.6g}"
        if answer and self._run.goal.rank(answer, caution=0)[0]:
            text = "no feasible point yet"
        bar.set_postfix_str(f"{text}, {self._run.latest_source}", refresh=False)
        bar.update()


def _taking_run(callback: Any) -> Callable[[Run], Any]:
    """SciPy's convention: the name of its parameter says whether it takes a result or a point."""
    if not callable(callback):
        raise ValueError(f"callback must be a function, not {callback!r}")
    try:
        parameters = list(inspect.signature(callback).parameters)
    except ValueError:
        parameters = []
    if parameters == ["intermediate_result"]:
        return lambda run: callback(intermediate_result=run.result())
    return lambda run: callback(run.best_point())


def _bar(done: int, total: int) -> Any:
    # tqdm's monitor thread would outlive the run.
    bar = type("Bar", (library("tqdm").tqdm,), {"monitor_interval": 0})
    return bar(total=total, initial=done, unit="eval", file=sys.stderr, miniters=1)
