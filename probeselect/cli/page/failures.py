"""A run's failures, by kind."""

import re
from typing import NamedTuple

import numpy as np

from probeselect.results.history import History

_NUMBER = re.compile(r"[-+]?\d[\d.]*(?:[eE][-+]?\d+)?")


class FailureKind(NamedTuple):
    """Failures whose texts differ only in their numbers. `text` is that of the first."""

    text: str
    indices: list[int]


def failure_kinds(history: History) -> list[FailureKind]:
    """The most frequent first."""
    kinds: dict[str, FailureKind] = {}
    for index in np.flatnonzero(~np.isfinite(history.fun)).tolist():
        text = history.error[index] or f"The value was {history.fun[index]}."
        kinds.setdefault(_NUMBER.sub("0", text), FailureKind(text, [])).indices.append(index)
    return sorted(kinds.values(), key=lambda kind: -len(kind.indices))
