"""Tables that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(frame: "pd.DataFrame", path: str | Path) -> None:
    """Write a table without its index. Text stays text, in the cells and in the header."""
    frame.map(_inert).rename(columns=_inert).to_csv(path, index=False)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
