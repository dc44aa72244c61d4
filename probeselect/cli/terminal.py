"""The command's own stdout and signals, while a run lasts."""

import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

from probeselect.cli.program.program import Program

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep stdout for the result, whatever a function, its C code or its workers print."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # C would hold what it printed until the exit
        os.dup2(stdout, 1)
        os.close(stdout)


@contextmanager
def stopping_on_signals(function: object) -> Iterator[list[int]]:
    """Treat `kill` and a closed terminal like Ctrl-C. Gives the list of signals received."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        if not isinstance(function, Program):
            raise KeyboardInterrupt
        # It raises by itself, at a moment when no process can be left running.
        function.stop()

    with ExitStack() as stack:
        for number in signal.Signals:
            # One that nohup has set to be ignored stays so.
            if number.name in STOP_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield received
