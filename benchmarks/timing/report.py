"""What the sections find, and its Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from probeselect.benchmarks.report.markdown import markdown


@dataclass(frozen=True)
class Target:
    """A figure that should be at most `limit`. `aim` is a stricter figure that would be better."""

    what: str
    measured: float
    limit: float
    unit: str = "x"
    aim: float | None = None
    detail: str = ""

    @property
    def verdict(self) -> str:
        if not self.measured <= self.limit:
            return "missed"
        return "met" if self.aim is None or self.measured <= self.aim else "met; aim missed"


@dataclass
class Report:
    """With `shrink` above 1, every budget is divided by it, and no target is judged."""

    shrink: int = 1
    targets: list[Target] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)

    def budget(self, full: int, least: int = 20) -> int:
        return max(full // self.shrink, least)

    def add_table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self.tables.append(_table(title, header, rows))

    def __str__(self) -> str:
        rows = [
            [
                target.what,
                f"{target.limit:g} {target.unit}"
                + (f" (aim {target.aim:g})" if target.aim else ""),
                f"{figure(target.measured)} {target.unit}",
                target.verdict if self.shrink == 1 else "not judged",
                target.detail,
            ]
            for target in self.targets
        ]
        header = ["target", "at most", "measured", "verdict", "detail"]
        return "\n\n".join(([_table("Targets", header, rows)] if rows else []) + self.tables)


def figure(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e6 else f"{number:.3g}"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    table = markdown([dict(zip(header, row, strict=True)) for row in rows])
    return f"### {title}\n\n{table}"
