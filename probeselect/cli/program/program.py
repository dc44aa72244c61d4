"""An external program as an objective."""

import errno
import math
import shlex
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from probeselect.cli.program.command import Command
from probeselect.cli.program.folders import Folders, remove
from probeselect.cli.program.printed import read_printed
from probeselect.cli.program.process import Ended, end_of_file, run_process
from probeselect.problem.outputs import Outputs

# A broken set-up shows soon, and a program that fails on half of its space rarely gets this far.
GIVE_UP_AFTER = 10
KEPT_STDERR = 2000  # characters: the end of a traceback, in a journal that stays small


class ProgramFailed(Exception):
    """One evaluation gave no value. The run goes on."""


class GaveUp(Exception):
    """The first evaluations all failed. The run ends."""


class Program:
    """Runs the command for a point, and reads the value from the end of its output.

    Several threads may call it at once. After `stop`, every call ends its process and
    raises `KeyboardInterrupt`, so that no evaluation that was cut short is recorded as failed.
    An inactive variable is written as its value in `stand_ins`, so that no argument shifts.
    """

    def __init__(
        self,
        command: Command,
        timeout: float = math.inf,
        give_up_after: int = GIVE_UP_AFTER,
        workers: int = 1,
        stand_ins: Mapping[str, Any] | None = None,
    ) -> None:
        self.journal_name = str(command)
        self.last_failure, self._stand_ins = "", dict(stand_ins or {})
        self._workspace = workspace = command.workspace
        self.folders = Folders(workspace.parent, self.journal_name, workers) if workspace else None
        self._stopping = False
        self._command, self._timeout, self._give_up_after = command, timeout, give_up_after
        self._lock = threading.Lock()
        self._failures, self._has_worked = 0, False

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def __call__(self, point: Mapping[str, float]) -> float | Outputs:
        if self._stopping:
            raise KeyboardInterrupt
        if not self._has_worked and self._failures >= self._give_up_after:
            raise GaveUp
        words = self._command.at({**self._stand_ins, **point})
        try:
            value = self._in_folder(words, point) if self.folders else self._value(self._run(words))
        except ProgramFailed as failure:
            with self._lock:
                self._failures += 1
                self.last_failure = f"{shlex.join(words)}\n{failure}"
            raise
        self._has_worked = True
        return value

    def _in_folder(self, words: list[str], point: Mapping[str, float]) -> float | Outputs:
        workspace, folders = self._workspace, self.folders
        assert workspace and folders
        try:
            values = {**self._stand_ins, **point}
            inputs = {template.path: template.at(values) for template in workspace.templates}
        except ValueError as error:
            raise ProgramFailed(error) from None
        folder = folders.new()
        try:
            with workspace.prepared(folder, inputs):
                ended = self._run(words, folder)
            _save_streams(ended, folder)
            value = self._value(ended, workspace.output and folder / workspace.output)
        except ProgramFailed as failure:
            folders.failed(folder)
            raise ProgramFailed(f"in {folder}: {failure}") from None
        except BaseException:
            remove(folder)
            raise
        folders.succeeded(folder, point)
        return value

    def _run(self, words: list[str], folder: Path | None = None) -> Ended:
        try:
            ended = run_process(words, self._timeout, lambda: self._stopping, folder)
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

    def _value(self, ended: Ended, output: Path | None = None) -> float | Outputs:
        if ended.status is None:
            cause = f"timed out after {self._timeout:g} s"
        elif ended.status < 0:
            cause = f"ended by signal {-ended.status} ({signal.strsignal(-ended.status)})"
        elif ended.status:
            cause = f"exit status {ended.status}"
        elif output and not output.is_file():
            cause = f"wrote no file {output.name}"
        elif not (text := end_of_file(output) if output else ended.stdout):
            cause = f"left {output.name} empty" if output else "printed nothing to stdout"
        else:
            try:
                return read_printed(text)
            except ValueError as error:
                cause = f"{output.name}: {error}" if output else str(error)
        stderr = ended.stderr[-KEPT_STDERR:]
        raise ProgramFailed(f"{cause}; stderr:\n{stderr}" if stderr else cause)


def _save_streams(ended: Ended, folder: Path) -> None:
    for name, text in (("stdout", ended.stdout), ("stderr", ended.stderr)):
        # A file of that name may be a link to one of the user's.
        with suppress(FileExistsError, FileNotFoundError):
            if text:
                with (folder / f"probeselect.{name}").open("x", encoding="utf-8") as file:
                    print(text, file=file)
