"""Reading the value from the end of what a program has printed: a number, or a JSON object."""

import json
import math
import re
import sys
from contextlib import suppress
from dataclasses import fields
from typing import Any

import numpy as np

from probeselect.cli.space_file import SHOWN_LINE
from probeselect.options import unknown
from probeselect.problem.outputs import Outputs

# Fortran writes D or Q for E, may write a blank for +, and drops the letter before three digits.
FORTRAN = re.compile(r"([+-]?[\d.]+)(?:[deq]([ +-]?\d+)|([+-]\d{3}))", re.IGNORECASE)
HEXADECIMAL = re.compile(r"[+-]?0x[\da-f.]+p[+-]?\d+", re.IGNORECASE)  # C's %a
OPENING = re.compile(r"(?<![^\r\n])[ \t\ufeff]*\{")
KEYS = [field.name for field in fields(Outputs)]
# Other tools' words, which are too far from ours for a match by spelling.
SYNONYMS = dict.fromkeys(["f", "value", "loss", "cost", "objective"], "fun")


def read_printed(text: str) -> float | Outputs:
    """The value that stripped text ends with, or a `ValueError` that says why there is none."""
    if text.endswith("}"):
        return _outputs(_last_object(text))
    line = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :].strip()
    if text[: -len(line)].rstrip().endswith((",", "[", '":')):
        _check_not_cut_short(text)
    with suppress(ValueError, OverflowError):
        if math.isfinite(value := _number(line)):
            return value
    hint = " (write it as UTF-8, not UTF-16)" if "\0" in text[-4:] else ""
    raise ValueError(f"its last line is not one finite number: {line[-SHOWN_LINE:]!r}{hint}")


def _number(word: str) -> float:
    if (parts := FORTRAN.fullmatch(word)) and (parts[2] or "." in word):
        return float(f"{parts[1]}e{int(parts[2] or parts[3])}")
    return float.fromhex(word) if HEXADECIMAL.fullmatch(word) else float(word)


def _openings(text: str) -> list[int]:
    """Where a line starts with a brace, last first."""
    return [match.end() - 1 for match in OPENING.finditer(text)][::-1]


def _check_not_cut_short(text: str) -> None:
    """An object that breaks off may end with a line that holds just a number."""
    for start in _openings(text)[:1]:
        try:
            json.JSONDecoder().raw_decode(text, start)
        except json.JSONDecodeError as error:
            if error.pos == len(text):
                raise ValueError("its JSON object breaks off before its end") from None


def _last_object(text: str) -> dict[str, Any]:
    """A brace that starts a line within the object opens a whole one too, which ends sooner."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    for start in _openings(text):
        try:
            found, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = text[error.pos : error.pos + SHOWN_LINE].partition("\n")[0]
            raise ValueError(f"its object is not valid JSON: {error.msg} at {place!r}") from None
        except RecursionError:
            raise ValueError("its object is nested too deeply") from None
        if end == len(text):
            return dict(found)
    raise ValueError(
        f"it ends with {text[-SHOWN_LINE:]!r}, but with no JSON object that starts a line"
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and key in KEYS:
            raise ValueError(f"its object has the key {key!r} twice")
        found[key] = value
    return found


def _outputs(given: dict[str, Any]) -> Outputs:
    for key in given:
        if key not in KEYS:
            meant = SYNONYMS.get(key.lower())
            cause = f"unknown key {key!r}: did you mean {meant!r}?" if meant else ""
            cause = cause or f"{unknown('key', key, KEYS)}."
            raise ValueError(f"its object has the {cause} Anything else goes into 'info'")
    info = given.pop("info", None)
    if not isinstance(info, dict | None):
        raise ValueError(f"its 'info' must be an object, not {_shown(info)}")
    if "fun" not in given and given.get("residuals", []) == []:
        raise ValueError("its object has neither 'fun' nor any 'residuals'")
    if isinstance(given.get("fun"), list) and len(given["fun"]) != 1:
        raise ValueError(f"its 'fun' must be one number, not {_shown(given['fun'])}")
    numbers = {key: _numbers(key, value) for key, value in given.items()}
    fun = float(numbers.pop("fun")[0]) if "fun" in numbers else None
    return Outputs(fun, info=info, **numbers)


def _numbers(key: str, given: Any) -> Any:
    """One number, or lists of them, as a flat array."""
    flat, waiting = [], [given]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        elif type(item) in (int, float) and abs(item) <= sys.float_info.max:
            flat.append(item)
        else:
            place = f"{key!r} at index {len(flat)}" if isinstance(given, list) else repr(key)
            raise ValueError(f"its {place} is {_shown(item)}, not a finite number")
    return np.array(flat, dtype=float)


def _shown(value: Any) -> str:
    return json.dumps(value)[:SHOWN_LINE]
