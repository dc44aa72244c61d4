"""Running one process, in bounded memory, and leaving none of its children behind."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

TAIL_BYTES = 2**16  # kept of each stream, and a pipe's usual size
POLL_SECONDS = 0.05  # how soon a stop or a time-out is noticed
GRACE_SECONDS = 2.0  # lets a launcher such as mpirun pass SIGTERM on, or tee pass output on


@dataclass(frozen=True)
class Ended:
    """A process's exit status, or `None` if it was cut short, and the end of what it printed."""

    status: int | None
    stdout: str
    stderr: str


def run_process(words: Sequence[str], timeout: float, stopping: Callable[[], bool]) -> Ended:
    """Run without a shell until the process exits, `timeout` passes or `stopping()` is true."""
    deadline = time.monotonic() + timeout
    # In a session of its own, it can be ended with its children, and Ctrl-C reaches only us.
    process = subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    with process, selectors.DefaultSelector() as pipes:
        stdout, stderr = bytearray(), bytearray()

        def read_until(moment: float, enough: Callable[[], bool]) -> None:
            while not enough() and time.monotonic() < moment:
                if pipes.get_map():
                    _read(pipes)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL_SECONDS)

        try:
            assert process.stdout and process.stderr
            pipes.register(process.stdout, selectors.EVENT_READ, stdout)
            pipes.register(process.stderr, selectors.EVENT_READ, stderr)
            read_until(deadline, lambda: process.poll() is not None or stopping())
            status = process.poll()
            if status is None:
                _signal_group(process.pid, signal.SIGTERM)
            read_until(
                time.monotonic() + GRACE_SECONDS,
                lambda: process.poll() is not None and not pipes.get_map(),
            )
        finally:
            _signal_group(process.pid, signal.SIGKILL)
    return Ended(status, _text(stdout), _text(stderr))


def _read(pipes: selectors.BaseSelector) -> None:
    for pipe, _ in pipes.select(POLL_SECONDS):
        if chunk := os.read(pipe.fd, TAIL_BYTES):
            pipe.data.extend(chunk)
            if len(pipe.data) > TAIL_BYTES:
                # The mark also keeps the end of a cut line from passing for a number.
                pipe.data[:-TAIL_BYTES] = b"..."
        else:
            pipes.unregister(pipe.fileobj)


def _signal_group(leader: int, number: int) -> None:
    # macOS answers "not permitted" for a group that has only zombies left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _text(tail: bytearray) -> str:
    return tail.decode("utf-8-sig", errors="replace").strip()
