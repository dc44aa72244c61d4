"""`probeselect solve` on a program that works through files."""

import json
from functools import partial
from pathlib import Path

import pytest
from test_program_support import rows, solved

from probeselect.cli.program import mirror
from probeselect.cli.program.folders import Folders

# It reads its data, and uses a scratch file, under names that only it knows.
SIMULATE = """#!/bin/sh
cat "$1" > work/scratch
c=$(cat data/centre)
awk -v c=$c '$1 > 4 { exit 3 } { printf "%.17g\\n", ($1 - c)^2 }' work/scratch > out
"""
FILES = "--space space.toml --template deck --output out"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    (tmp_path / "my project").mkdir()
    monkeypatch.chdir(tmp_path / "my project")
    write("space.toml", "x = [-5, 5]")
    write("deck", "{x}\n")
    write("simulate", SIMULATE).chmod(0o755)
    write("data/centre", "1")
    # These are left from a run by hand.
    write("work/scratch", "0")
    write("out", "-1")
    return partial(solved, capfd)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("workers", [1, 4])
def test_a_run_keeps_the_best_and_the_failed_and_touches_nothing_else(run, workers):
    before = contents()
    options = f"--budget 60 --solver de --workers {workers} --history h.csv --json"
    done = run(f"{FILES} {options} -- ./simulate deck")
    history, kept = rows("h.csv"), done.result["folders"]
    for row in history:
        if float(row["x"]) <= 4:
            assert float(row["fun"]) == pytest.approx((float(row["x"]) - 1) ** 2)
        else:
            (folder,) = [name for name in kept["failed"] if f"in {name}: exit" in row["error"]]
            assert float(Path(folder, "deck").read_text()) == float(row["x"])
    assert done.result["nfail"] == len(kept["failed"]) > 0
    assert float(Path(kept["best"], "deck").read_text()) == done.result["x"]["x"]
    assert set(map(str, Path("evaluations").iterdir())) == {kept["best"], *kept["failed"]}
    assert before.items() <= contents().items()


def test_folders_are_removed_as_the_run_goes_on(run, tmp_path):
    script = f"sh -c 'ls .. | wc -l >> {tmp_path}/counts; echo {{x}}'"
    done = run(f"--space space.toml --folder ../runs --budget 30 --solver de -- {script}")
    assert max(map(int, (tmp_path / "counts").read_text().split())) <= 4
    (best,) = Path("../runs").iterdir()
    assert f"folder of the best: {best}" in done.out
    assert f"value: {float((best / 'probeselect.stdout').read_text())}" in done.out


def test_a_stale_output_is_no_value(run):
    done = run(f"{FILES} --budget 2 -- echo 5")
    assert done.status == 1 and "wrote no file out" in done.err
    assert "failures: evaluations/evaluation-000001 and 1 more" in done.out


@pytest.mark.parametrize(
    "words",
    [
        "--template deck -- sh simulate $PWD/deck",
        "--template deck -- '../my project/simulate' ./deck",
        "--template deck --folder . -- sh -c '../bin/simulate deck'",
        "--template deck --folder ../bin -- env --chdir=. ../bin/simulate deck",
        "--template ../bin/input -- ./simulate ../bin/input",
        "--template ../bin/input -- ./simulate input",
        "--template decks/in.tmpl -- ./simulate decks/in.tmpl",
        "--template decks/in.tmpl -- ./simulate in",
        "--template decks/in.tmpl --template work/in.tmpl -- ./simulate decks/in",
        "--template decks/script -- ./script",
    ],
)
def test_paths_lead_where_a_user_expects(run, words):
    write("space.toml", "x = {start = 3}")
    write("../bin/simulate", SIMULATE).chmod(0o755)
    write("../bin/input", "{x}")
    write("decks/in.tmpl", "{x}")
    write("work/in.tmpl", "0 {x}")
    write("in", "0")
    write("decks/script", "#!/bin/sh\nx={x}; echo ${x} > a; ./simulate a").chmod(0o755)
    words = words.replace("$PWD", f"'{Path.cwd()}'")
    assert run(f"--space space.toml --output out --budget 1 --json {words}").result["fun"] == 4


def test_scripts_that_are_written_while_others_start_can_run(run):
    write("script", "#!/bin/sh\necho {x}\n#" + "-" * 300_000).chmod(0o755)
    done = run("--space space.toml --template script --budget 64 --workers 8 --json -- ./script")
    assert (done.result["nfev"], done.result["nfail"]) == (64, 0)


