"""Keeping copies of the objective from all drawing the same random numbers."""

import hashlib
import pickle
import random
from collections.abc import Iterable
from typing import Any

from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

KINDS = (Generator, BitGenerator, RandomState, SeedSequence, random.Random)


def is_generator(value: Any) -> bool:
    # `isinstance` would wake a lazy proxy.
    return issubclass(type(value), KINDS) and not issubclass(type(value), random.SystemRandom)


class Streams:
    """Reseeds a generator for each job, but only once an evaluation has moved it.

    So an objective stays deterministic if it seeds its generator, draws from a copy of it, or
    draws its data on its first call.
    """

    def __init__(self, generators: Iterable[Any]) -> None:
        sources = [g.bit_generator if isinstance(g, Generator) else g for g in generators]
        self._origins = [(source, _digest(source)) for source in sources]

    def separate(self, job: int) -> None:
        for source, origin in self._origins:
            if _digest(source) != origin:
                _reseed(source, origin << 64 | job)


def _digest(source: Any) -> int:
    state: Any
    if isinstance(source, random.Random):
        state = source.getstate()
    else:
        state = source.get_state(legacy=False) if isinstance(source, RandomState) else source.state
    return int.from_bytes(hashlib.sha256(pickle.dumps(state)).digest())


def _reseed(source: Any, seed: int) -> None:
    if isinstance(source, random.Random):
        source.seed(seed)
    elif isinstance(source, SeedSequence):
        SeedSequence.__init__(source, seed, pool_size=source.pool_size)
    elif isinstance(source, RandomState):
        # This also drops the normal deviate that it keeps in hand.
        fresh = RandomState(type(source._bit_generator)(seed))
        source.set_state(fresh.get_state(legacy=False))
    else:
        source.state = type(source)(seed).state
