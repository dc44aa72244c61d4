"""Carrying on from a journal: checking that it is this problem's, and replaying it."""

import math
import statistics

import numpy as np

from probeselect.evaluation.objective import Evaluate
from probeselect.journal.entries import Ask, Entry, Evaluation, Header, Start
from probeselect.journal.file import Journal
from probeselect.options import read_seed
from probeselect.problem.task import Task
from probeselect.problem.values import agree
from probeselect.run.run import Run

# A gap of this many deviations is more than noise, though the recorded value is a lucky one and
# the deviation comes from a few samples.
BEYOND_NOISE = 15
# Calls of the objective that it takes to measure noise which the run has not yet noticed.
MOST_CHECKS = 5


def resume(journal: Journal, task: Task, seed: int | None, width: int, budget: int) -> Run:
    """The run where its journal left it, or a new one that the journal's evaluations warm-start."""
    header, entries = journal.read()
    if header is None:
        journal.queue(_describe(task))
    elif difference := _difference(header, task):
        raise ValueError(
            f"the journal {journal.path} is for another problem: {difference}. It was left as it "
            "is. Choose another checkpoint; warm_start can take this one's path."
        )
    starts = [(index, entry) for index, entry in enumerate(entries) if isinstance(entry, Start)]
    if starts:
        index, start = starts[-1]
        seed = start.seed if seed is None else seed
        if seed == start.seed:
            run = Run(task, seed, start.workers, budget, _evaluations(entries[:index]))
            if _replay(run, entries[index + 1 :]):
                run.budget.total = budget
                return run
    run = Run(task, read_seed(seed), width, budget, _evaluations(entries))
    journal.queue(Start(run.seed, width))
    return run


def check_objective(run: Run, evaluate: Evaluate) -> None:
    """Refuse to go on if the value at the best point has changed by more than noise.

    That takes one call, unless the value differs and the run does not yet know about noise.
    """
    result = run.result()
    if not result.success:
        return
    values: list[float] = []
    for _ in range(MOST_CHECKS):
        value = _value_at_answer(run, evaluate)
        if not math.isfinite(value):
            continue
        values.append(value)
        noise = result.noise
        if noise is None and len(values) > 1:
            noise = statistics.stdev(values)
        if agree(value, result.fun) or abs(value - result.fun) <= BEYOND_NOISE * (noise or 0):
            return
        if result.noise is not None or (len(values) > 1 and agree(min(values), max(values))):
            break
    raise ValueError(
        f"the objective has changed since the journal was written: at {result.x!r} it gave "
        f"{result.fun!r}, and now {value!r}. The journal was left as it is. Choose another "
        "checkpoint; warm_start can take this one's path."
    )


def _value_at_answer(run: Run, evaluate: Evaluate) -> float:
    values = []

    def receive(number: int, value: float, error: str) -> bool:
        values.append(value)
        return False

    evaluate([0], run.task.space.to_points(np.frombuffer(run.answer.row)[None]), receive)
    return values[0]


def _replay(run: Run, entries: list[Entry]) -> bool:
    """Whether the run asks for the very points that were recorded."""
    for entry in entries:
        if isinstance(entry, Ask):
            run.budget.total = entry.budget
            run.ask(entry.limit, entry.multiple, entry.ordered)
        elif isinstance(entry, Evaluation):
            if entry.number not in run.pending or run.pending[entry.number][0] != entry.row:
                return False
            run.tell(entry.number, entry.value, entry.error)
    return True


def _evaluations(entries: list[Entry]) -> list[Evaluation]:
    # A line that stands twice, as after joining two copies of a file, is one evaluation.
    found = (entry for entry in entries if isinstance(entry, Evaluation))
    return list({(entry.number, entry.row): entry for entry in found}.values())


def _describe(task: Task) -> Header:
    space = task.space
    variables = [
        {
            "name": space.names and str(space.names[index]),
            "lower": variable.lower if math.isfinite(variable.lower) else None,
            "upper": variable.upper if math.isfinite(variable.upper) else None,
            "log": variable.log,
            "integer": variable.integer,
        }
        for index, variable in enumerate(space.variables)
    ]
    fingerprint = task.constraints.fingerprint() if task.constraints else None
    return Header(variables, task.sign < 0, fingerprint, task.name)


def _difference(recorded: Header, task: Task) -> str:
    now = _describe(task)
    if recorded.objective and now.objective and recorded.objective != now.objective:
        return f"its objective is {recorded.objective!r}, not {now.objective!r}"
    if len(recorded.variables) != len(now.variables):
        return f"it has {len(recorded.variables)} variables, not {len(now.variables)}"
    for old, new, variable in zip(
        recorded.variables, now.variables, task.space.variables, strict=True
    ):
        for key in new:
            if old[key] != new[key]:
                return f"for {variable.label} it has {key}={old[key]!r}, not {new[key]!r}"
    if recorded.maximize != now.maximize:
        return f"it has maximize={recorded.maximize}"
    if task.constraints and recorded.constraints:
        same = task.constraints.matches(recorded.constraints)
    else:
        same = recorded.constraints == now.constraints
    return "" if same else "its constraints differ"