def test_large_data_is_linked_and_a_write_to_it_ends_the_run(run, monkeypatch):
    monkeypatch.setattr(mirror, "COPIED_BYTES", 1000)
    monkeypatch.setattr(mirror, "COPIED_ENTRIES", 20)
    write("data/centre", "1" + " " * 2000)
    for index in range(30):
        write(f"many/{index}", "")
    before = contents()
    best = Path(run(f"{FILES} --budget 9 --json -- ./simulate deck").result["folders"]["best"])
    assert (best / "data/centre").is_symlink() and (best / "many").is_symlink()
    assert before.items() <= contents().items()
    write("work/scratch", " " * 2000)
    done = run(f"{FILES} --budget 9 -- ./simulate deck")
    assert done.status == 2 and "scratch changed during an evaluation" in done.err


def test_a_resumed_run_leaves_earlier_folders_and_notices_an_edit(run):
    write("evaluations/evaluation-000002/notes", "mine")
    words = f"{FILES} --checkpoint j --json --solver de -- ./simulate deck"
    first = run(f"--budget 5 {words}").result
    write(f"{first['folders']['best']}/notes", "mine too")
    before = contents("evaluations")
    second = run(f"--budget 40 {words}").result
    assert second["fun"] < first["fun"]
    assert float(Path(second["folders"]["best"], "out").read_text()) == second["fun"]
    assert before.items() <= contents("evaluations").items()
    before = contents("evaluations") | {Path("j"): Path("j").read_bytes()}
    write("deck", "{x} with the same value\n")
    refused = run(f"--budget 50 {words}")
    assert refused.status == 2 and "--template deck" in refused.err
    assert before == contents("evaluations") | {Path("j"): Path("j").read_bytes()}


def test_the_folder_of_an_earlier_command_is_found_by_its_point(tmp_path):
    earlier, beside = Folders(tmp_path, "a", 1), Folders(tmp_path, "b", 1)
    for folders in (earlier, beside):
        folders.succeeded(folders.new(), {"x": 1.5})
    assert Folders(tmp_path, "a", 1).close({"x": 1.5}).best == tmp_path / "evaluation-000001"
    assert Folders(tmp_path, "a", 1).close({"x": 2.5}).best is None
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("workers", ["1", "3", "3 --asynchronous"])
def test_the_kept_folder_is_the_best_feasible_ones(run, workers):
    write("deck", '{"fun": {x}, "constraints": LIMIT}\n')
    write("simulate", """awk '{ sub("LIMIT", -($2 + 0)); print }' deck > out""")
    options = f"--budget 40 --workers {workers} --json --history h.csv"
    result = run(f"{FILES} {options} -- sh simulate").result
    assert min(float(row["fun"]) for row in rows("h.csv")) < 0 <= result["fun"]
    (best,) = Path("evaluations").iterdir()
    assert json.loads((best / "out").read_text())["fun"] == result["fun"]


@pytest.mark.parametrize("workers", [1, 3])
def test_under_noise_the_kept_folder_is_the_answers(run, workers):
    noise = "$(pwd | cksum | cut -c 3-5)"
    write("simulate", f"""awk -v r="{noise}" '{{ print ($1 - 1)^2 + r / 500 }}' deck > out""")
    result = run(f"{FILES} --budget 80 --workers {workers} --json -- sh simulate").result
    assert result["noise"] > 0
    assert float(Path(result["folders"]["best"], "deck").read_text()) == result["x"]["x"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--template absent", "absent"),
        ("--template data", "is a folder"),
        ("--template data/centre", "never uses variable 'x'"),
        ("--template deck --template ../deck", "would both be written as deck"),
        ("--template deck --output ./deck", "is a template too"),
        ("--template deck --history deck", "--history would overwrite"),
        ("--template deck --checkpoint deck", "--checkpoint would overwrite"),
        ("--template deck --output ../out", "within the current folder"),
        ("--template deck --output data", "must be a file"),
        ("--template deck --folder out", "is a file"),
        ("--template deck --solver cmaa", "did you mean"),
    ],
)
def test_a_slip_is_refused_and_leaves_no_trace(run, words, cause):
    write("../deck", "{x}")
    before = contents(".."), set(Path().iterdir())
    done = run(f"--space space.toml --budget 5 {words} -- ./simulate deck")
    assert (done.status, done.out) == (2, "") and cause in done.err
    assert (contents(".."), set(Path().iterdir())) == before
