"""An external program's command line, with a `{name}` for each variable."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from probeselect.cli.space_file import NAME
from probeselect.options import unknown

# Other braces, as in JSON or awk, are left alone.
PLACEHOLDER = re.compile(rf"\{{(?P<literal>\{{{NAME}\}})\}}|\{{(?P<name>{NAME})\}}")
LONGEST_DECIMAL = 32  # characters; programs in Fortran and C often read into a fixed buffer


class Command:
    """Checked when it is made, so that a slip costs no evaluation."""

    def __init__(self, words: Sequence[str], names: Sequence[str]) -> None:
        self._words = list(words)
        used = [m["name"] for word in words for m in PLACEHOLDER.finditer(word) if m["name"]]
        for name in used:
            if name not in names:
                raise ValueError(
                    f"the command has the {unknown('placeholder', name, names)}. "
                    f"To pass the braces themselves, write {{{{{name}}}}}"
                )
        for name in names:
            if name not in used:
                raise ValueError(
                    f"the command never uses variable {name!r}: add {{{name}}} to it, or take "
                    "the variable out of the space file"
                )
        _check_runnable(words[0])

    def __str__(self) -> str:
        return shlex.join(self._words)

    def at(self, point: Mapping[str, float]) -> list[str]:
        """The words to run for a point."""
        return [
            PLACEHOLDER.sub(lambda m: m["literal"] or _spelt(point[m["name"]]), word)
            for word in self._words
        ]


def _spelt(number: float) -> str:
    """The exact number. A negative one has no exponent: argparse takes -1e-05 for an option."""
    if isinstance(number, int):
        return str(number)
    decimal = np.format_float_positional(number, trim="0")
    return decimal if number < 0 or len(decimal) <= LONGEST_DECIMAL else repr(number)


def _check_runnable(program: str) -> None:
    if shutil.which(program):
        return
    if shutil.which(f"./{program}"):
        remedy = f"write ./{program} for the one in this folder"
    elif Path(program).is_file():
        remedy = "it is not executable; use chmod +x, or put its interpreter first"
    elif re.search(r"[\s=]", program):
        remedy = "no shell reads the command, so give its words apart, or start with sh -c"
    else:
        remedy = "there is no such program"
    raise ValueError(f"cannot run {program!r}: {remedy}")
