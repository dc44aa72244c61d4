"""Finding every process that one run of a program has started."""

import os
import secrets
import signal
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from probeselect.solvers.libraries import library


class Family:
    """A program and all that descend from it. Make it before the program starts.

    A child under `timeout` leaves the process group, one under `setsid` leaves the session, and an
    orphan loses its parent. So a member is known by its session, by its parent, or by `mark` in
    the environment that it inherited. Only one that has shed all three gets away.
    """

    def __init__(self) -> None:
        self._psutil = library("psutil")
        # The name is unique, so that a program which runs probeselect itself passes it on.
        self.mark = f"PROBESELECT_{secrets.token_hex(8).upper()}"
        self._older = set(self._psutil.pids())
        self._members: dict[int, Any] = {}

    def living(self, leader: int) -> list[Any]:
        """The members that have not ended, as psutil's processes."""
        size = -1
        while size < len(self._members):
            size = len(self._members)
            for pid in set(self._psutil.pids()) - set(self._members):
                with suppress(self._psutil.Error, OSError):
                    if os.getsid(pid) == leader or self._has_strayed(pid):
                        self._members[pid] = self._psutil.Process(pid)
        self._members = {pid: p for pid, p in self._members.items() if self._status(p) != "zombie"}
        return list(self._members.values())

    def send(self, members: Iterable[Any], number: int) -> None:
        for member in members:
            with suppress(self._psutil.Error):
                member.send_signal(number)

    def kill(self, leader: int) -> None:
        """A member may start another before the signal comes, so look until there is none new."""
        killed: set[Any] = set()
        while members := set(self.living(leader)) - killed:
            # Stopped first, none can react to the end of another.
            self.send(members, signal.SIGSTOP)
            self.send(members, signal.SIGKILL)
            killed |= members

    def is_busy(self, member: Any) -> bool:
        return self._status(member) in ("running", "disk-sleep")

    def _has_strayed(self, pid: int) -> bool:
        """Reading every process of a busy machine would be slow, so older ones are passed over."""
        if pid in self._older:
            return False
        process = self._psutil.Process(pid)
        return process.ppid() in self._members or self.mark in process.environ()

    def _status(self, member: Any) -> str:
        with suppress(self._psutil.Error):
            if member.is_running():
                return str(member.status())
        return "zombie"


def reads_a_pipe(member: Any) -> bool:
    """Whether it may be passing on another's output, as `tee` does. Without /proc, any may."""
    with suppress(OSError):
        return stat.S_ISFIFO(Path(f"/proc/{member.pid}/fd/0").stat().st_mode)
    return True
