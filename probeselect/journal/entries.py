"""The journal's format: a JSON object on each line, which ends with the line's checksum."""

import json
import math
import zlib
from array import array
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = "probeselect journal"
VERSION = 1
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


class Evaluation(NamedTuple):
    number: int
    source: str
    value: float
    row: bytes
    error: str


Entry = Start | Ask | Evaluation


def encode(entry: Header | Entry) -> bytes:
    if isinstance(entry, Evaluation):
        value = entry.value if math.isfinite(entry.value) else repr(entry.value)
        fields = {"n": entry.number, "solver": entry.source, "fun": value}
        fields["x"] = array("d", entry.row).tolist()
        if entry.error:
            fields["error"] = entry.error
    elif isinstance(entry, Header):
        fields = {"format": FORMAT, "version": VERSION, **entry._asdict()}
    else:
        fields = entry._asdict()
    body = _to_json(fields)[:-1]
    return f"{body}{_ending(body)}\n".encode()


def read_entries(path: Path) -> tuple[Header | None, list[Entry], int]:
    """A journal's contents, and how many of its bytes they take: a torn last line is left out."""
    header, size = None, 0
    entries: list[Entry] = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            text = line.decode("utf-8-sig", "replace").strip()
            # Writing ends a line with its newline, so only a line without one can be torn.
            torn = not line.endswith(b"\n")
            if text and header is None:
                header = _read_header(path, text, torn)
                if header is None:
                    break
            elif text and header:
                try:
                    entries.append(_read_entry(_fields(text), len(header.variables)))
                except (ValueError, KeyError, TypeError):
                    if torn:
                        break
                    raise ValueError(
                        f"line {number} of the journal {path} was damaged or edited, so it fails "
                        "its checksum. Delete that line to carry on with all the other evaluations."
                    ) from None
            size += len(line)
    return header, entries, size


def _ending(body: str) -> str:
    return f'{_CHECKSUM}{zlib.crc32(body.encode()):08x}"}}'


def _fields(text: str) -> dict[str, Any]:
    body = text.rpartition(_CHECKSUM)[0]
    if text != body + _ending(body):
        raise ValueError("wrong checksum")
    return dict(json.loads(body + "}"))


def _read_header(path: Path, text: str, torn: bool) -> Header | None:
    if not (text.startswith(_OPENING) or (torn and _OPENING.startswith(text))):
        raise ValueError(
            f"{path} does not begin as a probeselect journal does, in UTF-8, so it was left as it "
            "is. Restore it if it was edited, or choose another path."
        )
    try:
        fields = _fields(text)
        version = fields["version"]
        if version == VERSION:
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
        f"the journal {path} has format version {version}, and this release reads version "
        f"{VERSION}. Upgrade probeselect."
    )


def _read_entry(fields: dict[str, Any], dimension: int) -> Entry:
    if "seed" in fields:
        return Start(**fields)
    if "limit" in fields:
        return Ask(**fields)
    row = array("d", fields["x"])
    if len(row) != dimension:
        raise ValueError("wrong length")
    value, error = float(fields["fun"]), fields.get("error", "")
    return Evaluation(fields["n"], fields["solver"], value, row.tobytes(), error)
