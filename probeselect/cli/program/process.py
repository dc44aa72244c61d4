"""Running one process, in bounded memory, and leaving none of its children behind."""

import os
import select
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from probeselect.cli.program.family import Family, reads_a_pipe

TAIL_BYTES = 2**24  # kept of each stream: room for 500,000 numbers of JSON, a line for each
CUT = b"..."  # marks a tail, and keeps the end of a cut line from passing for a number
PIPE_BYTES = 2**20  # the most that a pipe holds, so one read empties it
POLL_SECONDS = 0.05  # how soon a stop or a time-out is noticed
GRACE_SECONDS = 2.0  # lets a launcher such as mpirun pass SIGTERM on, or tee pass output on

_STARTING = threading.Lock()


@dataclass(frozen=True)
class Ended:
    """A process's exit status, or `None` if it was cut short, and the end of what it printed."""

    status: int | None
    stdout: str
    stderr: str


def writing_program(executable: bool) -> AbstractContextManager[object]:
    """A process started meanwhile would hold the file open, and Linux would refuse to run it."""
    return _STARTING if executable else nullcontext()


def end_of_file(path: Path) -> str:
    """As much of a file as is kept of a stream."""
    with path.open("rb") as file:
        skipped = file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        return _text((CUT if skipped else b"") + file.read(TAIL_BYTES))


def run_process(
    words: Sequence[str], timeout: float, stopping: Callable[[], bool], folder: Path | None = None
) -> Ended:
    """Run without a shell until the process exits, `timeout` passes or `stopping()` is true."""
    family = Family()
    moved = {"PWD": str(folder.resolve())} if folder else {}
    with _STARTING:
        # In a session of its own, Ctrl-C reaches only us.
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=os.environ | moved | {family.mark: "1"},
            start_new_session=True,
        )
    with process, selectors.DefaultSelector() as selector:
        try:
            with _exit_notice(process) as notice:
                pipes = _Pipes(selector, process, notice)
                pipes.read_until(lambda: process.returncode is not None or stopping(), timeout)
                status = process.returncode
                if status is None:
                    family.send(family.living(process.pid), signal.SIGTERM)
                    pipes.read_until(lambda: not family.living(process.pid), GRACE_SECONDS)
                else:
                    pipes.read(0)
                    _await_relays(family, process.pid, pipes)
        finally:
            family.kill(process.pid)
            process.kill()
    return Ended(status, _text(pipes.stdout), _text(pipes.stderr))


class _Pipes:
    """Keeps the end of what a process prints."""

    def __init__(
        self, selector: selectors.BaseSelector, process: subprocess.Popen[bytes], notice: IO[bytes]
    ) -> None:
        self._selector = selector
        self.stdout, self.stderr = bytearray(), bytearray()
        assert process.stdout and process.stderr
        selector.register(process.stdout, selectors.EVENT_READ, self.stdout)
        selector.register(process.stderr, selectors.EVENT_READ, self.stderr)
        selector.register(notice, selectors.EVENT_READ)
        self._hang_up = select.poll()
        self._hang_up.register(process.stdout)

    def read(self, patience: float) -> bool:
        """Take what is waiting, or comes within `patience` seconds. Says whether anything did."""
        ready = self._selector.select(patience)
        for pipe, _ in ready:
            if chunk := os.read(pipe.fd, PIPE_BYTES):
                pipe.data.extend(chunk)
                if len(pipe.data) > TAIL_BYTES:
                    pipe.data[:-TAIL_BYTES] = CUT
            else:
                self._selector.unregister(pipe.fileobj)
        return bool(ready)

    def stdout_has_writers(self) -> bool:
        return not any(events & select.POLLHUP for _, events in self._hang_up.poll(0))

    def read_until(self, enough: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not enough() and time.monotonic() < deadline:
            self.read(POLL_SECONDS)


def _exit_notice(process: subprocess.Popen[bytes]) -> IO[bytes]:
    """A pipe that closes at the exit. Polling would give a child time to print after it."""
    reading, writing = os.pipe()

    def wait() -> None:
        process.wait()
        os.close(writing)

    threading.Thread(target=wait, daemon=True).start()
    return os.fdopen(reading, "rb")


def _await_relays(family: Family, leader: int, pipes: _Pipes) -> None:
    """After the exit, only a filter such as `tee` may still hold words of the program's own."""
    children = family.living(leader)
    relays = list(filter(reads_a_pipe, children))
    if children and not relays and pipes.stdout_has_writers():
        return
    # Killed, these would make a filter of their own flush its buffer.
    family.send(set(children) - set(relays), signal.SIGSTOP)
    # A filter may also have finished while we looked for it.
    patience = POLL_SECONDS if relays else 0
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        busy = any(map(family.is_busy, relays))
        if not pipes.read(patience) and not busy:
            return


def _text(tail: bytes | bytearray) -> str:
    return tail.decode("utf-8-sig", errors="replace").strip()
