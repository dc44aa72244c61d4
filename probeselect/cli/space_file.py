"""The space file: named variables, in TOML."""

import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from probeselect.options import unknown
from probeselect.problem.space.choices import as_text, is_plain
from probeselect.problem.space.space import Space
from probeselect.problem.space.variables import Categorical, Integer, Real

VERSION = 1
MAX_BYTES = 2**20  # over 500 for each of the most variables that a run can have
# Such a name is recognisable as a placeholder, and no spreadsheet takes it for a formula.
NAME = r"[^\W\d][\w.-]*"
SHOWN_LINE = 80  # characters quoted in a message
NUMBERS = ("lower", "upper", "start", "scale", "step")
FLAGS = ("log", "integer", "periodic")
# A variable with choices has no other keys.
CHOICE_KEYS = ("choices", "start", "when")
# Other tools' words, which are too far from ours for a match by spelling.
SYNONYMS = {
    "min": "lower",
    "max": "upper",
    "high": "upper",
    "init": "start",
    "initial": "start",
    "default": "start",
    "x0": "start",
    "type": "integer",
    "int": "integer",
    "values": "choices",
    "options": "choices",
    "categories": "choices",
    "levels": "choices",
    "if": "when",
    "condition": "when",
}

# Under [rate], `bounds = [0, 1]` is a slip, and not the variable `rate.bounds`.
PAIR_WORDS = ("bounds", "range", "limits", "values", "choices", "lower", "upper")

Declaration = Real | Integer | Categorical


@dataclass(frozen=True)
class SpaceFile:
    """The keywords of `solve` that a space file gives."""

    bounds: dict[str, Declaration]
    x0: dict[str, Any] | None
    scale: dict[str, float] | None


def read_space_file(path: Path) -> SpaceFile:
    """The file's variables, or a `ValueError` that names the file and the cause."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"a space file may have at most {MAX_BYTES:,} bytes")
        return _space(_parsed(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: save it as UTF-8 text ({error})") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Quoting the line shows up an unseen character, such as a no-break space.
        place = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = ": " + repr(text.split("\n")[int(place[1]) - 1][:SHOWN_LINE]) if place else ""
        raise ValueError(f"not valid TOML: {error}{line}") from None


def _space(document: dict[str, Any]) -> SpaceFile:
    # A variable is a table or a pair, so one may be called "version" too.
    if not isinstance(document.get("version", []), dict | list):
        version = document.pop("version")
        if version != VERSION:
            raise ValueError(f"this release reads version = {VERSION}, not {version!r}")
    if not document:
        raise ValueError("it has no variables; add a line such as: rate = [0, 1]")
    tables = {name: _table(name, entry) for name, entry in _variables(document).items()}
    bounds = {name: _variable(table) for name, table in tables.items()}
    x0, scale = _given(tables, "start"), _given(tables, "scale")
    ranges = [name for name in tables if "choices" not in tables[name]]
    if scale and (without := [name for name in ranges if name not in scale]):
        raise ValueError(f"variable {without[0]!r} has no scale: give every variable one, or none")
    if x0:
        x0 = completed(x0, bounds)
    Space(bounds, x0, scale)  # checks the numbers, while an error can still name the file
    return SpaceFile(bounds, x0, scale)


def _variable(table: dict[str, Any]) -> Declaration:
    when = _joined(table["when"]) if "when" in table else None
    if "choices" in table:
        return Categorical(table["choices"], when=when)
    kind = Integer if table.get("integer") else Real
    options = {key: table[key] for key in ("log", "step", "periodic") if key in table}
    return kind(table.get("lower"), table.get("upper"), when=when, **options)


def _joined(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A condition's names, with their dots."""
    joined: dict[str, Any] = {}
    for key, entry in table.items():
        name = prefix + key
        joined |= _joined(entry, f"{name}.") if isinstance(entry, dict) and entry else {name: entry}
    return joined


