"""The store of recorded runs, which is filled with only what is missing."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from probeselect.benchmarks.recording.fingerprint import fingerprint
from probeselect.benchmarks.recording.workers import Work, describe, outcomes, unpacked

FORMAT = 1
FILE_NAME = "runs.sqlite"
COLUMNS = "key,npz"
LOCK_WAIT_SECONDS = 60  # several studies may share a store

Record = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Job:
    """One run to record.

    `key` is a `fingerprint` of everything that decides the outcome. `work` runs on a worker and
    returns named arrays, numbers or strings. A stored record that `suffices` rejects is redone.
    """

    key: str
    work: Work
    suffices: Callable[[Record], bool] | None = None


class Store:
    """Records by key, in one SQLite file in `folder`. A kill loses only the runs under way.

    `workers` is joblib's `n_jobs`; the backend is that of any `joblib.parallel_config` around
    the calls. Only this process writes, so workers need no shared disk.
    """

    def __init__(
        self, folder: str | os.PathLike[str], workers: int = -1, progress: bool = True
    ) -> None:
        self.workers, self.progress = workers, progress
        self._path = Path(folder, FILE_NAME)
        with ExitStack() as stack, self._refusing():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
            stack.callback(self._db.close)
            self._check_or_create()
            stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def get(self, key: str) -> Record | None:
        """The record under `key`, if there is one."""
        return next(self._records("key = ?", key), None)

    def under(self, prefix: str) -> Iterator[Record]:
        """The records whose keys start with `prefix`."""
        return self._records("key GLOB ?", f"{prefix}*")

    def discard(self, prefix: str) -> None:
        self._execute("DELETE FROM runs WHERE key GLOB ?", f"{prefix}*")

    def record_missing(self, jobs: Iterable[Job]) -> dict[str, str]:
        """Run and store the jobs that have no sufficient record, and return the failures by key."""
        from tqdm import tqdm

        missing = {job.key: job.work for job in jobs if not self._has(job)}
        if not missing:
            return {}
        with self._refusing():  # only a write shows whether one is possible
            self._db.executescript(f"BEGIN IMMEDIATE; PRAGMA user_version = {FORMAT}; ROLLBACK")
        failures = {}
        # Runs differ much in length, so the time left comes from the overall mean.
        with tqdm(total=len(missing), unit="run", smoothing=0, disable=not self.progress) as bar:
            for key, outcome in outcomes(missing, self.workers):
                if isinstance(outcome, str):
                    failures[key] = outcome
                else:
                    self._execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", key, outcome)
                bar.update()
        return failures

    def map(
        self, function: Callable[..., Mapping[str, Any]], calls: Sequence[tuple[Any, ...]]
    ) -> list[Record]:
        """The record of each call. It is made again if the code or the arguments have changed."""
        code = fingerprint(function)
        # Calls share their large arguments, which are digested once.
        distinct = {id(argument): argument for call in calls for argument in call}
        digests = {identity: fingerprint(argument) for identity, argument in distinct.items()}
        keys = [fingerprint(code, [digests[id(argument)] for argument in call]) for call in calls]
        jobs = [Job(key, partial(function, *call)) for key, call in zip(keys, calls, strict=True)]
        if failures := self.record_missing(jobs):
            raise ValueError(
                f"{len(failures)} of {len(jobs)} steps failed, and the others are stored. "
                f"The first gave {next(iter(failures.values()))}"
            )
        return [self.get(key) or {} for key in keys]

    def _has(self, job: Job) -> bool:
        record = self.get(job.key)
        return record is not None and (job.suffices is None or job.suffices(record))

    def _check_or_create(self) -> None:
        ((found, objects, columns),) = self._db.execute(
            "SELECT user_version, (SELECT count(*) FROM sqlite_master WHERE tbl_name != 'runs'), "
            "(SELECT group_concat(name) FROM pragma_table_info('runs')) FROM pragma_user_version"
        )
        if found > FORMAT:
            raise ValueError(f"it has format {found}, and this release reads format {FORMAT}")
        if found == 0 and not objects and columns in (None, COLUMNS):
            self._db.execute("CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, npz BLOB)")
            self._db.execute(f"PRAGMA user_version = {FORMAT}")
        elif (found, columns) != (FORMAT, COLUMNS):
            raise ValueError("it is another program's database")
        if self._db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise ValueError("it is damaged")

    def _records(self, condition: str, argument: str) -> Iterator[Record]:
        for (packed,) in self._execute(f"SELECT npz FROM runs WHERE {condition}", argument):
            try:
                record = unpacked(packed)
            except Exception as error:  # zipfile, zlib and numpy each fail in their own ways
                raise self._refusal(f"a record is damaged ({describe(error)})") from error
            yield record

    def _execute(self, statement: str, *arguments: object) -> list[Any]:
        with self._refusing():
            return self._db.execute(statement, arguments).fetchall()

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError, ValueError) as error:
            raise self._refusal(error) from error

    def _refusal(self, cause: object) -> ValueError:
        return ValueError(
            f"{self._path} cannot be used as a store of runs: {cause}. Name another folder as "
            "the store."
        )
