"""The store of recorded runs, which is filled with only what is missing."""

import io
import os
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from probeselect.benchmarks.recording.workers import Work, outcomes

FORMAT = 1
FILE_NAME = "runs.sqlite"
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
    """Records by key, in one SQLite file in `folder`. A kill loses only the runs under way."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder, FILE_NAME)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found == 0:
                self._db.execute("CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, npz BLOB)")
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{path} cannot be used as a store of runs: {error}") from error
        if found not in (0, FORMAT):
            self._db.close()
            raise ValueError(f"{path} has format {found}, and this release reads format {FORMAT}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def get(self, key: str) -> Record | None:
        """The record under `key`, if there is one."""
        rows = self._db.execute("SELECT npz FROM runs WHERE key = ?", (key,)).fetchall()
        return dict(np.load(io.BytesIO(rows[0][0]))) if rows else None

    def record_missing(
        self, jobs: Iterable[Job], *, workers: int = -1, progress: bool = True
    ) -> dict[str, str]:
        """Run and store the jobs that have no sufficient record, and return the failures by key.

        `workers` is joblib's `n_jobs`; the backend is that of any `joblib.parallel_config` around
        the call. Only this process writes, so workers need no shared disk.
        """
        from tqdm import tqdm

        missing = {job.key: job.work for job in jobs if not self._has(job)}
        failures = {}
        # Runs differ much in length, so the time left comes from the overall mean.
        with tqdm(
            total=len(missing), unit="run", smoothing=0, disable=not (progress and missing)
        ) as bar:
            for key, outcome in outcomes(missing, workers):
                if isinstance(outcome, str):
                    failures[key] = outcome
                else:
                    self._db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (key, outcome))
                bar.update()
        return failures

    def _has(self, job: Job) -> bool:
        record = self.get(job.key)
        return record is not None and (job.suffices is None or job.suffices(record))
