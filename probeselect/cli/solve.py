"""`probeselect solve`: one run, on a BBOB problem, a Python function or an external program."""

import argparse
import re
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from probeselect import Result, solve
from probeselect.benchmarks.options import BudgetSpec, named_selector, selector_parts
from probeselect.cli.objective import (
    FunctionRaised,
    Subject,
    add_objective_options,
    read_objective,
)
from probeselect.cli.output import as_json, as_text, write_history, write_stdout
from probeselect.cli.program.folders import Folders
from probeselect.cli.program.program import GaveUp, Program
from probeselect.cli.terminal import stdout_to_stderr, stopping_on_signals
from probeselect.evaluation.executors import read_executor

SUCCEEDED, FAILED = 0, 1
SIGNALLED = 128  # plus the signal's number, as shells have it
PASSED_ON = (
    "seed",
    "selector",
    "solver",
    "maximize",
    "target",
    "tol",
    "time_limit",
    "checkpoint",
    "asynchronous",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s --budget N --bbob N --dim N [options]\n"
        "       %(prog)s MODULE:FUNCTION --budget N (--space FILE | --bounds LOW HIGH) [options]\n"
        "       %(prog)s --budget N --space FILE [options] -- PROGRAM {variable} ..."
    )
    # argparse's own pattern takes -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
    add_objective_options(parser)
    add = parser.add_argument_group("run").add_argument
    add("--budget", required=True, metavar="N", help="evaluations, such as 500 or 100d")
    add("--workers", type=int, default=1, metavar="N", help="evaluations at once; -1 is one a core")
    add(
        "--asynchronous",
        action="store_true",
        help="give a free worker a new point at once; the run no longer repeats exactly",
    )
    add("--checkpoint", type=Path, metavar="FILE", help="the same command carries on from it")
    add("--seed", type=int, metavar="N", help="repeats a run (default: a fresh one)")
    add("--selector", metavar="NAME", help="a shipped selector, or a file that train wrote")
    add("--solver", metavar="NAME", help="skip selection and run this one, such as cma")
    add("--maximize", action="store_true", help="seek the highest value")
    add("--target", type=float, metavar="VALUE", help="stop at a value this good")
    add("--tol", type=float, metavar="VALUE", help="stop once searches gain no more than this")
    add("--time-limit", type=float, metavar="SECONDS", help="start no evaluation after this")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--history", type=Path, metavar="FILE", help="write every evaluation as CSV")
    add("--quiet", action="store_true", help="show no progress bar")


def run(arguments: argparse.Namespace) -> int:
    _check_files(arguments)
    _, workers = read_executor(None, arguments.workers)
    with stdout_to_stderr():
        subject = read_objective(arguments, workers)
        folders = subject.function.folders if isinstance(subject.function, Program) else None
        best = None
        try:
            result, status = _solve(subject, arguments, workers, folders)
            best = result.x
        finally:
            kept = folders.close(best) if folders else None
    # The history comes first: a closed terminal or pipe makes printing fail.
    try:
        if arguments.history is not None:
            write_history(result, arguments.history)
    finally:
        write_stdout((as_json if arguments.json else as_text)(result, subject.optimum, kept))
    return status


def _solve(
    subject: Subject, arguments: argparse.Namespace, workers: int, folders: Folders | None
) -> tuple[Result, int]:
    """The result, or the run so far, and the exit status."""
    keywords = subject.keywords | {name: getattr(arguments, name) for name in PASSED_ON}
    keywords["selector"] = arguments.selector and named_selector(arguments.selector)
    dimension = len(keywords.get("x0") or keywords["bounds"])
    budget = BudgetSpec.of(arguments.budget).evaluations(dimension)
    function, begun = subject.function, False

    def follow(intermediate_result: Result) -> None:
        nonlocal begun
        begun = True
        if folders:
            folders.follow(intermediate_result.x, noisy=bool(intermediate_result.noise))

    keywords |= {"workers": workers, "callback": follow, "progress": not arguments.quiet}
    try:
        with stopping_on_signals(function) as signals, ExitStack() as stack:
            if subject.threads and workers > 1:
                keywords["executor"] = stack.enter_context(ThreadPoolExecutor(workers))
            if isinstance(function, Program):
                # Whatever ends the run, the threads must not be left waiting for their programs.
                stack.callback(function.stop)
            result = solve(function, budget, **keywords)
    except BaseException as error:
        refused = isinstance(error, ValueError | OSError) and not begun
        if refused or not hasattr(error, "result"):
            raise
        _say(_why_it_ended(error, arguments.checkpoint))
        interrupted = isinstance(error, KeyboardInterrupt)
        return error.result, SIGNALLED + [*signals, signal.SIGINT][0] if interrupted else FAILED
    finally:
        if isinstance(function, Program) and function.last_failure:
            _say(f"The last evaluation to fail was: {function.last_failure}")
    return result, SUCCEEDED if result.success else FAILED


def _why_it_ended(error: BaseException, checkpoint: Path | None) -> str:
    if isinstance(error, KeyboardInterrupt):
        if checkpoint is None:
            return "Interrupted. With --checkpoint FILE, a run can be carried on."
        return f"Interrupted. The same command carries on from {checkpoint}."
    if isinstance(error, GaveUp):
        remedy = f"Once it is fixed, delete {checkpoint}. " if checkpoint else ""
        return f"Gave up: the program has never worked. {remedy}To try longer, use --give-up-after."
    if isinstance(error, FunctionRaised):
        return f"{error}With --catch, an exception is a failed evaluation and the run goes on."
    if isinstance(error, ValueError | OSError):
        return f"probeselect solve: error: {error}"
    return "".join(traceback.format_exception(error))


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _check_files(arguments: argparse.Namespace) -> None:
    selector = arguments.selector and selector_parts(arguments.selector)[0]
    used = [arguments.space, selector, *(arguments.template or [])]
    for option in ("checkpoint", "history"):
        path = getattr(arguments, option)
        if path and any(other and Path(other).resolve() == path.resolve() for other in used):
            raise ValueError(f"--{option} would overwrite {path}, which the run uses")
        used.append(path)
    if arguments.history:
        _check_writable(arguments.history)


def _check_writable(path: Path) -> None:
    """The history is written last, so a path that cannot serve must be refused first."""
    existed = path.exists()
    path.open("a").close()
    if path.is_file():
        TemporaryFile(dir=path.resolve().parent).close()  # it is drafted beside the old one
    if not existed:
        path.resolve().unlink()
