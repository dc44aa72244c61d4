"""The wrapped libraries, imported on first use and without their side effects."""

import threading
import warnings
from functools import cache
from importlib import import_module
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

_IMPORTING = threading.RLock()


@cache
def library(name: str) -> Any:
    """Import a module, undoing the warning filters that cma and SciPy add on import."""
    with _IMPORTING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return import_module(name)


@cache
def cma_library() -> Any:
    """Import cma, each of whose strategies would add a warning filter to the caller's.

    It would also warn of every step that lies mostly along one variable, and then cope with it.
    """
    library("cma.transformations")._warnings = SimpleNamespace(warn=lambda *_, **__: None)
    library("cma.warnings_and_exceptions").filterwarning = lambda *_, **__: None
    return library("cma")


@cache
def swarm_backend() -> Any:
    """Import pyswarms, which would write report.log and close the caller's logging handlers."""
    import logging.config

    with _IMPORTING:
        configure = logging.config.dictConfig
        logging.config.dictConfig = lambda config: None
        try:
            return library("pyswarms.backend")
        finally:
            logging.config.dictConfig = configure


def swarm_velocity(swarm: Any, rng: np.random.Generator) -> Any:
    """pyswarms' velocity update, drawing from `rng` instead of numpy's global generator."""
    original = swarm_backend().compute_velocity
    scope = {**original.__globals__, "np": SimpleNamespace(random=rng)}
    compute = FunctionType(original.__code__, scope)
    return compute(swarm, None, lambda velocity, *_, **__: velocity, None)
