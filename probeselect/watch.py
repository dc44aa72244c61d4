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
from probeselect.solvers.libraries import library


class Watch:
    """Passes each value to the optimizer, and says when to start no more evaluations."""

    def __init__(
        self,
        optimizer: Optimizer,
        time_limit: float | None,
        callback: Callable[..., Any] | None,
        progress: bool,
        whole_rounds: bool,
    ) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
            raise ValueError(f"time_limit must be a number of seconds above 0, not {time_limit!r}")
        self._optimizer, self._run = optimizer, optimizer.run
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self._callback = None if callback is None else _taking_result(callback)
        self._whole_rounds = whole_rounds
        self._stops_at_target = not whole_rounds and self._run.task.target_loss > -math.inf
        self._bar = _bar(self._run.count, self._run.budget.total) if progress else None
        self._stop = ""
        self._error: Exception | None = None

    @property
    def going(self) -> bool:
        run = self._run
        if self._error:
            raise self._error
        if self._stop:
            return False
        # Where a round's values arrive together, it is finished even past the target.
        return not run.done or bool(self._whole_rounds and run.budget.left >= 0 and run.pending)

    def receive(self, number: int, value: float, error: str) -> bool:
        self._optimizer.answer(number, value, error)
        if self._bar is not None:
            self._show(self._bar)
        if self._callback and not self._stop and self._wants_to_stop(self._callback):
            self._stop = "Stopped by the callback."
        if self._deadline < math.inf and time.monotonic() >= self._deadline:
            self._stop = self._stop or "Reached the time limit."
        return bool(self._stop) or (self._stops_at_target and self._run.reached_target)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def explained(self, result: Result) -> Result:
        """The result, with the reason why it was stopped early."""
        early = self._stop and result.success and not self._run.done
        return replace(result, message=self._stop) if early else result

    def _wants_to_stop(self, callback: Callable[[Result], Any]) -> bool:
        try:
            answer = callback(self._run.result())
        except StopIteration:
            return True
        except Exception as error:
            # It is raised once the values that have already been paid for are in.
            self._error = error
            return True
        return answer is True or answer is np.True_

    def _show(self, bar: Any) -> None:
        run = self._run
        best = run.task.sign * run.answer.loss
        text = f"best {best:.6g}" if math.isfinite(best) else "no value yet"
        bar.set_postfix_str(f"{text}, {run.latest_source}", refresh=False)
        bar.update()


def _taking_result(callback: Any) -> Callable[[Result], Any]:
    """SciPy's convention: the name of its parameter says whether it takes a result or a point."""
    if not callable(callback):
        raise ValueError(f"callback must be a function, not {callback!r}")
    try:
        parameters = list(inspect.signature(callback).parameters)
    except ValueError:
        parameters = []
    if parameters == ["intermediate_result"]:
        return lambda result: callback(intermediate_result=result)
    return lambda result: callback(result.x)


def _bar(done: int, total: int) -> Any:
    # tqdm's monitor thread would outlive the run.
    bar = type("Bar", (library("tqdm").tqdm,), {"monitor_interval": 0})
    return bar(total=total, initial=done, unit="eval", file=sys.stderr, miniters=1)
