"""Reading the options that benchmarks, training and the published studies share."""

import argparse
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from probeselect.models import Selector, load_selector
from probeselect.options import unknown


def listed(given: object) -> list[Any]:
    """A list from a text such as `"a, b"`, from an iterable, or from a single thing."""
    if isinstance(given, str):
        return [word.strip() for word in given.split(",") if word.strip()]
    return list(given) if isinstance(given, Iterable) else [given]


@dataclass(frozen=True)
class BudgetSpec:
    """A budget as users write it: `5000`, or `1000d` for 1000 evaluations a variable."""

    count: int
    per_variable: bool

    @classmethod
    def of(cls, given: object) -> Self:
        """Read `5000`, `"1e4"` or `"1000d"`."""
        parts = re.fullmatch(r"(\d+(?:\.\d*)?(?:e\d)?)(d?)", str(given).strip().lower())
        if not parts or float(parts[1]) < 1 or not float(parts[1]).is_integer():
            raise ValueError(
                "A budget is a whole number of evaluations from 1 up, such as 5000, or a "
                f"multiple of the dimension, such as 1000d; not {given!r}."
            )
        return cls(int(float(parts[1])), bool(parts[2]))

    def evaluations(self, dimension: int) -> int:
        return self.count * dimension if self.per_variable else self.count

    def __str__(self) -> str:
        return f"{self.count}{'d' if self.per_variable else ''}"


def budgets_of(given: object) -> list[BudgetSpec]:
    """One budget or several, without repeats and in rising order."""
    budgets = {BudgetSpec.of(one) for one in listed(given)}
    if len({budget.per_variable for budget in budgets}) != 1:
        raise ValueError(
            "Give one or more budgets of one kind: all like 5000, or all like 1000d; "
            f"not {given!r}."
        )
    return sorted(budgets, key=lambda budget: budget.count)


def imported(name: str, folder: str | None = None) -> object:
    """The object that `module:attribute` names. `folder`, or the current one, is searched first."""
    folder = folder or str(Path.cwd())
    module_name, _, attribute = name.rpartition(":")
    if module_name.endswith(".py") or not all(map(str.isidentifier, module_name.split("."))):
        raise ValueError(
            f"{name!r} should be 'module:attribute', such as 'mine:{attribute}' for mine.py in "
            "the current folder."
        )
    if folder not in sys.path:
        sys.path.insert(0, folder)  # and it stays, for workers and for imports made later
    invalidate_caches()
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        raise ValueError(f"Cannot import {name!r} from {folder}: {error}.") from error
    if not hasattr(module, attribute):
        public = [member for member in vars(module) if not member.startswith("_")]
        raise ValueError(unknown(f"attribute of {module_name}", attribute, public))
    return getattr(module, attribute)


def selector_parts(text: str) -> list[str]:
    """`mine.npz+mine:Solver+trusted` as the file and each thing that is added to it."""
    parts = re.fullmatch(r"(.+?)((?:\+(?:trusted|(?:[^+=]+=)?[\w.]+:\w+))*)", text, re.DOTALL)
    return [parts[1], *parts[2].split("+")[1:]] if parts and not Path(text).is_file() else [text]


def named_selector(text: str) -> Selector:
    """A selector by name or file. The only code that it runs is what the text itself names."""
    path, *added = selector_parts(text)
    solvers: dict[str, Any] = {}
    for entry in added:
        name, _, source = entry.rpartition("=")
        if entry != "trusted":
            solvers[name or source.rpartition(":")[2]] = imported(source)
    return load_selector(path, solvers=solvers, trusted="trusted" in added)


def check_workers(workers: object) -> None:
    """Refuse what joblib would not take as `n_jobs`."""
    if not isinstance(workers, Integral) or workers == 0:
        raise ValueError(f"workers must be a number of processes, or -1 for all; not {workers!r}.")


def add_work_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `work_options` reads."""
    group = parser.add_argument_group("recording")
    group.add_argument("--store", help="folder of recorded runs, which studies can share")
    group.add_argument("--workers", type=int, default=-1, help="processes (default: every core)")
    group.add_argument("--seed", type=int, default=0, help="another seed gives other runs")
    group.add_argument("--quiet", action="store_true", help="show no progress bar")


def work_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords `store`, `workers`, `seed` and `progress`."""
    keywords = {name: getattr(arguments, name) for name in ("store", "workers", "seed")}
    return {**keywords, "progress": not arguments.quiet}
