"""The folders of a run's evaluations: naming them, and keeping only those that matter."""

import json
import re
import shutil
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FOLDER_NAME = re.compile(r"evaluation-(\d{6,})")
RECORD = ".probeselect.json"  # says whose value a folder holds, for a resumed run
# The run hears of a value some time after a worker has it: at most this many a worker later.
LAG = 4
# Under noise the answer is one of the points that were repeated, and of those a recent one.
KEPT_REPEATS = 16


@dataclass(frozen=True)
class Kept:
    """The folders that are left at the end."""

    best: Path | None
    failed: list[Path]


class Folders:
    """Makes a new folder for each evaluation. It never removes one that it did not make itself.

    Several threads may use it at once, and several runs may share `parent`.
    """

    def __init__(self, parent: Path, objective: str, workers: int) -> None:
        if parent.exists() and not parent.is_dir():
            raise ValueError(f"--folder {parent} is a file: choose another name")
        self._parent, self._objective = parent, objective
        self._made_parent = not parent.exists()
        self._lock = threading.Lock()
        self._number = max((int(FOLDER_NAME.findall(p.name)[0]) for p in self._all()), default=0)
        self._lag = LAG * workers if workers > 1 else 0
        self._failed: list[Path] = []
        self._held: dict[Path, str] = {}  # each with its record, oldest first
        self._seen: set[int] = set()
        self._repeats: deque[str] = deque(maxlen=KEPT_REPEATS)

    def new(self) -> Path:
        with self._lock:
            while True:
                self._number += 1
                folder = self._parent / f"evaluation-{self._number:06}"
                if not folder.is_symlink():
                    with suppress(FileExistsError):
                        folder.mkdir(parents=True)
                        return folder

    def succeeded(self, folder: Path, point: Mapping[str, float]) -> None:
        record = self._record(point)
        with suppress(FileNotFoundError):  # the program has cleared up after itself
            (folder / RECORD).unlink(missing_ok=True)
            (folder / RECORD).write_text(record)
        with self._lock:
            self._held[folder] = record
            if hash(record) in self._seen and record not in self._repeats:
                self._repeats.append(record)
            self._seen.add(hash(record))

    def failed(self, folder: Path) -> None:
        self._failed.append(folder)

    def follow(self, best: Mapping[str, float], noisy: bool) -> None:
        """Given the run's answer so far, remove the folders that cannot hold its last one."""
        with self._lock:
            self._keep({self._record(best), *(self._repeats if noisy else ())}, self._lag)

    def close(self, best: Mapping[str, float] | None) -> Kept:
        """Once no evaluation is running, remove all but those of `best` and of failures."""
        record = self._record(best)
        self._keep({record}, 0)
        if self._made_parent:
            with suppress(OSError):
                self._parent.rmdir()
        return Kept(next(iter(self._held), None) or self._earlier(record), sorted(self._failed))

    def _keep(self, records: set[str], latest: int) -> None:
        older = list(self._held)[: max(0, len(self._held) - latest)]
        wanted = {self._held[folder]: folder for folder in older if self._held[folder] in records}
        for folder in set(older) - set(wanted.values()):
            del self._held[folder]
            remove(folder)

    def _earlier(self, record: str) -> Path | None:
        """The folder in which an earlier command evaluated the same point."""
        for folder in sorted(self._all(), reverse=True):
            with suppress(OSError):
                if (folder / RECORD).read_bytes() == record.encode():
                    return folder
        return None

    def _all(self) -> list[Path]:
        return [path for path in self._parent.glob("*") if FOLDER_NAME.fullmatch(path.name)]

    def _record(self, point: Mapping[str, float] | None) -> str:
        return json.dumps({"objective": self._objective, "x": point}, sort_keys=True)


def remove(folder: Path) -> None:
    """Links are not followed. A file that cannot be removed is no reason to end a run."""
    shutil.rmtree(folder, ignore_errors=True)
