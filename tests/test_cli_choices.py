"""Categories and inactive variables in commands, templates and results."""

import csv
import json
from pathlib import Path

import pytest

from probeselect import Categorical
from probeselect.cli import main
from probeselect.cli.program.template import Template

SPACE = """
flags = {choices = ["=1+1", "-O2 $(touch ran) {n}", true]}
n = {lower = 1, upper = 3, integer = true, when = {flags = true}}
"""
OPTIONS = ["solve", "--space", "space.toml", "--budget", "9", "--quiet"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("space.toml").write_text(SPACE)


def test_choices_reach_a_program_and_its_results_as_text(tmp_path, capfd):
    Path("deck").write_text("{flags}|{n}\n")
    script = f'echo "$1|$2" | cmp - deck && cat deck >> {tmp_path}/seen && echo ${{#1}}.$2'
    files = ["--template", "deck", "--history", "h.csv", "--json", "--maximize"]
    assert main([*OPTIONS, *files, "--", "sh", "-c", script, "sh", "{flags}", "{n}"]) == 0
    assert json.loads(capfd.readouterr().out)["x"] == {"flags": "-O2 $(touch ran) {n}"}
    seen = {"=1+1|2", "-O2 $(touch ran) {n}|2", "true|1", "true|2", "true|3"}
    assert set((tmp_path / "seen").read_text().splitlines()) == seen
    rows = {
        (row["flags"], row["n"]) for row in csv.DictReader(Path("h.csv").read_text().splitlines())
    }
    assert rows == {("'=1+1", ""), ("'-O2 $(touch ran) {n}", ""), *(("True", n) for n in "123")}


def test_a_choice_is_not_written_into_a_shell_script_as_code(capfd):
    with pytest.raises(SystemExit, match="2"):
        main([*OPTIONS, "--", "bash", "-ec", "echo {flags} {n}"])
    assert "Pass it after the script" in capfd.readouterr().err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("text", "choices", "outcome"),
    [
        ("{k:<4}|{k:4}", ["ab", 1.5], b"ab  |  ab"),
        ("{k:.2f}", [0.5, 2], b"0.50"),
        ("{k:2}", ["ab", "abc"], "does not fit"),
        ("{k:.2f}", ["ab"], "only a width"),
        ("{k:.0f}", [0.1, 0.2], "two of its choices alike"),
    ],
)
def test_a_format_must_suit_every_choice(text, choices, outcome):
    Path("deck").write_text(text)
    if isinstance(outcome, bytes):
        assert Template(Path("deck"), {"k": Categorical(choices)}).at({"k": choices[0]}) == outcome
    else:
        with pytest.raises(ValueError, match=outcome):
            Template(Path("deck"), {"k": Categorical(choices)})
