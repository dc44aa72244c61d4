"""An input file with a `{name}` for each variable."""

import difflib
import hashlib
import math
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from probeselect import Categorical, Integer
from probeselect.cli.program.spelling import FORMAT, as_field
from probeselect.cli.space_file import NAME

MAX_BYTES = 64 * 2**20  # it is held in memory, and written for every evaluation
# `${name}` belongs to the shell or to the program's own language.
PLACEHOLDER = re.compile(
    rf"\{{(?<!\$\{{)(?P<literal>\{{)?(?P<name>{NAME})(?::(?P<form>{FORMAT}))?\}}(?(literal)\}})"
)
# Latin-1 stands for every encoding that extends ASCII: it maps each byte to itself.
ENCODINGS = ("utf-8", "latin-1", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
MISSPELT = 0.8  # likeness of names: "rte" is a slip for "rate", while "x3" is not one for "x1"


class Field(NamedTuple):
    name: str
    form: str


class Template:
    """Read and checked once, so a slip costs no evaluation and an edit cannot change a run.

    Only the placeholders of `variables` change. Every other byte stays as it is.
    """

    def __init__(self, path: Path, variables: Mapping[str, Any]) -> None:
        self.path, self._variables = path, variables
        if path.is_dir():
            raise ValueError(f"--template {path} is a folder: give each file that has a {{name}}")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"{path}: a template may have at most {MAX_BYTES:,} bytes")
        self.mode = stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR
        self.digest = hashlib.sha256(data).hexdigest()[:12]
        self._encoding = max(ENCODINGS, key=lambda encoding: self._count(data, encoding))
        self._pieces = self._split(data.decode(self._encoding, "surrogateescape"))
        self.names = {piece.name for piece in self._pieces if isinstance(piece, Field)}

    def at(self, point: Mapping[str, Any]) -> bytes:
        """The file for a point, or a `ValueError` if a value is too wide for its field."""
        return "".join(
            self._filled(piece, point[piece.name]) if isinstance(piece, Field) else piece
            for piece in self._pieces
        ).encode(self._encoding, "surrogateescape")

    def _filled(self, field: Field, value: float | str) -> str:
        try:
            return as_field(value, field.form)
        except ValueError as error:
            raise ValueError(f"{self.path}: {{{field.name}:{field.form}}}: {error}") from None

    def _count(self, data: bytes, encoding: str) -> int:
        """The right encoding shows the most placeholders, and gives the same bytes back."""
        with suppress(UnicodeError):
            text = data.decode(encoding, "surrogateescape")
            if text.encode(encoding, "surrogateescape") == data:
                return sum(m["name"] in self._variables for m in PLACEHOLDER.finditer(text))
        return -1

    def _split(self, text: str) -> list[str | Field]:
        pieces: list[str | Field] = []
        meant = {
            name: self._meant(name) for name in {m["name"] for m in PLACEHOLDER.finditer(text)}
        }
        done = 0
        for match in PLACEHOLDER.finditer(text):
            name = match["name"]
            if not meant[name]:
                continue
            if meant[name] != name and not match["literal"]:
                line = len(text[: match.end()].splitlines())
                raise ValueError(
                    f"{self.path}, line {line}: unknown placeholder {name!r}: did you mean "
                    f"{meant[name]!r}? To keep the braces themselves, write {{{match[0]}}}"
                )
            piece = match[0][1:-1] if match["literal"] else Field(name, match["form"] or "")
            pieces += [text[done : match.start()], piece]
            done = match.end()
        for field in {piece for piece in pieces if isinstance(piece, Field)}:
            self._check(field)
        return [*pieces, text[done:]]

    def _meant(self, name: str) -> str | None:
        """The variable that a word in braces is, or nearly is."""
        if name in self._variables:
            return name
        known = {variable.lower(): variable for variable in self._variables}
        close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=MISSPELT)
        # One letter in another case is no slip, but LaTeX or a pattern.
        return known[close[0]] if close and len(name) > 1 else None

    def _check(self, field: Field) -> None:
        """A format must suit its variable, have room for both bounds and tell them apart."""
        variable = self._variables[field.name]
        if isinstance(variable, Categorical):
            self._check_choices(field, list(variable.choices))
            return
        if not field.form:
            return
        kind = int if isinstance(variable, Integer) else float
        sides = (variable.lower, variable.upper)
        ends = {kind(side) for side in sides if side is not None and math.isfinite(side)}
        if len({self._filled(field, end) for end in ends or [kind(0)]}) < len(ends):
            raise ValueError(
                f"{self.path}: {{{field.name}:{field.form}}} writes both bounds as "
                f"{self._filled(field, min(ends)).strip()}, so give it more digits"
            )

    def _check_choices(self, field: Field, choices: list[Any]) -> None:
        texts = {self._filled(field, choice) for choice in choices}
        if len(texts) < len(choices):
            raise ValueError(f"{self.path}: {{{field.name}}} writes two of its choices alike")
        try:
            "".join(texts).encode(self._encoding)
        except UnicodeError:
            raise ValueError(
                f"{self.path}: its encoding cannot hold the choices of {field.name!r}, so save it "
                "as UTF-8"
            ) from None
