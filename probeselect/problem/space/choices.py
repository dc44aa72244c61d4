"""The values of a categorical variable: finding one among them, and naming it in any process."""

import dataclasses
import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

MAX_CHOICES = 10_000
# A longer description is cut, and ends with a checksum of the whole.
LONGEST_TEXT = 200
DEEPEST = 6  # levels of containers that are described, since one may hold itself
SHOWN_CHOICES = 20  # in a message
_ADDRESS = re.compile(r"(?: at)? 0x[0-9a-fA-F]{6,}")


class Named(NamedTuple):
    """Stands for an object of which only the description is known."""

    text: str


class Choices:
    """`texts` differ from each other, and are the same in every process."""

    def __init__(self, label: str, given: Any) -> None:
        if isinstance(given, str | bytes) or not np.iterable(given) or iter(given) is given:
            raise ValueError(f"{label}: Categorical takes a list of values, not {given!r}")
        self.values = list(islice(given, MAX_CHOICES + 1))
        if not 1 <= len(self.values) <= MAX_CHOICES:
            raise ValueError(f"{label}: Categorical takes 1 to {MAX_CHOICES:,} values")
        if isinstance(given, set | frozenset):
            # The order of a set changes from process to process, and the run would with it.
            self.values.sort(key=describe)
        seen: Counter[str] = Counter()
        self.texts = []
        for value in self.values:
            seen[text := describe(value)] += 1
            if seen[text] > 1 and (is_plain(value) or self._is_repeated(value)):
                raise ValueError(f"{label}: the choice {text} is given twice")
            self.texts.append(text if seen[text] == 1 else f"{text} #{seen[text]}")
        self._by_text = {text: index for index, text in enumerate(self.texts)}
        self._alike = {text for text in seen if seen[text] > 1}

    def __str__(self) -> str:
        return ", ".join(self.texts[:SHOWN_CHOICES] + ["..."] * (len(self.texts) > SHOWN_CHOICES))

    def index(self, value: Any) -> int | None:
        """Of the very object, or else of a copy of it, or else of an equal value."""
        if isinstance(value, Named):
            return self._by_text.get(value.text)
        if not is_plain(value):
            for index, choice in enumerate(self.values):
                if choice is value:
                    return index
        text = describe(value)
        if is_plain(value) and text in self._by_text:
            return self._by_text[text]
        for index, choice in enumerate(self.values):
            if _equal(choice, value):
                return index
        return None if text in self._alike else self._by_text.get(text)

    def to_json(self) -> list[Any]:
        pairs = zip(self.values, self.texts, strict=True)
        return [_bare(value) if is_plain(value) else {"object": text} for value, text in pairs]

    def _is_repeated(self, value: Any) -> bool:
        return any(c is value or _equal(c, value) for c in self.values[: len(self.texts)])


def from_json(choices: list[Any]) -> list[Any]:
    return [Named(choice["object"]) if isinstance(choice, dict) else choice for choice in choices]


def is_plain(value: Any) -> bool:
    """Whether JSON can hold it as it is."""
    value = _bare(value)
    finite = type(value) is float and math.isfinite(value)
    return finite or value is None or type(value) in (bool, int, str)


def as_text(value: Any) -> str:
    """A plain value as a file would spell it."""
    return value if isinstance(value, str) else json.dumps(value)


def describe(value: Any) -> str:
    text = _describe(value, DEEPEST)
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}...{zlib.crc32(text.encode(errors='replace')):08x}"


def _describe(value: Any, depth: int) -> str:
    """Like `repr`, but free of addresses, of the order of sets and of the script's own name."""
    value, inner = _bare(value), partial(_describe, depth=depth - 1)
    if is_plain(value):
        return repr(value)
    if not depth:
        return "..."
    kind = type(value).__name__
    if isinstance(value, Enum):
        return f"{kind}.{value.name}"
    if isinstance(value, np.ndarray):
        return f"array({inner(value.tolist())})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{inner(k)}: {inner(v)}" for k, v in value.items())) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(sorted(map(inner, value))) + "}"
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(", ".join(map(inner, value)))
    if isinstance(value, partial):
        return f"partial{inner((value.func, *value.args, value.keywords))}"
    if isinstance(name := getattr(value, "__qualname__", None), str):
        return name
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return f"{kind}({', '.join(f'{name}={inner(getattr(value, name))}' for name in shown)})"
    text = repr(value)
    return kind if text == object.__repr__(value) else " ".join(_ADDRESS.sub("", text).split())


def _bare(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def _equal(first: Any, second: Any) -> bool:
    # Arrays and tables have no single answer.
    with suppress(ValueError, TypeError):
        return _bare(first == second) is True
    return False
