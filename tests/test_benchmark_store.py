"""Long work: resuming, stale runs, crashes and workers."""

import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from probeselect.benchmarks import Problem, benchmark
from probeselect.benchmarks.comparing.study import Study
from probeselect.benchmarks.recording import libraries
from probeselect.benchmarks.recording.fingerprint import fingerprint
from probeselect.benchmarks.recording.runs import Trace
from probeselect.benchmarks.recording.store import Store
from probeselect.problem.outputs import Outputs

QUICK = {"workers": 1, "progress": False}
SAMPLE_STORE = Path(__file__).parent / "data" / "store-1"


def logged(log, shift=0.0):
    def objective(x):
        with log.open("a") as file:
            file.write(".")
        return float((x[0] - shift) ** 2)

    return Problem("logged", objective, bounds=[(-1, 1)])


def test_only_runs_with_other_settings_are_done_again(tmp_path, monkeypatch):
    log = tmp_path / "log"

    def evaluations(problem, solvers="de", **options):
        log.write_text("")
        with monkeypatch.context() as patch:  # the checks of stored values are counted elsewhere
            patch.setattr(Study, "discard_stale", lambda *_: None)
            benchmark([problem], solvers, **{"budget": 20, "store": tmp_path, **QUICK, **options})
        return len(log.read_text())

    problem = logged(log)
    assert evaluations(problem) == 20
    assert evaluations(problem) == 0
    assert evaluations(problem, {"renamed": "de"}, budget=[5, 10]) == 0
    assert evaluations(replace(problem, optimum=-1)) == 0
    assert evaluations(problem, budget=30) == 30
    assert evaluations(problem, seed=1) == 20
    assert evaluations(logged(log, shift=0.5)) == 20
    assert evaluations(replace(problem, bounds=[(-1, 2)])) == 20
    assert evaluations(problem, "de,classic", budget=[10, 20]) == 10 + 20
    stopped = evaluations(replace(problem, optimum=0, unit=1e9), seed=2)
    assert (stopped, evaluations(problem, seed=2)) == (2, 20)  # the answer is confirmed


MODULE = """
import functools, types
import ioh
import numpy as np
import pandas as pd

TABLE = pd.DataFrame({'dose': [7.5], 'site': ['north']})
COMPILED = ioh.get_problem(8, 1, 2)
DATA = np.array([1.0, 2.0])
UNUSED = 1

class Model:
    def __init__(self, tags):
        self.tags = tags

    def loss(self, x):
        return np.sum(helper(x)) * len(self.tags) + TABLE.dose[0] + COMPILED(x)

def helper(x, power=2):
    return [abs(v) ** power for v in x - DATA if v in {3, 4} or v > 0]

helper.weight = 0.25
settings = types.ModuleType("settings")
settings.OFFSET = 11

class Scaled:
    def __init__(self, f):
        functools.update_wrapper(self, f)
        self.factor = 12

@functools.cache
def cached():
    return 13

model = Model({"a", "b"})
model.parts = settings, Scaled(abs), cached
objective = model.loss
"""


def fingerprint_of(source):
    namespace = {"__name__": "typed_at_a_prompt"}
    exec(source, namespace)
    return fingerprint(namespace["objective"])


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("def helper(x, power=2):", 'def helper(x, power=2):  # why\n    """Doc."""', False),
        ("class Model:", '\n\nclass Model:\n    """Doc."""', False),
        ("np.sum(helper(x))", "np.sum(\nhelper(x),\n)", False),
        ("UNUSED = 1", "UNUSED = 2", False),
        ("[1.0, 2.0]", "[1.0, 2.5]", True),
        ("7.5", "7.6", True),
        ("north", "south", True),
        ("(8, 1, 2)", "(8, 2, 2)", True),
        ("power=2", "power=3", True),
        ("np.sum", "np.max", True),
        ("v > 0", "v >= 0", True),
        ("{3, 4}", "{3, 5}", True),
        ('"b"', '"c"', True),
        ("0.25", "0.5", True),
        ("OFFSET = 11", "OFFSET = 1", True),
        ("factor = 12", "factor = 1", True),
        ("return 13", "return 1", True),
    ],
)
def test_a_fingerprint_follows_code_and_data_but_not_layout(old, new, matters):
    assert old in MODULE
    assert (fingerprint_of(MODULE) != fingerprint_of(MODULE.replace(old, new))) == matters


@pytest.mark.parametrize(
    "body",
    [
        "from lab.physics import decay; return decay(x)",
        "from lab import physics; return physics.decay(x)",
        "import lab.physics; return lab.physics.decay(x)",
        "from . import physics; return physics.decay(x)",
    ],
)
def test_a_fingerprint_follows_the_users_other_modules(body, tmp_path, monkeypatch):
    found = []
    for attempt, rate in enumerate([1, 1, 2]):
        package = tmp_path / str(attempt) / "lab"
        package.mkdir(parents=True)
        (package / "__init__.py").write_text(f"def objective(x): {body}")
        (package / "physics.py").write_text(f"RATE = {rate}\ndef decay(x): return RATE * x")
        monkeypatch.syspath_prepend(package.parent)
        found.append(fingerprint(import_module("lab").objective))
        assert "lab.physics" not in sys.modules
        del sys.modules["lab"]
    assert found[0] == found[1] != found[2]


