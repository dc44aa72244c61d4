"""An external program as an objective."""

import errno
import math
import shlex
import signal
import threading
from collections.abc import Mapping

from probeselect.cli.program.command import Command
from probeselect.cli.program.printed import read_printed
from probeselect.cli.program.process import Ended, run_process

# A broken set-up shows soon, and a program that fails on half of its space rarely gets this far.
GIVE_UP_AFTER = 10
KEPT_STDERR = 2000  # characters: the end of a traceback, in a journal that stays small


class ProgramFailed(Exception):
    """One evaluation gave no value. The run goes on."""


class GaveUp(Exception):
    """The first evaluations all failed. The run ends."""


class Program:
    """Runs the command for a point, and gives the last line that it prints as the value.

    Several threads may call it at once. After `stop`, every call ends its process and
    raises `KeyboardInterrupt`, so that no evaluation that was cut short is recorded as failed.
    """

    def __init__(
        self, command: Command, timeout: float = math.inf, give_up_after: int = GIVE_UP_AFTER
    ) -> None:
        self.journal_name = str(command)
        self.last_failure = ""
        self._stopping = False
        self._command, self._timeout, self._give_up_after = command, timeout, give_up_after
        self._lock = threading.Lock()
        self._failures, self._has_worked = 0, False

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def __call__(self, point: Mapping[str, float]) -> float:
        if self._stopping:
            raise KeyboardInterrupt
        if not self._has_worked and self._failures >= self._give_up_after:
            raise GaveUp
        words = self._command.at(point)
        try:
            value = self._value(self._run(words))
        except ProgramFailed as failure:
            with self._lock:
                self._failures += 1
                self.last_failure = f"{shlex.join(words)}\n{failure}"
            raise
        self._has_worked = True
        return value

    def _run(self, words: list[str]) -> Ended:
        try:
            ended = run_process(words, self._timeout, lambda: self._stopping)
        except OSError as error:
            if error.errno not in (errno.ENOEXEC, errno.ENOENT):
                raise
            raise ProgramFailed(
                f"could not start ({error.strerror}); a script's first line must be #! and its "
                "interpreter, with a Unix line ending"
            ) from error
        # A batch system signals every process of a job, so even an exit may be the stop's doing.
        if self._stopping:
            raise KeyboardInterrupt
        return ended

    def _value(self, ended: Ended) -> float:
        if ended.status is None:
            cause = f"timed out after {self._timeout:g} s"
        elif ended.status < 0:
            cause = f"ended by signal {-ended.status} ({signal.strsignal(-ended.status)})"
        elif ended.status:
            cause = f"exit status {ended.status}"
        elif not ended.stdout:
            cause = "printed nothing to stdout"
        else:
            try:
                return read_printed(ended.stdout)
            except ValueError as error:
                cause = str(error)
        stderr = ended.stderr[-KEPT_STDERR:]
        raise ProgramFailed(f"{cause}; stderr:\n{stderr}" if stderr else cause)
