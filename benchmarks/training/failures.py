"""How a training reports the runs that crashed."""

from collections.abc import Sequence

SHOWN = 5


def failure_lines(failures: Sequence[str]) -> list[str]:
    shown = [f"  {line}" for line in failures[:SHOWN]]
    return ["", f"{len(failures)} runs failed:", *shown] if failures else []
