"""Digests of code and data, which tell a current run from a stale one.

They are blind to comments, docstrings and formatting. An installed library counts by its version.
"""

import ast
import dis
import hashlib
import random
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

PACKAGE = "probeselect"
BENCHMARKS = f"{PACKAGE}.benchmarks"
LAYERS = {"benchmarks", "cli", "models", "solvers"}
SITE_PACKAGES = {"site-packages", "dist-packages"}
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
    digest = hashlib.sha256()
    for token in _Walk().tokens(things):
        digest.update(f"{token}\0".encode(errors="backslashreplace"))
    return digest.hexdigest()[:32]


@cache
def source_fingerprint(*packages: str) -> str:
    """A digest of each package's modules, with its subpackages but for the other layers."""
    folders = [Path(import_module(package).__path__[0]) for package in packages]
    return fingerprint(
        [
            _syntax(path)
            for folder in folders
            for path in sorted(folder.rglob("*.py"))
            if path.relative_to(folder).parts[0] not in LAYERS
        ]
    )


def product_fingerprint() -> str:
    """A digest of all the code that `solve` runs, the wrapped libraries included."""
    source = source_fingerprint(PACKAGE, f"{PACKAGE}.solvers", f"{PACKAGE}.models")
    return fingerprint(source, [_library(name) for name in ("cma", "numpy", "pyswarms", "scipy")])


def _syntax(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        scopes = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, scopes) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


@cache
def _shipped_fingerprint() -> str:
    folder = Path(import_module(f"{PACKAGE}.models").__path__[0])
    return fingerprint([path.read_bytes() for path in sorted(folder.rglob("*.npz"))])


_distributions = cache(metadata.packages_distributions)


@cache
def _library(module: str) -> str | None:
    """The version of the library that holds a module, or None if the module is to be read."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return "python"
    if top == "__main__" or module.startswith(BENCHMARKS):
        return None
    if module.startswith((f"{PACKAGE}.solvers", f"{PACKAGE}.models.")):
        return product_fingerprint()
    if top == PACKAGE:  # `solve` may load any shipped selector
        return product_fingerprint() + _shipped_fingerprint()
    if top in sys.modules:
        origin = getattr(sys.modules[top], "__file__", None)
    else:
        origin = getattr(find_spec(top), "origin", None)
    if origin is None or SITE_PACKAGES.isdisjoint(Path(origin).parts):
        return None
    return " ".join(sorted({metadata.version(name) for name in _distributions().get(top, [])}))


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Bytecode without what the layout of lines adds. A prompt's functions have no source."""
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("NOP", "EXTENDED_ARG")]
    yield "ARGUMENTS", code.co_varnames
    for step in steps:
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif step.opcode in dis.hasjrel:
            yield step.opname, sum(other.offset < step.argval for other in steps)
        elif step.opname == "KW_NAMES":
            yield step.opname, code.co_consts[step.arg or 0]
        else:
            yield step.opname, step.argval


class _Walk:
    """Turns an object into tokens that are the same in every process."""

    def __init__(self) -> None:
        self.inside: list[int] = []
        self.functions: set[FunctionType] = set()

    def tokens(self, thing: object) -> Iterator[str]:
        if type(thing) in ATOMS:
            yield repr(thing)
        elif id(thing) in self.inside:
            yield f"cycle {self.inside.index(id(thing))}"
        else:
            self.inside.append(id(thing))
            yield f"{type(thing).__name__}("
            for part in self._parts(thing):
                yield from self.tokens(part)
            yield ")"
            self.inside.pop()

    def _parts(self, thing: object) -> list[object]:
        if type(thing) is list or type(thing) is tuple:
            return list(thing)
        if type(thing) is dict or isinstance(thing, MappingProxyType):
            return list(thing.items())
        if isinstance(thing, set | frozenset):
            return [sorted(map(fingerprint, thing))]
        if type(thing) is np.ndarray and not thing.dtype.hasobject:
            return [str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()]
        if isinstance(thing, ModuleType):
            return [thing.__name__, _library(thing.__name__)]
        if isinstance(thing, FunctionType | type):
            version = _library(thing.__module__ or "__main__")
            if version is not None:
                # A library's decorator or factory may hold the user's function and data.
                wrapped = getattr(thing, "__wrapped__", None)
                return [thing.__qualname__, version, wrapped, *([] if wrapped else _closure(thing))]
            return self._class(thing) if isinstance(thing, type) else self._function(thing)
        if any(thing is generator for generator in GLOBAL_GENERATORS):
            return []
        if isinstance(thing, property):
            return [thing.fget]
        if wrapped := getattr(thing, "__wrapped__", None):
            return [wrapped]
        try:
            recipe = thing.__reduce_ex__(4)
        except Exception:  # a lock, an open file or a compiled object: only its label can be read
            built_in = type(thing).__module__ == "builtins"
            label = None if built_in else re.sub(r"0x[0-9a-fA-F]+", "", repr(thing))
            return [type(thing), getattr(thing, "func", label)]
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]

    def _class(self, kind: type) -> list[object]:
        members = {name: member for name, member in vars(kind).items() if name not in CLASS_NOISE}
        return [kind.__bases__, members]

    def _function(self, function: FunctionType) -> list[object]:
        if function in self.functions:
            return [function.__qualname__]
        self.functions.add(function)
        steps = list(_instructions(function.__code__))
        named = [(op, name) for op, name in steps if isinstance(name, str)]
        used = [function.__globals__.get(name) for op, name in named if op == "LOAD_GLOBAL"]
        used += _closure(function)
        used += _imports(function, steps)
        # Of the user's own modules, only the members that the function names count.
        names = sorted({name for _, name in named})
        for module in used:
            if isinstance(module, ModuleType) and _library(module.__name__) is None:
                members = [vars(module)[name] for name in names if name in vars(module)]
                used += [member for member in members if not any(member is u for u in used)]
        return [steps, used, function.__defaults__, function.__kwdefaults__]


def _imports(function: FunctionType, steps: list[tuple[str, Any]]) -> Iterator[object]:
    """What a function imports as it runs: a library's version, or the user's own module."""
    for (_, level), (_, members), (op, name) in zip(steps, steps[1:], steps[2:], strict=False):
        if op == "IMPORT_NAME":
            with suppress(ImportError):
                version = None if level else _library(name)
                yield version or __import__(name, function.__globals__, {}, members, level)


def _closure(function: object) -> list[object]:
    cells = function.__closure__ if isinstance(function, FunctionType) else None
    return [cell.cell_contents for cell in cells or () if cell != CellType()]
