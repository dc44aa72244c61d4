import argparse
import re
import shutil
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_program_support import assert_ended, wait_for_lines, wait_until

from probeselect.cli.program import process
from probeselect.cli.program.command import Command
from probeselect.cli.program.family import Family
from probeselect.cli.program.program import KEPT_STDERR, GaveUp, Program, ProgramFailed

POINT = {"x": 1.5}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.5)


def script(text, **options):
    """A shell script that has the point as $0."""
    return Program(Command(["sh", "-c", text, "{x}"], ["x"]), **options)


def test_placeholders_are_filled_and_other_braces_are_left():
    words = ["echo", "--a={a}", '{"n":{n}}', "{{a}} {} x{2} { a }", "$(ls) *;"]
    filled = Command(words, ["a", "n"]).at({"a": -1e-5, "n": 3})
    assert filled == ["echo", "--a=-0.00001", '{"n":3}', "{a} {} x{2} { a }", "$(ls) *;"]


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_is_passed_exactly(x):
    word = Command(["echo", "{x}"], ["x"]).at({"x": x})[1]
    assert float(word) == x
    assert x < 0 or len(word) <= 32
    parser = argparse.ArgumentParser()
    parser.add_argument("--x", type=float)
    assert parser.parse_args(["--x", word]).x == x


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["echo", "{rte}"], "unknown placeholder 'rte': did you mean 'rate'?"),
        (["echo", "{rate}", "${HOME}"], "write {{HOME}}"),
        (["echo", "rate"], "never uses variable 'rate'"),
        (["echo", "{rate:.2f}"], "never uses variable 'rate'"),
        (["./absent", "{rate}"], "no such program"),
        (["./plain", "{rate}"], "chmod +x"),
        (["runnable", "{rate}"], "write ./runnable"),
        (["echo {rate}"], "give its words apart"),
    ],
)
def test_a_faulty_command_is_refused(tmp_path, words, cause):
    (tmp_path / "plain").touch()
    (tmp_path / "runnable").touch(0o755)
    with pytest.raises(ValueError, match=re.escape(cause)):
        Command(words, ["rate"])


def test_a_script_without_an_interpreter_is_an_error(tmp_path):
    (tmp_path / "bare").write_text("echo 1")
    (tmp_path / "bare").chmod(0o755)
    with pytest.raises(ProgramFailed, match="#!"):
        Program(Command(["./bare", "{x}"], ["x"]))(POINT)


@pytest.mark.parametrize(
    "text",
    [
        "echo 7; echo $0; echo 8 >&2",
        r"printf ' +1.5E+00 \r\n\r\n'",
        r"printf '10%%\r99%%\r1.5'",
        r"printf '\377\376 junk\n1.5'",
        r"printf '\357\273\2771.5'",
        "cat; echo $0",
        "echo ' 0.15D+01'",
        "echo 15.d-1",
        "echo .15Q1",
        "echo '0.15E 01'",
        "echo 0.15+001",
        "echo 0x1.8p+0",
    ],
)
def test_the_last_line_is_the_value(text):
    assert script(text)(POINT) == 1.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("echo 1; echo diverged >&2; exit 3", "exit status 3; stderr:\ndiverged"),
        ("kill -9 $$", "ended by signal 9"),
        ("echo 1 >&2", "printed nothing to stdout; stderr:\n1"),
        ("echo loss: 3", "not one finite number: 'loss: 3'"),
        ("echo 1,5", "'1,5'"),
        ("echo 10-100", "'10-100'"),
        ("echo 1D999", "'1D999'"),
        ("echo '********'", "'********'"),
        ("echo nan; echo singular >&2", "'nan'; stderr:\nsingular"),
    ],
)
def test_a_failure_has_its_cause_and_stderr(text, cause):
    with pytest.raises(ProgramFailed, match=re.escape(cause)):
        script(text)(POINT)


def test_the_end_of_a_cut_line_is_no_number(monkeypatch, tmp_path):
    monkeypatch.setattr(process, "TAIL_BYTES", 100)
    with pytest.raises(ProgramFailed, match="not one finite number"):
        script("printf 'x%0200d' 1 | tee out")(POINT)
    assert process.end_of_file(tmp_path / "out") == f"...{1:0100}"


def test_a_chatty_program_takes_little_memory(monkeypatch):
    monkeypatch.setattr(process, "TAIL_BYTES", 2**16)
    tracemalloc.start()
    try:
        assert script("head -c 30000000 /dev/zero; echo; echo $0")(POINT) == 1.5
        with pytest.raises(ProgramFailed, match=r"the end$") as failure:
            script("head -c 30000000 /dev/zero >&2; echo the end >&2; exit 1")(POINT)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    assert len(str(failure.value)) < KEPT_STDERR + 100


