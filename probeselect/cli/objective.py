"""What `probeselect solve` minimises: a BBOB problem, a Python function or an external program."""

import argparse
import math
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probeselect.benchmarks.options import imported
from probeselect.benchmarks.suites import load_suite
from probeselect.cli.program.command import Command, check_scripts
from probeselect.cli.program.program import GIVE_UP_AFTER, Program, ProgramFailed
from probeselect.cli.program.template import Template
from probeselect.cli.program.workspace import DEFAULT_PARENT, Workspace
from probeselect.cli.space_file import completed, read_space_file
from probeselect.options import MAX_BUDGET, read_count
from probeselect.problem.space.variables import MAX_DIMENSION

# The options that each kind of objective takes. Any other would be ignored, and so is refused.
OPTIONS = {
    "--bbob": ("dim", "instance"),
    "a function": ("space", "bounds", "dim", "x0", "catch"),
    "a program": ("space", "timeout", "give_up_after", "template", "output", "folder"),
}


class FunctionRaised(Exception):
    """Holds the traceback of the user's exception, which must not pass for a refused option."""


@dataclass(frozen=True)
class Subject:
    """A function and the keywords of `solve` that go with it. A worker is a process or a thread."""

    function: Callable[[Any], Any]
    keywords: dict[str, Any]
    threads: bool = False
    optimum: float | None = None


def add_objective_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=[])
    add = parser.add_argument_group("objective").add_argument
    add("function", nargs="*", metavar="MODULE:FUNCTION", help="such as model:loss for model.py")
    add("--bbob", type=int, metavar="N", help="a BBOB function, 1 to 24")
    add("--instance", type=int, metavar="N", help="its instance (default: 1)")
    add("--dim", type=int, metavar="N", help="the number of variables, for --bbob or --bounds")
    add("--space", type=Path, metavar="FILE", help="named variables, in TOML")
    add(
        "--bounds",
        type=float,
        nargs=2,
        action="append",
        metavar=("LOW", "HIGH"),
        help="for a function of an array: once for each variable, or once with --dim or --x0",
    )
    add("--x0", type=float, nargs="+", metavar="X", help="where a function of an array starts")
    add("--catch", action="store_true", default=None, help="a function's exceptions are failures")
    add("--timeout", type=float, metavar="SECONDS", help="for one run of a program")
    add(
        "--give-up-after",
        type=int,
        metavar="N",
        help=f"stop if a program's first N runs all fail (default: {GIVE_UP_AFTER})",
    )
    add = parser.add_argument_group(
        "a program's files",
        "With any of these, each evaluation runs in its own copy of this folder.",
    ).add_argument
    add(
        "--template",
        type=Path,
        action="append",
        metavar="FILE",
        help="an input file in which each {variable} is filled in; may be repeated",
    )
    add("--output", type=Path, metavar="FILE", help="where it writes the value (default: stdout)")
    add(
        "--folder",
        type=Path,
        metavar="DIR",
        help=f"holds the evaluations' folders (default: {DEFAULT_PARENT})",
    )


def read_objective(arguments: argparse.Namespace, workers: int) -> Subject:
    if len(arguments.function) > 1:
        raise ValueError(f"cannot read {' '.join(arguments.function)!r}: put -- before a command")
    present = {
        "--bbob": arguments.bbob is not None,
        "a function": arguments.function,
        "a program": arguments.command,
    }
    kinds = [kind for kind in OPTIONS if present[kind]]
    if len(kinds) != 1:
        raise ValueError("give one objective: --bbob N, MODULE:FUNCTION, or -- and a command")
    for options in OPTIONS.values():
        for option in options:
            if option not in OPTIONS[kinds[0]] and getattr(arguments, option) is not None:
                raise ValueError(f"--{option.replace('_', '-')} does not go with {kinds[0]}")
    if arguments.dim is not None:
        read_count("--dim", arguments.dim, MAX_DIMENSION)
    if arguments.command:
        return _program(arguments, workers)
    return _function(arguments) if arguments.function else _bbob(arguments)


def _bbob(arguments: argparse.Namespace) -> Subject:
    if arguments.dim is None:
        raise ValueError("--bbob needs --dim, the number of variables")
    instance = 1 if arguments.instance is None else arguments.instance
    (recipe,) = load_suite("bbob", functions=arguments.bbob, dims=arguments.dim, instances=instance)
    problem = recipe.build()
    function = _Named(problem.objective, problem.name)
    # ioh's problems cannot be sent to another process.
    return Subject(function, {"bounds": problem.bounds}, threads=True, optimum=problem.optimum)


def _function(arguments: argparse.Namespace) -> Subject:
    (name,) = arguments.function
    keywords = _array_space(arguments) if arguments.space is None else _named_space(arguments)
    function = imported(name)
    if not callable(function):
        raise ValueError(f"{name} is a {type(function).__name__}, not a function")
    keywords["catch"] = (Exception,) if arguments.catch else ()
    return Subject(_Named(function, name, bool(arguments.catch)), keywords)


def _program(arguments: argparse.Namespace, workers: int) -> Subject:
    if os.name != "posix":
        raise ValueError("external programs need Linux, macOS or WSL")
    if arguments.space is None:
        raise ValueError("a program needs --space, a TOML file of its variables")
    timeout = math.inf if arguments.timeout is None else arguments.timeout
    if not timeout > 0:
        raise ValueError(f"--timeout must be above 0 seconds, not {timeout:g}")
    patience = GIVE_UP_AFTER if arguments.give_up_after is None else arguments.give_up_after
    keywords = _named_space(arguments)
    variables = keywords["bounds"]
    command = Command(arguments.command, list(variables), _workspace(arguments, variables))
    patience = read_count("--give-up-after", patience, MAX_BUDGET)
    check_scripts(arguments.command, variables)
    program = Program(
        command, timeout, patience, workers, completed(keywords["x0"] or {}, variables)
    )
    return Subject(program, keywords | {"catch": (ProgramFailed,)}, threads=True)


def _workspace(arguments: argparse.Namespace, variables: dict[str, Any]) -> Workspace | None:
    if not (arguments.template or arguments.output or arguments.folder):
        return None
    templates = [Template(path, variables) for path in arguments.template or []]
    own_files = [path for path in (arguments.checkpoint, arguments.history) if path]
    return Workspace(templates, arguments.output, arguments.folder or DEFAULT_PARENT, own_files)


def _named_space(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.bounds or arguments.x0 or arguments.dim:
        raise ValueError("--space says it all: leave out --bounds, --x0 and --dim")
    return dict(vars(read_space_file(arguments.space)))


def _array_space(arguments: argparse.Namespace) -> dict[str, Any]:
    bounds, x0 = arguments.bounds, arguments.x0
    if not (bounds or x0):
        raise ValueError("say where to search: --space FILE, --bounds LOW HIGH or --x0 X ...")
    size = arguments.dim or len(x0 or bounds)
    if bounds and len(bounds) == 1:
        bounds = bounds * size
    for option, given in (("--bounds", bounds), ("--x0", x0)):
        if given and len(given) != size:
            raise ValueError(f"{option} gives {len(given)} variables, and there should be {size}")
    return {"bounds": bounds, "x0": x0}


@dataclass(frozen=True)
class _Named:
    """A function with the name by which a journal knows it."""

    function: Callable[[Any], Any]
    journal_name: str
    caught: bool = False

    def __call__(self, x: Any) -> Any:
        try:
            return self.function(x)
        except Exception as error:
            if self.caught:
                raise
            raise FunctionRaised(traceback.format_exc()) from error
