"""`benchmark`: record the runs that are missing, score them all, and write the results."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from probeselect.benchmarks.comparing.competitors import competitors_of
from probeselect.benchmarks.comparing.results import Results
from probeselect.benchmarks.comparing.scores import Scorer
from probeselect.benchmarks.comparing.study import Runs, Study
from probeselect.benchmarks.options import budgets_of, check_workers
from probeselect.benchmarks.problem import Problem
from probeselect.benchmarks.recording.store import Store
from probeselect.benchmarks.report.ioh_logs import write_ioh_logs
from probeselect.benchmarks.suites import load_suite
from probeselect.options import read_seed


def benchmark(
    suite: str | Iterable[Problem] = "bbob",
    solvers: str | Iterable[object] | Mapping[str, object] = "default,cma,pso,de",
    *,
    functions: Iterable[int | str] | int | str | None = None,
    dims: Iterable[int] | int | None = None,
    instances: Iterable[int] | int | None = None,
    budget: Iterable[float | str] | float | str = "1000d",
    out: str | Path | None = None,
    store: str | Path | None = None,
    ioh_logs: bool = False,
    workers: int = -1,
    seed: int = 0,
    progress: bool = True,
) -> Results:
    """Compare optimisers on a suite of problems.

    Parameters
    ----------
    suite, functions, dims, instances
        The problems, as for `load_suite`.
    solvers
        The competitors, as a list or as a dict that names them. Each is the name of a selector,
        solver or peer; a selector or its file; a solver's class; a function like
        `mine(objective, budget, bounds, x0, seed)`; or `"module:attribute"`.
    budget
        Evaluations for each run, such as `5000` or `"1000d"`, or a list of budgets.
    out
        A folder for `scores.csv`, `report.html` and the recorded runs. The same call again does
        only the runs that are missing. Without it, nothing is kept.
    store
        Another folder for the recorded runs, which studies can share.
    ioh_logs
        Also write the runs to `out/iohprofiler`, in IOHprofiler's format.
    workers
        How many processes to use; -1 is one for every core. Results do not depend on it.
    seed
        Another seed gives other runs on the same problems.

    Examples
    --------
    >>> results = benchmark("bbob", ["cma", "de"], functions=1, dims=2, instances=1, progress=False)
    >>> float(results.table().loc["cma", "1000d"])
    1.0
    """
    if ioh_logs and out is None:
        raise ValueError("ioh_logs needs a folder to write to: give out.")
    check_workers(workers)
    recipes = load_suite(suite, functions=functions, dims=dims, instances=instances)
    study = Study(recipes, competitors_of(solvers), budgets_of(budget), read_seed(seed))
    study.check()
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)

    with (
        TemporaryDirectory() as scratch,
        Store(store or out or scratch, workers, progress) as recorded,
    ):
        study.discard_stale(recorded)
        lost = study.record(recorded)
        results = Results.of(study, _measured(study, recorded, lost))
        if ioh_logs and out is not None:
            write_ioh_logs(study, _measured(study, recorded, lost), Path(out, "iohprofiler"))
    if out is not None:
        from probeselect.benchmarks.report.files import write_files

        write_files(results, Path(out))
    return results


def _measured(study: Study, store: Store, lost: dict[str, str]) -> Iterator[tuple[Scorer, Runs]]:
    for recipe, problem, runs in study.runs(store, lost):
        every_run = [run for by_budget in runs.values() for run in by_budget.values()]
        yield Scorer(recipe, problem, every_run), runs
