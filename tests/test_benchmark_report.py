"""The command, and the files that it writes."""

import argparse
import csv
import math
import re

import pandas as pd
import pytest

from probeselect.benchmarks import Problem, benchmark
from probeselect.cli import main, options

COMMAND = (
    "benchmark --suite bbob --functions 1,8 --dims 2 --instances 1-2 --budget 20d,60d "
    "--solvers classic,cma,de,slsqp --ioh-logs --workers 1 --quiet --out"
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    assert main([*COMMAND.split(), str(out)]) == 0
    return out


def test_the_terminal_the_table_and_the_page_agree(study, capsys):
    main([*COMMAND.split(), str(study)])
    scores = pd.read_csv(study / "scores.csv")
    assert len(scores) == 4 * 4 * 2
    printed, page = capsys.readouterr().out, (study / "report.html").read_text()
    for solver, means in scores.pivot_table("score", "solver", "budget").iterrows():
        assert re.search(rf"{solver} +{means['20d']:.3f} +{means['60d']:.3f}", printed)
        assert f">{means['60d']:.3f}</td>" in page


def test_the_page_has_every_section_and_needs_no_other_file(study):
    page = (study / "report.html").read_text()
    sections = ["score", "speedup", "oracle", "choices", "convergence", "ert"]
    assert re.findall(r'<h2 id="(\w+)"', page) == sections
    assert set(re.findall(r'(?:src|href)="(data:|#|.)', page)) == {"data:", "#"}
    assert page.count("<img") == 3


def test_iohprofilers_own_reader_finds_the_same_runs(study):
    import iohinspector

    manager = iohinspector.DataManager()
    manager.add_folder(str(study / "iohprofiler"))
    logs = pd.DataFrame(manager.load(monotonic=False, include_meta_data=True).to_dicts())
    found = logs.groupby(["algorithm_name", "function_id", "instance"])
    scores = pd.read_csv(study / "scores.csv").query("budget == '60d'")
    assert len(found) == len(scores)
    for row in scores.itertuples():
        log = found.get_group((row.solver, int(row.family[1:]), row.instance))
        assert (log.evaluations.max(), log.evals.max()) == (row.spent, row.spent)
        assert (log.raw_y.min(), log.best_y.min()) == pytest.approx((row.gap, row.gap))


def test_users_text_stays_text_and_failed_runs_still_give_a_report(tmp_path):
    def broken(objective, budget):
        raise RuntimeError("<script>alert(1)</script>")

    problems = [
        Problem("=1+1<b>é$\\x$", lambda x: x[0] - 5, bounds=[(0, 1)]),
        Problem("nan", lambda x: math.nan, bounds=[(0, 1)]),
    ]
    solvers = {"@../../up": "de", "<i>": broken}
    out = tmp_path / "deep" / "out"
    benchmark(problems, solvers, budget=1, out=out, ioh_logs=True, workers=1, progress=False)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert not re.search("<script>|<b>|<i>", page)
    assert "&lt;script&gt;" in page
    first = next(csv.DictReader((out / "scores.csv").read_text(encoding="utf-8").splitlines()))
    assert (first["solver"], first["family"][:3]) == ("'@../../up", "'=1")
    assert float(first["best"]) < 0
    assert all(out in path.parents for path in tmp_path.rglob("*") if path.is_file())


def test_lists_and_ranges_are_read_as_typed():
    assert options.functions("1, 8,15-17, lennard-jones,") == [1, 8, 15, 16, 17, "lennard-jones"]
    for wrong in ("5-1", "1.5", "-3", "1-", "1-99999999999"):
        with pytest.raises(argparse.ArgumentTypeError, match=re.escape(wrong)):
            options.numbers(wrong)


def test_a_gap_closed_beyond_the_oracle_names_the_solvers_outside_the_study():
    study = {"functions": [8, 10], "dims": 2, "instances": [1, 2], "budget": 200, "workers": 1}
    results = benchmark("bbob", {"default": "default", "one": "de", "two": "pso"}, **study)
    (row,) = results.gap_closed().itertuples()
    outside = row.outside.split(", ")
    assert row.closed > 1 and "bfgs" in outside and "de" not in outside
    assert f"{row.closed:.0%} (the selector has solvers outside the study: " in str(results)
