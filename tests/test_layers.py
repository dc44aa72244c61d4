"""Who may import what."""

import ast
import re
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# From the bottom up. A part may import only itself and the parts on earlier lines.
LEVELS = [
    "solvers models options",
    "problem",
    "results evaluation",
    "run",
    "journal",
    "warm",
    "optimizer",
    "watch",
    "driving",
    "solving",
    "scipy_adapter integrations",
    "probeselect",
    "benchmarks.problem",
    "benchmarks.options benchmarks.bootstrap",
    "benchmarks.suites benchmarks.recording",
    "benchmarks.peers",
    "benchmarks.comparing",
    "benchmarks.report",
    "benchmarks.harness",
    "benchmarks.measuring benchmarks.training benchmarks.paper",
    "benchmarks.standing benchmarks.timing benchmarks.real_work benchmarks.verdicts benchmarks",
    "cli",
    "__main__",
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts.split()}


def sources():
    """Each module's name and text."""
    for folder in ("probeselect", "solvers", "models", "benchmarks"):
        for path in (ROOT / folder).rglob("*.py"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            yield f"probeselect.{name.removeprefix('probeselect.')}", path.read_text("utf-8")


MODULES = dict(sources())


def imports(module, text):
    """Every name that a module imports, inside functions too."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{home}.{alias.name}" for alias in node.names)


def our_imports(module, text):
    """The modules of ours that a module imports, or imports from."""
    for name in imports(module, text):
        home = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", home, f"{home}.__init__")
        if name.split(".")[0] == "probeselect":
            yield next(candidate for candidate in candidates if candidate in MODULES)


def part(module):
    words = [word for word in module.split(".")[1:] if word != "__init__"]
    return ".".join(words[: 2 if words[:1] == ["benchmarks"] else 1]) or "probeselect"


def breaches(module, text):
    own = part(module)
    used = our_imports(module, text)
    return [name for name in used if part(name) != own and LEVEL[part(name)] >= LEVEL[own]]


def test_imports_follow_the_layers():
    assert {part(module) for module in MODULES} == set(LEVEL)
    assert [(m, name) for m, text in MODULES.items() for name in breaches(m, text)] == []


def order(modules):
    graph = {module: set(our_imports(module, text)) - {module} for module, text in modules.items()}
    return list(TopologicalSorter(graph).static_order())


def test_no_modules_import_each_other_in_a_circle():
    assert len(order(MODULES)) == len(MODULES)
    with pytest.raises(CycleError):
        order(MODULES | {"probeselect.results.plotting": "from .result import Result"})


def test_no_two_classes_share_a_name():
    nodes = [node for text in MODULES.values() for node in ast.walk(ast.parse(text))]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert names["Optimizer"] == 1
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("module", "text"),
    [
        ("probeselect.solvers.de", "import probeselect"),
        ("probeselect.solvers.de", "from probeselect.models.forest import Forest"),
        ("probeselect.models.__init__", "from ..solvers import de"),
        ("probeselect.problem.space.space", "def late():\n    from probeselect import benchmarks"),
        ("probeselect.run.run", "from probeselect.journal.file import Journal"),
        ("probeselect.benchmarks.timing.runners", "from probeselect import cli"),
        ("probeselect.__init__", "from . import cli"),
    ],
)
def test_a_breach_is_noticed(module, text):
    assert len(breaches(module, text)) == 1


def test_every_third_party_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    requirements = [line for needs in [project["dependencies"], *extras] for line in needs]
    declared = {plain(re.match(r"[\w.-]+", line)[0]) for line in requirements}
    # The peers extra need not be installed, and one of its modules has another name.
    providers = {"dfols": ["DFO-LS"], **packages_distributions()}
    used = {name.split(".")[0] for module, text in sources() for name in imports(module, text)}
    used -= {"probeselect", *sys.stdlib_module_names}
    assert "numpy" in used
    assert {n for n in used if declared.isdisjoint(map(plain, providers.get(n, [n])))} == set()


def plain(distribution):
    return distribution.lower().replace("_", "-")


@pytest.mark.parametrize("words", [None, ["--help"], ["solve", "--help"]])
def test_start_up_loads_only_numpy(words):
    script = f"""
import contextlib, sys
import numpy.random
before = set(sys.modules)
import probeselect
if {words}:
    from probeselect.cli import main
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
        main({words})
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    packages = {name.split(".")[0] for name in loaded if not name.startswith("_")}
    assert packages - {"numpy", *sys.stdlib_module_names} == {"probeselect"}
