"""The journal's format: a JSON object on each line, which ends with the line's checksum."""

import json
import math
import zlib
from array import array
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.outputs import VECTORS, Outputs

FORMAT = "probeselect journal"
VERSION = 2
# Version 1 is version 2 without further outputs, and with only plain ranges for variables.
READABLE = (1, 2)
# This much of a file shows whether it is a journal, however long its first line is.
GLANCE_BYTES = 4096
_OPENING = f'{{"format":"{FORMAT}"'
_CHECKSUM = ',"crc":"'
_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Header(NamedTuple):
    """The problem that the values belong to."""

    variables: list[dict[str, Any]]
    maximize: bool
    constraints: dict[str, Any] | None
    objective: str | None


class Start(NamedTuple):
    """The solvers begin here. Evaluations on earlier lines count, and warm-start them."""

    seed: int
    workers: int


class Ask(NamedTuple):
    """The budget at a call of `Run.ask`, and that call's arguments."""

    budget: int
    limit: int
    multiple: int
    ordered: bool


Entry = Start | Ask | Evaluation


def encode(entry: Header | Entry) -> bytes:
    if isinstance(entry, Evaluation):
        fields = {"n": entry.number, "solver": entry.source, "fun": _plain(entry.value)}
        fields["x"] = _listed(entry.row)
        if entry.asked:
            fields["asked"] = _listed(entry.asked)
        if entry.error:
            fields["error"] = entry.error
        if entry.outputs:
            given = {name: getattr(entry.outputs, name) for name in (*VECTORS, "info")}
            fields["outputs"] = {name: _plain(v) for name, v in given.items() if v is not None}
    elif isinstance(entry, Header):
        fields = {"format": FORMAT, "version": VERSION, **entry._asdict()}
    else:
        fields = entry._asdict()
    body = _to_json(fields)[:-1]
    return f"{body}{_ending(body)}\n".encode()


def _listed(row: bytes) -> list[Any]:
    numbers = array("d", row).tolist()
    return [x if x == x else None for x in numbers] if math.isnan(sum(numbers)) else numbers


def _plain(value: Any) -> Any:
    """As JSON can hold it. A number that is not finite, or any other object, becomes text."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else repr(float(value))
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "biuf" and np.isfinite(value).all()
        return value.tolist() if finite else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, int | str) else str(value)


class Contents:
    """A journal's header, and its entries, which are read from the file each time.

    `size` is how many of its bytes they take: a torn last line is left out. `start` is the last
    `Start`, which has `before` entries above it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.header: Header | None = None
        self.size = self.before = 0
        self.start: Start | None = None
        for index, entry in enumerate(self.entries()):
            if isinstance(entry, Start):
                self.before, self.start = index, entry

    def evaluations(self, stop: int | None = None) -> Iterator[Evaluation]:
        # A line that stands twice, as after joining two copies of a file, is one evaluation.
        seen: set[int] = set()
        for entry in islice(self.entries(), stop):
            if (
                isinstance(entry, Evaluation)
                and (key := hash((entry.number, entry.row))) not in seen
            ):
                seen.add(key)
                yield entry

    def entries(self) -> Iterator[Entry]:
        path, header, size = self._path, None, 0
        with path.open("rb") as file:
            _check_opening(path, _text(file.read(GLANCE_BYTES)), torn=not file.read(1))
            file.seek(0)
            for number, line in enumerate(file, 1):
                # Writing ends a line with its newline, so only a line without one can be torn.
                text, torn = _text(line), not line.endswith(b"\n")
                if text and header is None:
                    self.header = header = _read_header(path, text, torn)
                    if header is None:
                        break
                elif text and header:
                    try:
                        entry = _read_entry(_fields(text), len(header.variables))
                    except (ValueError, KeyError, TypeError):
                        if torn:
                            break
                        raise ValueError(
                            f"line {number} of the journal {path} was damaged or edited, so it "
                            "fails its checksum. Delete that line to carry on with all the other "
                            "evaluations."
                        ) from None
                    yield entry
                size += len(line)
        self.size = size


def _text(line: bytes) -> str:
    return line.decode("utf-8", "replace").lstrip("\ufeff").strip()


def _ending(body: str) -> str:
    return f'{_CHECKSUM}{zlib.crc32(body.encode()):08x}"}}'


def _fields(text: str) -> dict[str, Any]:
    body = text.rpartition(_CHECKSUM)[0]
    if text != body + _ending(body):
        raise ValueError("wrong checksum")
    return dict(json.loads(body + "}"))


def _check_opening(path: Path, text: str, torn: bool) -> None:
    if not (text.startswith(_OPENING) or (torn and _OPENING.startswith(text))):
        raise ValueError(
            f"{path} does not begin as a probeselect journal does, in UTF-8, so it was left as it "
            "is. Restore it if it was edited, or choose another path."
        )


def _read_header(path: Path, text: str, torn: bool) -> Header | None:
    _check_opening(path, text, torn)
    try:
        fields = _fields(text)
        version = fields["version"]
        if version in READABLE:
            return Header(*(fields[name] for name in Header._fields))
    except (ValueError, KeyError):
        # A torn header has no evaluations after it, but a file that lost its newlines has.
        if torn and _CHECKSUM not in text[: -len(_ending(""))]:
            return None
        raise ValueError(
            f"the first line of the journal {path} was damaged or edited, or its line breaks were "
            "changed. Restore it, or copy that line from a new journal of the same problem."
        ) from None
    raise ValueError(
        f"the journal {path} has format version {version}, and this release reads up to "
        f"{VERSION}. Upgrade probeselect."
    )


def _read_entry(fields: dict[str, Any], dimension: int) -> Entry:
    if "seed" in fields:
        return Start(**fields)
    if "limit" in fields:
        return Ask(**fields)
    row = _row(fields["x"], dimension)
    asked = _row(fields["asked"], dimension) if "asked" in fields else b""
    value, error = float(fields["fun"]), fields.get("error", "")
    outputs = None
    if (given := fields.get("outputs")) is not None:
        vectors = {name: np.array(given[name], dtype=float) for name in VECTORS if name in given}
        outputs = Outputs(value, info=given.get("info"), **vectors)
    return Evaluation(fields["n"], fields["solver"], value, row, error, outputs, asked)


def _row(numbers: list[Any], dimension: int) -> bytes:
    if len(numbers) != dimension:
        raise ValueError("wrong length")
    return array("d", [math.nan if x is None else x for x in numbers]).tobytes()
