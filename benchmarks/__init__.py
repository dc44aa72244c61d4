"""Comparing optimisers on suites of problems, and training selectors from fresh runs."""

from importlib import import_module
from typing import TYPE_CHECKING

from probeselect.benchmarks.problem import Problem

if TYPE_CHECKING:
    from probeselect.benchmarks.harness import benchmark
    from probeselect.benchmarks.training import train

__all__ = ["Problem", "benchmark", "train"]

# Imported on use: a worker that only builds a problem needs neither pandas nor scikit-learn.
_HOMES = {"benchmark": "harness", "train": "training"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
