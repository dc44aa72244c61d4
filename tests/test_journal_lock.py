"""A journal on a file system without `flock`."""

import errno
import os

import pytest

from probeselect import solve


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def run(request, monkeypatch, tmp_path):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr("fcntl.flock", flock)
    return lambda budget: solve(sum, budget, [(0, 1)], seed=1, checkpoint=tmp_path / "j").nfev


def test_a_run_is_journalled_and_carries_on(run, tmp_path):
    assert (run(3), run(5)) == (3, 5)
    assert [path.name for path in tmp_path.iterdir()] == ["j"]


def test_a_lock_that_may_be_stale_has_its_cause_and_remedy(run, tmp_path):
    lock = tmp_path / "j.lock"
    lock.write_text("1\nanother-host\n")
    with pytest.raises(ValueError, match=r"no flock.*delete .*j\.lock") as refusal:
        run(3)
    assert "in use" not in str(refusal.value)
    lock.unlink()
    assert run(3) == 3
