"""Running `probeselect solve`, and waiting on other processes."""

import csv
import json
import shlex
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from probeselect.cli import main

PATIENCE = 60  # seconds; only a failing test waits this long


def solved(capfd, words):
    try:
        status = main(["solve", "--seed", "1", *shlex.split(words)])
    except SystemExit as stop:
        status = stop.code
    out, err = capfd.readouterr()
    result = json.loads(out, parse_constant=pytest.fail) if out and "--json" in words else None
    return SimpleNamespace(status=status, out=out, err=err, result=result)


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_lines(path, count):
    wait_until(lambda: path.exists() and path.read_text().count("\n") >= count)
    return path.read_text().splitlines()


def assert_ended(pids):
    assert pids
    wait_until(lambda: not any(map(_is_running, pids)))


def _is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
