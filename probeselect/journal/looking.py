"""A run as its journal shows it, with no lock, objective, selector or constraints."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from probeselect.journal.contents import Contents
from probeselect.journal.entries import Header
from probeselect.journal.notes import on_axes
from probeselect.models.selector import SingleSolver
from probeselect.problem.evaluation import Evaluation
from probeselect.problem.goal import Goal
from probeselect.problem.space.space import Space
from probeselect.problem.space.variables import Categorical, Integer, Real
from probeselect.problem.task import Task
from probeselect.results.result import Result
from probeselect.results.verdict.verdict import Verdict
from probeselect.run.run import Run


class Sighting(NamedTuple):
    """A run is `closed` if it said so or used its budget, and `locked` if it has a lock file."""

    path: Path
    result: Result
    space: Space
    goal: Goal
    budget: int
    objective: str | None
    closed: bool
    locked: bool
    written_at: float


@dataclass(frozen=True, repr=False)
class _Described:
    """Stands for a category that the journal could only describe."""

    text: str

    def __repr__(self) -> str:
        return self.text


def look(path: Path) -> Sighting:
    contents = Contents(path)
    header, memo, start = contents.header, contents.memo, contents.start
    if header is None:
        raise ValueError(f"the journal {path} is empty: its run has not begun")
    space = on_axes(_space(header, next(contents.evaluations(), None)), memo)
    # A run needs a solver, though none is asked for a point.
    idle = SingleSolver("nelder-mead")
    task = Task(space, None, idle, header.maximize, memo.target, memo.noisy, (), header.objective)
    run = Run(task, start.seed if start else 0, 1, 1, contents.evaluations(), replace(memo, out={}))
    run.budget.total = max(contents.budget, run.count, 1)
    result = run.result()
    closed = bool(memo.ending) or run.count == run.budget.total
    ending = memo.ending or (result.ending if closed or not result.success else "")
    if verdict := result.verdict:
        facts = verdict.facts._replace(error=max(verdict.facts.error, memo.error))
        if memo.ending:
            facts = facts._replace(tight=memo.tight, complete=memo.complete)
        verdict = Verdict(facts)
    result = replace(result, ending=ending, verdict=verdict)
    locked = Path(f"{path.resolve()}.lock").exists()
    known = run.goal, run.budget.total, header.objective, closed, locked, path.stat().st_mtime
    return Sighting(path, result, space, *known)


def _space(header: Header, first: Evaluation | None) -> Space:
    described = header.variables
    choices = {v["name"]: _choices(v) for v in described}
    bounds = [_declaration(variable, choices) for variable in described]
    guess = None
    if any(None in (variable["lower"], variable["upper"]) for variable in described):
        row = np.frombuffer(first.row).tolist() if first else [math.nan] * len(bounds)
        guess = [_guess(*each) for each in zip(described, bounds, row, strict=True)]
    if None in choices:
        return Space(bounds, guess)
    return Space(
        dict(zip(choices, bounds, strict=True)), guess and dict(zip(choices, guess, strict=True))
    )


def _choices(variable: dict[str, Any]) -> list[Any]:
    listed = variable.get("choices", ())
    return [_Described(each["object"]) if isinstance(each, dict) else each for each in listed]


def _declaration(variable: dict[str, Any], choices: dict[str, list[Any]]) -> Any:
    when = {
        parent: [choices[parent][int(x)] if choices[parent] else x for x in numbers]
        for parent, numbers in variable.get("when", {}).items()
    }
    if own := _choices(variable):
        return Categorical(own, when=when or None)
    kind = Integer if variable["integer"] else Real
    special = {"step": variable.get("step"), "periodic": variable.get("periodic", False)}
    return kind(variable["lower"], variable["upper"], variable["log"], **special, when=when or None)


def _guess(variable: dict[str, Any], declared: Any, number: float) -> Any:
    """An open side needs a start. The first point was that, and any other will do until then."""
    if math.isnan(number):
        number = next((x for x in (variable["lower"], variable["upper"]) if x is not None), 0)
    return list(declared.choices)[int(number)] if isinstance(declared, Categorical) else number
