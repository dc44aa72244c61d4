"""Tables for the manual."""

from collections.abc import Iterable, Mapping, Sequence


def markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """A table with the keys of the rows as its header."""
    lines: list[Iterable[str]] = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
