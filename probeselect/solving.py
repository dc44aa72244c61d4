"""`solve`: a short loop over `Optimizer`."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

from probeselect.driving import Driver, drive_in_sequence
from probeselect.evaluation.by_row import carrying
from probeselect.evaluation.evaluator import Evaluator, InProcess
from probeselect.evaluation.executors import read_executor
from probeselect.evaluation.objective import Objective, Reply, read_objective
from probeselect.journal.checking import check_objective
from probeselect.optimizer import Optimizer
from probeselect.options import read_flag
from probeselect.problem.described import describe
from probeselect.results.result import Result
from probeselect.watch import Watch


def solve(
    f: Callable[..., Any],
    budget: float,
    bounds: Any = None,
    *,
    args: Any = (),
    x0: Any = None,
    scale: Any = None,
    seed: int | None = None,
    selector: Any = None,
    solver: Any = None,
    maximize: bool | None = None,
    target: float | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    constraints: Any = None,
    noisy: bool | None = None,
    warm_start: Any = None,
    workers: int | None = None,
    executor: Any = None,
    asynchronous: bool = False,
    batch: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    catch: type[Exception] | tuple[type[Exception], ...] = (),
    callback: Callable[..., Any] | None = None,
    progress: bool = False,
) -> Result:
    """Minimise `f` in at most `budget` evaluations.

    Parameters
    ----------
    f
        Takes an array, or a dict where variables have names, and returns a number or `Outputs`.
        NaN and infinities count as failures. A problem of `ioh` or `cocoex` brings its own bounds.
    budget
        The most evaluations to make.
    bounds
        For each variable a `(low, high)` pair, `Real`, `Integer` or `Categorical`, in a list or a
        dict; or SciPy's `Bounds`.
    args
        Further arguments: `f(x, *args)`. Anything but a tuple is a single argument.
    x0, scale
        A point to evaluate first, and how far to step from it at first.
    seed
        Repeats a run. By default a fresh one is drawn, or the journal's is taken.
    selector, solver
        A selector's name, file or object; or one solver's name or class, to skip selection.
    maximize, target, time_limit
        The direction, a value to stop at, and the seconds after which to start no evaluation.
    tol
        Stop once converged, and further searches have found no value better by more than this.
    constraints
        In SciPy's forms. `f` is called at feasible points only.
    noisy
        Whether `f` gives different values at one point. By default a few repeats find out.
    warm_start
        Earlier evaluations: a result, its history, a journal's path, or `(x, value)` pairs.
    workers, executor
        How many evaluations run at once (-1 for all cores), and an executor or Dask client to
        run them on instead of new processes.
    asynchronous
        Whether a free worker gets a point at once. By default evaluations go in rounds, which
        wait for the slowest but repeat exactly.
    batch
        Whether `f` takes many points and returns a value for each.
    checkpoint
        The path of a journal. The same call again carries on from it.
    catch
        Exception types that count as a failed evaluation.
    callback, progress
        `callback(intermediate_result)` or `callback(x)` follows every evaluation, and ends the
        run by raising `StopIteration`. `progress` shows a bar on stderr.

    Raises
    ------
    ValueError
        For a bad option, before any evaluation. Whatever ends a run that has begun, Ctrl-C
        included, comes out with the run so far as its `result` attribute.

    Examples
    --------
    >>> result = solve(lambda x: sum((x - 1) ** 2), 500, bounds=[(-5, 5)] * 2, seed=1)
    >>> result.x.round(3)
    array([1., 1.])
    """
    objective = read_objective(f, bool(read_flag("batch", batch)), catch, args)
    asynchronous = bool(read_flag("asynchronous", asynchronous))
    problem = describe(f, bounds, constraints)
    growing = workers is None
    executor, workers = read_executor(executor, workers)
    optimizer = Optimizer(
        budget,
        problem.bounds if bounds is None else bounds,
        x0=x0,
        scale=scale,
        seed=seed,
        selector=selector,
        solver=solver,
        maximize=problem.maximize if maximize is None else maximize,
        target=target,
        tol=tol,
        constraints=problem.constraints,
        noisy=noisy,
        warm_start=warm_start,
        workers=workers,
        asynchronous=asynchronous,
        checkpoint=checkpoint,
        catch=catch,
        journal_name=getattr(f, "journal_name", None),
    )
    if optimizer.checkpoint:
        optimizer.checkpoint.points_outlive = False
    try:
        with ExitStack() as stack, optimizer:
            watch = stack.enter_context(closing(Watch(optimizer, time_limit, callback, progress)))
            start = partial(
                _evaluator, workers=workers, executor=executor, growing=growing, stack=stack
            )
            apart = workers > 1 or executor is not None
            evaluator = carrying(start, objective, optimizer.space) if apart else start(objective)
            check_objective(optimizer.run, partial(_evaluate, evaluator))
            if apart or objective.batch:
                Driver(optimizer, evaluator, watch, asynchronous, objective.batch).run()
            else:
                drive_in_sequence(optimizer, objective, watch)
            optimizer.close(watch.reason)
    except BaseException as error:
        vars(error)["result"] = optimizer.result()
        raise
    idle = None if asynchronous else evaluator.idle
    return replace(watch.explained(optimizer.result()), idle=idle)


def _evaluator(
    objective: Objective, workers: int, executor: Any, growing: bool, stack: ExitStack
) -> Evaluator:
    if workers == 1 and executor is None:
        return InProcess(objective)
    from probeselect.evaluation.parallel import parallel

    return stack.enter_context(parallel(objective, workers, executor, growing))


def _evaluate(evaluator: Evaluator, point: Any) -> Reply:
    evaluator.submit([point])
    while not (replies := list(evaluator.collect())):
        pass
    ((_, reply),) = replies
    return reply
