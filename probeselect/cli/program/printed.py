"""Reading the value from the end of what a program has printed."""

import math
import re
from contextlib import suppress

from probeselect.cli.space_file import SHOWN_LINE

# Fortran writes D or Q for E, may write a blank for +, and drops the letter before three digits.
FORTRAN = re.compile(r"([+-]?[\d.]+)(?:[deq]([ +-]?\d+)|([+-]\d{3}))", re.IGNORECASE)
HEXADECIMAL = re.compile(r"[+-]?0x[\da-f.]+p[+-]?\d+", re.IGNORECASE)  # C's %a


def read_printed(text: str) -> float:
    """The value that stripped text ends with, or a `ValueError` that says why there is none."""
    line = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :].strip()
    with suppress(ValueError, OverflowError):
        if math.isfinite(value := _number(line)):
            return value
    raise ValueError(f"its last line is not one finite number: {line[-SHOWN_LINE:]!r}")


def _number(word: str) -> float:
    if (parts := FORTRAN.fullmatch(word)) and (parts[2] or "." in word):
        return float(f"{parts[1]}e{int(parts[2] or parts[3])}")
    return float.fromhex(word) if HEXADECIMAL.fullmatch(word) else float(word)