def _variables(group: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `model.rate` as `rate` in a table `model`. This joins such names again."""
    found: dict[str, Any] = {}
    for key, entry in group.items():
        name = prefix + key
        members = _variables(entry, f"{name}.") if _is_group(entry) else {name: entry}
        if twice := sorted(found.keys() & members.keys()):
            raise ValueError(f"variable {twice[0]!r} is given twice")
        found |= members
    return found


def _is_group(entry: Any) -> bool:
    """A variable's own table holds numbers and flags; a group holds only pairs and tables."""
    if not (isinstance(entry, dict) and entry):
        return False
    return all(
        isinstance(member, dict) or (_is_range(member) and key.lower() not in PAIR_WORDS)
        for key, member in entry.items()
    )


def _is_range(member: Any) -> bool:
    return isinstance(member, list) and not any(map(_is_word, member))


def _table(name: str, entry: Any) -> dict[str, Any]:
    """One variable's keys, each known and of the right type."""
    if not re.fullmatch(NAME, name):
        raise ValueError(
            f"the name {name!r} should start with a letter, and hold only letters, digits and _.-"
        )
    if _is_range(entry) and len(entry) == 2:
        entry = {"lower": entry[0], "upper": entry[1]}
    if not isinstance(entry, dict):
        raise ValueError(
            f"{name} = {entry!r} is not a variable: write {name} = [lower, upper], or a table "
            f"[{name}] with lower and upper, or {name} = {{choices = [...]}} to choose among values"
        )
    for key, value in entry.items():
        if "choices" in entry and key in NUMBERS + FLAGS and key not in CHOICE_KEYS:
            raise ValueError(f"variable {name!r}: {key} does not go with choices")
        if not ("choices" in entry and key == "start") and (fault := _fault(name, key, value)):
            raise ValueError(f"variable {name!r}: {fault}")
    if not entry.keys() & {"start", "choices"} and not ("lower" in entry and "upper" in entry):
        raise ValueError(f"variable {name!r} needs lower and upper, or a start")
    return entry


def _is_word(value: Any) -> bool:
    """Whether it is text, and not a number that was put in quotes by mistake."""
    return isinstance(value, str) and not re.fullmatch(r"[-+.,\deE]*\d", value)


def _fault(name: str, key: str, value: Any) -> str | None:
    if key == "choices":
        return _choices_fault(value)
    if key == "when":
        example = 'when must be a table, such as when = {kernel = "poly"}'
        return None if isinstance(value, dict) else f"{example}, not {value!r}"
    if key in FLAGS:
        return None if isinstance(value, bool) else f"{key} must be true or false, not {value!r}"
    if key in NUMBERS:
        if isinstance(value, bool):
            return (
                f"{key} must be a number, not {str(value).lower()}; for a switch, write "
                f"{name} = {{choices = [false, true]}}"
            )
        if not isinstance(value, int | float):
            return f"{key} must be a number without quotes, not {value!r}"
        too_large = isinstance(value, int) and abs(value) > sys.float_info.max
        return f"{key} is too large for floating point" if too_large else None
    if key.lower() in SYNONYMS:
        return f"unknown key {key!r}: did you mean {SYNONYMS[key.lower()]!r}?"
    if key.lower() in PAIR_WORDS and isinstance(value, list):
        return f"unknown key {key!r}: give its bounds as lower and upper"
    message = unknown("key", key, dict.fromkeys(NUMBERS + FLAGS + CHOICE_KEYS))
    if isinstance(value, dict | list):
        message += f". If {key} is a variable, give it a table [{key}] outside [{name}]"
    return message


def _choices_fault(choices: Any) -> str | None:
    if not isinstance(choices, list):
        return f'choices must be a list, such as ["a", "b"], not {choices!r}'
    for choice in choices:
        if not is_plain(choice) or "\0" in as_text(choice):
            return (
                f"a choice must be text in quotes, a finite number, true or false, not {choice!r}"
            )
    return None


def _given(tables: dict[str, dict[str, Any]], key: str) -> dict[str, Any] | None:
    return {name: table[key] for name, table in tables.items() if key in table} or None


def completed(starts: Mapping[str, Any], bounds: Mapping[str, Declaration]) -> dict[str, Any]:
    """A value for each variable, active or not: its start, its first choice or its middle."""
    space = Space({name: replace(variable, when=None) for name, variable in bounds.items()})
    rows = space.to_rows(np.zeros((1, len(space.free))))
    (centre,) = space.to_points(np.where(space.categorical, 0.0, rows))
    return dict(space.to_points(space.checked_row(centre | dict(starts), "start")[None])[0])
