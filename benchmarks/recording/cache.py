"""Every costly step of the study goes through here, so that it is done once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from probeselect.benchmarks.recording.fingerprint import fingerprint
from probeselect.benchmarks.recording.store import Job, Record, Store


@dataclass(frozen=True)
class Cache:
    store: Store
    workers: int = -1
    progress: bool = True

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
        failures = self.store.record_missing(jobs, workers=self.workers, progress=self.progress)
        if failures:
            raise ValueError(
                f"{len(failures)} of {len(jobs)} steps failed, and the others are stored. "
                f"The first gave {next(iter(failures.values()))}"
            )
        return [self.store.get(key) or {} for key in keys]