@pytest.mark.parametrize("habit", ["", "trap '' TERM;", "exec >&- 2>&-;", "yes & "])
def test_a_time_out_ends_the_children_too(tmp_path, habit):
    program = script(f"{habit} sleep 600 & echo $! $$ > pids; wait", timeout=0.5)
    with pytest.raises(ProgramFailed, match=r"timed out after 0\.5 s"):
        program(POINT)
    assert_ended((tmp_path / "pids").read_text().split())


def test_a_child_left_behind_neither_holds_the_value_up_nor_survives(tmp_path):
    assert script("sleep 600 & echo $! > pids; echo $0")(POINT) == 1.5
    assert_ended((tmp_path / "pids").read_text().split())


@pytest.mark.parametrize(
    "child",
    [
        # The shell's own process is there until it has been waited for.
        "(while kill -0 $$; do sleep 0.01; done; sleep 0.3; echo 7) 2>&- &",
        "(trap 'echo 7' TERM; sleep 600 & wait) &",
        "(echo 7; touch ready; sleep 600) | sed s/7/8/ & until [ -e ready ]; do sleep 0.01; done;",
    ],
)
def test_what_a_child_prints_after_the_exit_is_not_the_value(child):
    assert script(f"{child} echo $0")(POINT) == 1.5


@pytest.mark.parametrize("relay", ["tee log", "sed s/a/b/ | cat", "tee log); (sleep 600 &"])
def test_a_filter_passes_the_value_on_after_the_exit(relay):
    words = ["bash", "-c", f"exec > >({relay}); seq 50000; echo $0", "{x}"]
    program = Program(Command(words, ["x"]))
    assert [program(POINT) for _ in range(5)] == [1.5] * 5


def test_a_filter_that_ends_while_a_silent_child_lives_is_heard(monkeypatch):
    living = Family.living

    def after_the_filter(family, leader):
        wait_until(Path("filtered").exists)
        wait_until(lambda: len(living(family, leader)) <= 1)
        return living(family, leader)

    monkeypatch.setattr(Family, "living", after_the_filter)
    text = "sleep 600 >&- & exec > >(sleep 0.1; cat; touch filtered); echo $0"
    assert Program(Command(["bash", "-c", text, "{x}"], ["x"]))(POINT) == 1.5


@pytest.mark.skipif(not shutil.which("setsid"), reason="needs the tools of Linux")
@pytest.mark.parametrize(
    ("launch", "then"),
    [
        ("timeout 600 CHILD &", "wait"),
        ("setsid env -i CHILD &", "wait"),
        ("(setsid CHILD &);", "sleep 600"),
        ("(setsid CHILD &);", "echo 1"),
        ("(env -i timeout 600 CHILD &);", "echo 1"),
    ],
)
def test_children_that_leave_the_group_end_too(tmp_path, launch, then):
    launch = launch.replace("CHILD", "sh -c 'echo $$ > pids; exec sleep 600'")
    program = script(f"{launch} until [ -s pids ]; do sleep 0.01; done; {then}")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as older, ThreadPoolExecutor() as threads:
        threads.submit(program, POINT)
        pids = wait_for_lines(tmp_path / "pids", 1)
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as newer:
            if then != "echo 1":
                program.stop()
            assert_ended(pids)
            threads.shutdown()
    assert older.returncode == newer.returncode == 0


def test_a_stop_lets_the_program_clean_up_and_is_no_failure(tmp_path):
    program = script("trap 'touch cleaned; exit 1' TERM; sleep 600 & echo $! > pids; wait")
    with ThreadPoolExecutor() as threads:
        call = threads.submit(program, POINT)
        pids = wait_for_lines(tmp_path / "pids", 1)
        program.stop()
    assert isinstance(call.exception(), KeyboardInterrupt)
    assert (tmp_path / "cleaned").exists()
    assert_ended(pids)


def test_it_gives_up_only_if_nothing_has_worked():
    broken, flaky = (
        script("exit 1", give_up_after=2),
        script("[ $0 = 1 ] && echo 1", give_up_after=2),
    )
    assert flaky({"x": 1}) == 1
    for program in (broken, broken, flaky, flaky, flaky):
        with pytest.raises(ProgramFailed):
            program(POINT)
    with pytest.raises(GaveUp):
        broken(POINT)
