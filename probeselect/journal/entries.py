"""The journal's format: a JSON object on each line, which ends with the line's checksum."""

import json
import math
import zlib
from array import array
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.outputs import VECTORS, Outputs

FORMAT = "probeselect journal"
VERSION = 2
# How the most common lines begin, so that they can be counted without being parsed.
EVALUATION, ASK = b'{"n":', b'{"budget":'
CHECKSUM = b',"crc":"'
_ENDING = CHECKSUM + b'%08x"}'
ENDING_BYTES = len(_ENDING % 0)
_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
_from_json = json.JSONDecoder().raw_decode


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


class Note(NamedTuple):
    """Something that the run concluded. A replay needs none of them."""

    kind: str
    fields: dict[str, Any]


Entry = Start | Ask | Evaluation | Note


def encode(entry: Header | Entry) -> bytes:
    if isinstance(entry, Evaluation):
        return _encode_evaluation(entry)
    if isinstance(entry, Ask):
        return _encode_ask(entry)
    if isinstance(entry, Note):
        return _line({"note": entry.kind, **_plain(entry.fields)})
    opening = {"format": FORMAT, "version": VERSION} if isinstance(entry, Header) else {}
    return _line(opening | entry._asdict())


@lru_cache(maxsize=16)
def _encode_ask(ask: Ask) -> bytes:
    return _line(ask._asdict())


def _encode_evaluation(entry: Evaluation) -> bytes:
    fields = {"n": entry.number, "solver": entry.source, "fun": _plain(entry.value)}
    fields["x"] = listed(entry.row)
    if entry.asked:
        fields["asked"] = listed(entry.asked)
    if entry.error:
        fields["error"] = entry.error
    if entry.outputs:
        given = {name: getattr(entry.outputs, name) for name in (*VECTORS, "info")}
        fields["outputs"] = {name: _plain(v) for name, v in given.items() if v is not None}
    return _line(fields)


def _line(fields: dict[str, Any]) -> bytes:
    body = _to_json(fields)[:-1].encode()
    return body + _ENDING % zlib.crc32(body) + b"\n"


def listed(row: bytes) -> list[Any]:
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


def is_sound(line: bytes) -> bool:
    """Whether a line, without the space around it, ends with its checksum."""
    return line[-ENDING_BYTES:] == _ENDING % zlib.crc32(line[:-ENDING_BYTES])


def fields_of(line: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = _from_json(line.decode())[0]
    return fields


def decode(line: bytes, dimension: int) -> Entry:
    """A sound line. Keys that a later release has added are passed over."""
    fields = fields_of(line)
    if line.startswith(EVALUATION):
        return _read_evaluation(fields, dimension)
    if line.startswith(ASK):
        return Ask(*(fields[name] for name in Ask._fields))
    if "seed" in fields and "note" not in fields:
        return Start(*(fields[name] for name in Start._fields))
    return Note(fields.get("note", ""), fields)


def _read_evaluation(fields: dict[str, Any], dimension: int) -> Evaluation:
    row = read_row(fields["x"], dimension)
    asked = read_row(fields["asked"], dimension) if "asked" in fields else b""
    value, error = float(fields["fun"]), fields.get("error", "")
    outputs = None
    if (given := fields.get("outputs")) is not None:
        vectors = {name: np.array(given[name], dtype=float) for name in VECTORS if name in given}
        outputs = Outputs(value, info=given.get("info"), **vectors)
    return Evaluation(fields["n"], fields["solver"], value, row, error, outputs, asked)


def read_row(numbers: list[Any], dimension: int) -> bytes:
    if len(numbers) != dimension:
        raise ValueError(f"it has {len(numbers)} values for {dimension} variables")
    if None in numbers:
        numbers = [math.nan if x is None else x for x in numbers]
    return array("d", numbers).tobytes()
