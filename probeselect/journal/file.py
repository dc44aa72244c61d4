"""The journal's file: locked against other runs, appended to, and synced."""

import contextlib
import errno
import math
import os
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from probeselect.journal.contents import Contents
from probeselect.journal.entries import Entry, Header, encode
from probeselect.solvers.libraries import library

# A sync takes milliseconds, so cheap evaluations share one.
SYNC_SECONDS = 1.0
# What `flock` answers on Lustre, NFS and FUSE mounts that have no locks.
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)


class Journal:
    """The file stays untouched until the first `write`, so a refused journal is left intact."""

    def __init__(self, path: Any) -> None:
        if not isinstance(path, str | os.PathLike) or Path(path).is_dir():
            raise ValueError(f"checkpoint must be the path of a file, not {path!r}")
        self.path = Path(path).resolve()
        self._file: Any = None
        self._unwritten = b""
        self._size = 0
        self._synced = -math.inf
        self._timer: threading.Timer | None = None
        self._sync_error: OSError | None = None
        self._lock = _locked(self.path)

    def __reduce__(self) -> Any:
        raise TypeError("an Optimizer with a checkpoint cannot be copied: reopen its journal")

    def read(self) -> Contents | None:
        if not self.path.is_file():
            return None
        contents = Contents(self.path)
        self._size = contents.size
        return contents

    @property
    def is_begun(self) -> bool:
        """Whether this process has written to it, and still may."""
        return self._file is not None and not self._file.closed

    def queue(self, *entries: Header | Entry) -> None:
        """Put lines in with the next `write`."""
        self._unwritten += b"".join(map(encode, entries))

    def write(self, *entries: Entry) -> None:
        """Hand lines to the operating system, and see that they reach the disk within a second."""
        if not self._lock.is_locked:
            raise ValueError(f"the journal {self.path} has been closed")
        self.queue(*entries)
        try:
            file = self._file or self._open()
            while self._unwritten:
                self._unwritten = self._unwritten[file.write(self._unwritten) :]
            if time.monotonic() - self._synced >= SYNC_SECONDS:
                self._sync()
            elif self._timer is None or self._timer.finished.is_set():
                self._start_timer()
            if self._sync_error:
                raise self._sync_error
        except OSError as error:
            raise self._failure(error) from error

    def close(self) -> None:
        if not self._lock.is_locked:
            return
        self._stop_timer()
        if self._file:
            self._sync()
            self._file.close()
        with contextlib.suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()
        if self._sync_error:
            raise self._failure(self._sync_error)

    def _open(self) -> Any:
        self._file = file = self.path.open("a+b", buffering=0)
        if file.seek(0, os.SEEK_END) > self._size:
            file.truncate(self._size)
        if self._size:
            file.seek(self._size - 1)
            if file.read(1) != b"\n":
                self._unwritten = b"\n" + self._unwritten
        return file

    def _sync(self) -> None:
        self._synced = time.monotonic()
        if self._timer:
            # Lines written from now on need a timer of their own.
            self._timer.cancel()
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            self._sync_error = error

    def _start_timer(self) -> None:
        """The next line may be hours away, so the last ones cannot wait for it."""
        self._stop_timer()
        self._timer = threading.Timer(self._synced + SYNC_SECONDS - time.monotonic(), self._sync)
        self._timer.daemon = True
        self._timer.start()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def _failure(self, error: OSError) -> OSError:
        return OSError(
            error.errno,
            f"cannot write the journal {self.path}: {error.strerror}. The evaluations in it are "
            "safe: once that is fixed, the same call carries on",
        )


def _locked(path: Path) -> Any:
    """The lock on a journal. Without `flock`, the lock is only that its file exists."""
    filelock = library("filelock")
    path.parent.mkdir(parents=True, exist_ok=True)
    native = _has_flock(path.parent)
    kind = filelock.FileLock if native else filelock.SoftFileLock
    lock = kind(f"{path}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(
            f"the journal {path} is in use by another run. Wait for it to end, or close its "
            "Optimizer."
            if native
            else f"the journal {path} has a lock file, and its file system has no flock to tell "
            f"whether that run is still going. If it is not, delete {lock.lock_file}. A journal "
            "on a local disk never needs this."
        ) from None
    return lock


def _has_flock(folder: Path) -> bool:
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other fault recurs with the lock's own file, and is reported under that name.
        return error.errno not in NO_FLOCK
    return True
