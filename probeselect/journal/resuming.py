"""Carrying on from a journal: checking that it is this problem's, and replaying or restoring it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from probeselect.journal.entries import Ask, Entry, Header, Start
from probeselect.journal.file import Journal
from probeselect.journal.notes import on_axes
from probeselect.options import read_seed
from probeselect.problem.evaluation import ADDED, Evaluation
from probeselect.problem.space.space import Space
from probeselect.problem.task import Task
from probeselect.run.memo import Memo
from probeselect.run.run import Run

# A replay costs as much as the solvers' own work did. Beyond this many evaluations that is more
# than an exact continuation is worth.
MOST_REPLAYED = 5000


def resume(
    journal: Journal, task: Task, seed: int | None, width: int, budget: int
) -> tuple[Run, Memo]:
    """The run where its journal left it, replayed or else restored, and the journal's notes."""
    contents = journal.read()
    if contents is None or contents.header is None:
        run = Run(task, read_seed(seed), width, budget)
        journal.queue(_describe(task), Start(run.seed, width))
        return run, Memo()
    if difference := _difference(contents.header, task):
        raise ValueError(
            f"the journal {journal.path} is for another problem: {difference}. It was left as it "
            "is. Choose another checkpoint; warm_start can take this one's path."
        )
    if start := contents.start:
        seed = start.seed if seed is None else seed
        if seed == start.seed and contents.since_start <= MOST_REPLAYED:
            earlier = contents.evaluations(contents.start_line)
            run = _restore(task, start, budget, earlier, contents.memo_at_start)
            if _replay(run, contents.calls()):
                run.budget.total = budget + run.budget.added
                return run, contents.memo
    journal.queue(start := Start(read_seed(seed), width))
    return _restore(task, start, budget, contents.evaluations(), contents.memo), contents.memo


def _restore(
    task: Task, start: Start, budget: int, earlier: Iterable[Evaluation], memo: Memo
) -> Run:
    if memo.rescaled:
        task = replace(task, space=on_axes(task.space, memo))
    return Run(task, start.seed, start.workers, budget, earlier, memo)


def _replay(run: Run, entries: Iterable[Entry]) -> bool:
    """Whether the run asks for the very points that were recorded."""
    for entry in entries:
        if isinstance(entry, Ask):
            run.budget.total = entry.budget
            run.ask(entry.limit, entry.multiple, entry.ordered)
        elif isinstance(entry, Evaluation):
            if entry.source == ADDED and entry.number == run.budget.spent + 1:
                take = run.add
            elif run.ledger.pending.get(entry.number) == (entry.asked or entry.row, entry.source):
                take = run.tell
            else:
                return False
            run.goal.check(entry)
            take(entry)
    return True


def _describe(task: Task) -> Header:
    space = task.space
    variables = [_variable(space, index) for index in range(len(space.variables))]
    fingerprint = task.constraints.fingerprint() if task.constraints else None
    return Header(variables, task.maximize, fingerprint, task.name)


def _variable(space: Space, index: int) -> dict[str, Any]:
    variable, names = space.variables[index], space.names or []
    needs = space.conditions.needs.get(index, {})
    special = {
        "choices": variable.choices and variable.choices.to_json(),
        "step": variable.step,
        "periodic": variable.period > 0,
        "when": {str(names[parent]): needs[parent].tolist() for parent in sorted(needs)},
    }
    return {
        "name": str(names[index]) if names else None,
        **{key: value for key, value in special.items() if value},
        "lower": variable.lower if math.isfinite(variable.lower) else None,
        "upper": variable.upper if math.isfinite(variable.upper) else None,
        "log": variable.log,
        "integer": variable.integer,
    }


def _difference(recorded: Header, task: Task) -> str:
    now = _describe(task)
    if recorded.objective and now.objective and recorded.objective != now.objective:
        return f"its objective is {recorded.objective!r}, not {now.objective!r}"
    if len(recorded.variables) != len(now.variables):
        return f"it has {len(recorded.variables)} variables, not {len(now.variables)}"
    for old, new, variable in zip(
        recorded.variables, now.variables, task.space.variables, strict=True
    ):
        for key in new | old:
            was, wanted = old.get(key), new.get(key)
            # As choices, True and 1 differ.
            if was != wanted or (key == "choices" and repr(was) != repr(wanted)):
                return f"for {variable.label} it has {key}={was!r}, not {wanted!r}"
    if recorded.maximize != now.maximize:
        return f"it has maximize={recorded.maximize}"
    if task.constraints and recorded.constraints:
        same = task.constraints.matches(recorded.constraints)
    else:
        same = recorded.constraints == now.constraints
    return "" if same else "its constraints differ"
