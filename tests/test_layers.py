"""Who may import what."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "solvers": {"solvers"},
    "models": {"models"},
    "core": {"core", "solvers", "models"},
    "cli": {"cli", "core", "solvers", "models", "benchmarks"},
    "benchmarks": {"cli", "core", "solvers", "models", "benchmarks"},
}
# It needs an older numpy, so it runs in an environment of its own.
UNDECLARED = {"nevergrad"}


def sources():
    """Each module's name and text."""
    for folder in ("probeselect", "solvers", "models", "benchmarks"):
        for path in (ROOT / folder).rglob("*.py"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            yield f"probeselect.{name.removeprefix('probeselect.')}", path.read_text("utf-8")


def imports(module, text):
    """Every name that a module imports, inside functions too."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{home}.{alias.name}" for alias in node.names)


def layer(name):
    second = f"{name}.".split(".")[1]
    return "cli" if second == "__main__" else second if second in MAY_IMPORT else "core"


def breaches(module, text):
    ours = [name for name in imports(module, text) if name.split(".")[0] == "probeselect"]
    return [name for name in ours if layer(name) not in MAY_IMPORT[layer(module)]]


def test_imports_follow_the_layers():
    modules = dict(sources())
    assert {layer(module) for module in modules} == set(MAY_IMPORT)
    assert [(m, name) for m, text in modules.items() for name in breaches(m, text)] == []


@pytest.mark.parametrize(
    ("module", "text"),
    [
        ("probeselect.solvers.de", "import probeselect"),
        ("probeselect.solvers.de", "from probeselect.models.forest import Forest"),
        ("probeselect.models.__init__", "from ..solvers import de"),
        ("probeselect.problem.space", "def late():\n    from probeselect import benchmarks"),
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
    providers = packages_distributions()
    used = {name.split(".")[0] for module, text in sources() for name in imports(module, text)}
    used -= {"probeselect", *sys.stdlib_module_names, *UNDECLARED}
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
