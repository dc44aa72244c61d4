"""Digests of code and data, which tell a current run from a stale one.

They are blind to comments, docstrings and formatting. An installed library counts by its version.
What is in doubt counts, since that costs only a run made again.
"""

import dis
import hashlib
import random
import re
import secrets
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from probeselect.benchmarks.recording.libraries import (
    digest,
    product_fingerprint,
    unloaded_fingerprint,
    version_of,
)

__all__ = ["fingerprint", "product_fingerprint"]

ATOMS = (type(None), bool, int, float, complex, str, bytes)
# Every run seeds these, so their state beforehand is no part of it.
GLOBAL_GENERATORS = [getattr(draw, "__self__", None) for draw in (random.random, np.random.random)]
# Besides the docstring, a class holds its place in the file and caches that fill as it is used.
CLASS_NOISE = {
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__annotations__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "_abc_impl",
}


def fingerprint(*things: object) -> str:
    """A digest of values, arrays, objects and functions, with all that those functions refer to.

    What a function reads from a file while it runs is not seen.
    """
    try:
        return digest(_Walk().all_tokens(things))
    except RecursionError:  # what is too deep to read equals nothing
        return secrets.token_hex(16)


class _Walk:
    """Turns an object into tokens that are the same in every process."""

    def __init__(self) -> None:
        self.inside: list[int] = []
        # Functions, classes and modules refer to each other without end, so each is read once.
        self.numbers: dict[int, int] = {}
        self.queue: list[Any] = []

    def all_tokens(self, thing: object) -> Iterator[str]:
        yield from self.tokens(thing)
        for definition in self.queue:
            yield from self.tokens(_definition(definition))

    def tokens(self, thing: object) -> Iterator[str]:
        if type(thing) in ATOMS:
            yield repr(thing)
        elif isinstance(thing, FunctionType | type | ModuleType):
            if self.numbers.setdefault(id(thing), len(self.queue)) == len(self.queue):
                self.queue.append(thing)
            yield f"definition {self.numbers[id(thing)]}"
        elif id(thing) in self.inside:
            yield f"cycle {self.inside.index(id(thing))}"
        else:
            self.inside.append(id(thing))
            yield f"{type(thing).__name__}("
            for part in _parts(thing):
                yield from self.tokens(part)
            yield ")"
            self.inside.pop()


def _parts(thing: Any) -> list[object]:
    if type(thing) is list or type(thing) is tuple:
        return list(thing)
    if type(thing) is dict or isinstance(thing, MappingProxyType):
        return list(thing.items())
    if isinstance(thing, set | frozenset):
        return [sorted(map(fingerprint, thing))]
    if type(thing) is np.ndarray and not thing.dtype.hasobject:
        return [str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()]
    if any(thing is generator for generator in GLOBAL_GENERATORS):
        return []
    if isinstance(thing, property | staticmethod | classmethod):
        return [thing.fget if isinstance(thing, property) else thing.__func__]
    attributes = getattr(thing, "__dict__", {})
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # a lock, an open file or a compiled object
        built_in = type(thing).__module__ == "builtins"
        label = None if built_in else re.sub(r"0x[0-9a-fA-F]+", "", repr(thing))
        return [type(thing), label, attributes]
    if isinstance(recipe, str):  # it pickles by its name, as a cached function does
        return [recipe, attributes.get("__wrapped__")]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _definition(thing: FunctionType | type | ModuleType) -> list[object]:
    if isinstance(thing, ModuleType):
        return [thing.__name__, version_of(thing.__name__) or _members(vars(thing))]
    if version := version_of(thing.__module__ or "__main__"):
        # A library's decorator or factory may hold the user's function and data.
        return [thing.__qualname__, version, vars(thing).get("__wrapped__") or _closure(thing)]
    if isinstance(thing, type):
        members = {name: member for name, member in vars(thing).items() if name not in CLASS_NOISE}
        return [type(thing), thing.__bases__, members]
    steps, scope = list(_instructions(thing.__code__)), thing.__globals__
    names = [name for op, name in steps if op in ("LOAD_GLOBAL", "LOAD_NAME")]
    used = _members(scope) if {"globals", "eval"} & set(names) else list(map(scope.get, names))
    imports = [
        unloaded_fingerprint(scope["__name__"] if level else name)
        for (_, level), (op, name) in zip(steps, steps[2:], strict=False)
        if op == "IMPORT_NAME"
    ]
    defaults = thing.__defaults__, thing.__kwdefaults__
    return [steps, used, imports, _closure(thing), defaults, vars(thing)]


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Bytecode without its line numbers and docstring. A prompt's functions have no source."""
    yield "ARGUMENTS", code.co_varnames
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("NOP", "EXTENDED_ARG")]
    for step in steps:
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif step.opcode in dis.hasjrel:
            yield step.opname, sum(other.offset < step.argval for other in steps)
        else:
            constant = step.opcode in dis.hasconst
            yield step.opname, code.co_consts[step.arg or 0] if constant else step.argval


def _members(scope: dict[str, Any]) -> dict[str, Any]:
    return {name: member for name, member in scope.items() if not name.startswith("__")}


def _closure(function: object) -> list[object]:
    cells = function.__closure__ if isinstance(function, FunctionType) else None
    return [cell.cell_contents for cell in cells or () if cell != CellType()]