def test_the_products_fingerprint_follows_only_the_code_that_decides_a_run(tmp_path, monkeypatch):
    def digest(file, source):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(source)
        return libraries.product_fingerprint.__wrapped__()

    monkeypatch.setattr(libraries, "_home", lambda top: tmp_path)
    monkeypatch.setattr(libraries, "WRAPPED", ())
    first = digest("solvers/de.py", "def f(): return 1")
    assert digest("solvers/de.py", 'def f():\n "Doc"\n return (1)  # c') == first
    for folder in ("results", "cli", "evaluation", "journal", "benchmarks"):
        assert digest(f"{folder}/new.py", "A = 1") == first
    assert len({first, digest("run/new.py", "A = 1"), digest("solvers/de.py", "")}) == 3


@pytest.mark.parametrize("installed", [True, False])
def test_a_library_outside_site_packages_counts_by_version_or_source(
    installed, tmp_path, monkeypatch
):
    def digest(version, source):
        (tmp_path / "far" / "__init__.py").write_text(f"def f(): import far.gui\n{source}")
        metadata = tmp_path / "far-1.dist-info"
        (metadata / "METADATA").write_text(f"Name: far\nVersion: {version}\n")
        (metadata / "top_level.txt").write_text("far")
        if installed:
            (metadata / "RECORD").write_text("far/__init__.py,,")
        libraries.version_of.cache_clear()
        try:
            return fingerprint(import_module("far").f)
        finally:
            del sys.modules["far"]

    for folder in ("far", "far-1.dist-info"):
        (tmp_path / folder).mkdir()
    (tmp_path / "far" / "gui.py").write_text("raise SystemExit('no display')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(libraries, "_distributions", lambda: {"far": ["far"]})
    first, upgraded, edited = digest(1, ""), digest(2, ""), digest(1, "A = 1")
    libraries.version_of.cache_clear()
    assert (upgraded != first, edited != first) == (installed, not installed)


@pytest.mark.parametrize(
    ("objective", "before", "after", "best"),
    [
        (lambda x, a: x[0] + a, 1, 100, 100),
        (lambda x, a: x[0] + a * (x[0] < 0.5), 0, 100, 0.5),
        (lambda x, a: x[0] + a, "nan", 3, 3),
        (lambda x, a: Outputs(x[0], constraints=[a - x[0]]), 0.5, 0, 0),
        (lambda x, a: x[0] + a + np.random.default_rng().normal(0, 1e-3), 1, 2, 2),
    ],
)
def test_an_edit_to_a_file_that_the_objective_reads_is_noticed(
    objective, before, after, best, tmp_path
):
    data, log = tmp_path / "data", tmp_path / "log"

    def walk(f, budget):
        log.write_text("ran")
        for x in (1, 0.5, 0):
            f([x])

    def study(setting):
        data.write_text(str(setting))
        log.write_text("")
        problem = Problem("p", lambda x: objective(x, float(data.read_text())), [(0, 1)])
        return benchmark([problem], [walk], store=tmp_path, **QUICK).scores.best[0], log.read_text()

    first, _ = study(before)
    assert study(before) == (first, "")
    assert study(after) == (pytest.approx(best, abs=0.01), "ran")
    with pytest.raises(ValueError, match="cannot be checked"):
        study("not a number")
    assert study(after)[1] == ""


def test_checking_a_stored_run_takes_two_evaluations(tmp_path):
    for expected in (20, 22):
        benchmark([logged(tmp_path / "log", 0.3)], "de", budget=20, store=tmp_path, **QUICK)
        assert len((tmp_path / "log").read_text()) == expected


def test_after_a_kill_the_same_command_does_only_the_missing_runs(tmp_path):
    (tmp_path / "mine.py").write_text(
        textwrap.dedent("""
            import os, pathlib, signal

            def search(objective, budget, bounds, seed):
                log = pathlib.Path("log")
                with log.open("a") as file:
                    print(seed, file=file)
                if len(log.read_text().split()) == 3:
                    os.kill(os.getpid(), signal.SIGKILL)
                objective(bounds[:, 0])
        """)
    )
    command = [sys.executable, "-m", "probeselect", "benchmark", "--solvers", "mine:search"]
    command += ["--functions", "1", "--dims", "2", "--instances", "1-4", "--workers", "1"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == -9
    second = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    seeds = (tmp_path / "log").read_text().split()
    assert (len(seeds), len(set(seeds)), seeds[2]) == (5, 4, seeds[3])
    assert "2/2" in second.stderr
    assert (tmp_path / "study" / "scores.csv").read_text().count("mine:search") == 4


def test_a_crash_is_reported_scored_as_far_as_it_got_and_tried_again(tmp_path):
    fault = tmp_path / "fault"

    def fragile(objective, budget):
        objective([0.5])
        if fault.exists():
            sys.exit("out of licences")
        objective([0.0])

    options = {"budget": 9, "store": tmp_path, **QUICK}
    fault.touch()
    results = benchmark([logged(tmp_path / "log")], [fragile, "de"], **options)
    assert list(results.scores.error) == ["SystemExit: out of licences", ""]
    assert results.scores.best[0] == 0.25
    assert "out of licences" in str(results)
    fault.unlink()
    assert benchmark([logged(tmp_path / "log")], [fragile], **options).scores.best[0] == 0


def drifting_study():
    rng = np.random.default_rng(0)
    problem = Problem("drift", lambda x: x[0] ** 2 + rng.random(), bounds=[(-1, 1)], optimum=-1)

    def guess(objective, budget):
        objective(np.random.random(1))  # noqa: NPY002

    return {"suite": [problem], "solvers": {"guess": guess}, "instances": [1, 2, 3], "budget": 9}


def test_two_workers_give_the_results_of_one_even_when_a_competitor_kills_them():
    study = drifting_study() | {"instances": [1, 2]}
    alone = benchmark(**study, **QUICK).scores
    study["solvers"]["fatal"] = lambda objective, budget: os._exit(1)
    scores = benchmark(**study, workers=2, progress=False).scores
    assert scores.query("solver == 'guess'").reset_index(drop=True).equals(alone)
    assert scores.query("solver == 'fatal'").error.str.contains("worker process").all()


def test_a_dask_cluster_gives_the_same_results():
    import joblib
    from distributed import Client, LocalCluster, get_worker

    def remote(objective, budget):
        get_worker()  # raises anywhere else

    study = drifting_study()
    alone = benchmark(**study, **QUICK).scores
    study["solvers"]["remote"] = remote
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        scores = benchmark(**study, progress=False).scores
    assert scores.query("solver == 'guess'").reset_index(drop=True).equals(alone)
    assert set(scores.error) == {""}


def test_a_store_of_the_first_format_is_read(tmp_path):
    shutil.copytree(SAMPLE_STORE, tmp_path, dirs_exist_ok=True)
    with Store(tmp_path) as store:
        run = Trace.of(store.get("sample"))
    assert (list(run.value_at([0, 1, 4, 5])), run.spent) == ([np.inf, 2, 2, 0.5], 10)


def run_sql(script):
    return lambda path: sqlite3.connect(path).executescript(script).connection.close()


def overwrite(start, junk):
    return lambda path: path.write_bytes(path.read_bytes()[:start] + junk)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (overwrite(0, b"my notes"), "not a database"),
        (overwrite(5000, b""), "malformed|damaged"),
        (overwrite(4096, b"x" * 8192), "malformed|damaged"),
        (run_sql("UPDATE runs SET npz = substr(npz, 1, 99)"), "a record is damaged"),
        (run_sql("UPDATE runs SET npz = NULL"), "a record is damaged"),
        (run_sql("PRAGMA user_version = 99"), "has format 99"),
        (run_sql("DROP TABLE runs; CREATE TABLE runs (id, name)"), "another program's"),
        (run_sql("DROP TABLE runs; CREATE TABLE a (b); PRAGMA user_version = 0"), "another"),
        (run_sql("ALTER TABLE runs RENAME npz TO name; PRAGMA user_version = 0"), "another"),
    ],
)
def test_a_damaged_foreign_or_later_store_is_refused_untouched(spoil, message, tmp_path):
    log, path = tmp_path / "log", tmp_path / "runs.sqlite"
    benchmark([logged(log)], "de", budget=9, store=tmp_path, **QUICK)
    spoil(path)
    before = path.read_bytes(), log.read_text()
    with pytest.raises(ValueError, match=f"cannot be used as a store.*({message})"):
        benchmark([logged(log)], "pso,de", budget=9, store=tmp_path, **QUICK)
    assert (path.read_bytes(), log.read_text()) == before


def test_a_read_only_store_serves_what_it_has_and_is_refused_before_a_new_run(
    tmp_path, monkeypatch
):
    def never(objective, budget):
        (tmp_path / "ran").touch()

    study = {"functions": 1, "dims": 2, "instances": 1, "budget": 9, "store": tmp_path, **QUICK}
    scores, connect = benchmark("bbob", "de", **study).scores, sqlite3.connect
    # A file's permissions would not bind the superuser.
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **rest: connect(f"file:{path}?mode=ro", uri=True, **rest)
    )
    assert benchmark("bbob", "de", **study).scores.equals(scores)
    with pytest.raises(ValueError, match=r"cannot be used as a store.*readonly"):
        benchmark("bbob", [never], **study)
    assert not (tmp_path / "ran").exists()
