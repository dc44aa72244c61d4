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
from probeselect.benchmarks.recording.fingerprint import fingerprint, source_fingerprint
from probeselect.benchmarks.recording.runs import Trace
from probeselect.benchmarks.recording.store import Store

QUICK = {"workers": 1, "progress": False}
SAMPLE_STORE = Path(__file__).parent / "data" / "store-1"


def logged(log, shift=0.0):
    def objective(x):
        with log.open("a") as file:
            file.write(".")
        return float((x[0] - shift) ** 2)

    return Problem("logged", objective, bounds=[(-1, 1)])


def test_only_runs_with_other_settings_are_done_again(tmp_path):
    log = tmp_path / "log"

    def evaluations(problem, solvers="de", **options):
        log.write_text("")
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
    assert (stopped, evaluations(problem, seed=2)) == (1, 20)


MODULE = """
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

objective = Model({"a", "b"}).loss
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
        del sys.modules["lab"], sys.modules["lab.physics"]
    assert found[0] == found[1] != found[2]


def test_a_packages_fingerprint_follows_code_but_not_layout(tmp_path, monkeypatch):
    sources = {"one": "def f(): return 1", "two": 'def f():\n "Doc"\n return (1)  # c', "three": ""}
    for name, source in sources.items():
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "inner" / "module.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert source_fingerprint("one") == source_fingerprint("two") != source_fingerprint("three")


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


def test_a_foreign_or_later_store_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "runs.sqlite"
    path.write_text("my notes")
    with pytest.raises(ValueError, match="cannot be used as a store"):
        Store(tmp_path)
    assert path.read_text() == "my notes"
    path.unlink()
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(ValueError, match="has format 99"):
        Store(tmp_path)
