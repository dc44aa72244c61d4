"""Selector files: what is written is read back, and anything else is a clear error."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from sktime.classification.sklearn import RotationForest

from probeselect.models import SHIPPED, Forest, Member, archive, load_selector
from probeselect.models.fitting import fit_selector, make_estimator
from probeselect.models.probe import Probe
from probeselect.models.selector import Outcome, Progress

SAMPLE = Path(__file__).parent / "data" / "selector-v1.npz"
ROWS = np.random.default_rng(0).random((60, 4))
# de wins where the first value is high, and pso never does.
SCORES = np.c_[np.full(60, 0.5), np.zeros(60), ROWS[:, 0] > 0.5]


def fitted(model="forest", de=None):
    portfolio = {"cma": Member({"population": 8}), "pso": Member(), "de": de or Member()}
    probe = Probe(["pso"], "current", [4], 2)
    return fit_selector(portfolio, probe, ROWS, SCORES, make_estimator(model))


def rewritten(path, metadata=(), **changes):
    arrays = dict(np.load(SAMPLE))
    text = json.dumps(json.loads(arrays["metadata"].tobytes()) | dict(metadata))
    np.savez(path, **arrays | {"metadata": np.frombuffer(text.encode(), np.uint8)} | changes)
    return path


def sample_turns(selector):
    falling, level = 0.5 ** np.arange(10), 1 + np.arange(10) % 3.0
    return [
        selector.next_turn(Progress(2, 67, 10, [Outcome("cma", values, np.inf, values.min())]))
        for values in (falling, level)
    ]


@pytest.mark.parametrize("model", ["forest", RandomForestClassifier(5), RotationForest(5)])
def test_a_saved_selector_loads_without_trust_and_predicts_alike(tmp_path, model):
    selector = fitted(model)
    selector.save(tmp_path / "mine")
    loaded = load_selector(tmp_path / "mine")
    assert loaded.portfolio == selector.portfolio
    assert np.array_equal(loaded.merits(ROWS), selector.merits(ROWS))
    assert loaded.merits([[0.1] * 4, [0.9] * 4]).argmax(axis=1).tolist() == [0, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_a_pickled_classifier_loads_only_when_trusted(tmp_path, monkeypatch):
    path = tmp_path / "mine.npz"
    fitted(LinearSVC()).save(path)
    assert load_selector(path, trusted=True).merits([[0.9] * 4]).tolist() == [[0, 0, 1]]
    monkeypatch.setattr(pickle, "loads", lambda _: pytest.fail("unpickled without trust"))
    with pytest.raises(ValueError, match="trusted=True"):
        load_selector(path)


def test_an_own_solver_is_named_in_the_file_and_supplied_at_loading(tmp_path):
    class Mine: ...

    path = tmp_path / "mine.npz"
    fitted(de=Member(factory=Mine)).save(path)
    with pytest.raises(ValueError, match="your own solver 'de'"):
        load_selector(path)
    assert load_selector(path, solvers={"de": Mine}).portfolio["de"].factory is Mine


def test_the_stored_sample_still_reads_its_features_alike():
    falling, level = sample_turns(load_selector(SAMPLE))
    assert falling.merits == pytest.approx({"cma": 0.2110885, "de": -0.2110885}, abs=1e-6)
    assert level.merits == pytest.approx({"cma": -0.0450258, "de": 0.0450258}, abs=1e-6)


def test_an_older_file_keeps_the_solvers_that_it_was_trained_on(tmp_path):
    old = load_selector(SAMPLE)
    assert [member.settings["textbook"] for member in old.portfolio.values()] == [True, True]
    old.save(tmp_path / "again.npz")
    assert load_selector(tmp_path / "again.npz").portfolio == old.portfolio
    own = load_selector(SAMPLE, solvers={"de": object})
    assert "textbook" not in own.portfolio["de"].settings


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_selector_loads(name):
    assert len(load_selector(name).portfolio) >= 3


def test_loading_needs_only_numpy():
    script = "import sys; from probeselect.models import *; [*map(load_selector, SHIPPED)]; "
    script += "print(*{'sklearn', 'sktime', 'scipy', 'pandas'} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(file, **arrays):
        file.write(b"PK")
        raise OSError("No space left on device")

    path = tmp_path / "mine.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", disk_full)
    with pytest.raises(OSError, match="No space"):
        fitted().save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"version": 2}, "format version 2.*Upgrade"),
        ({"features": 0}, "feature version 0.*Train it again"),
        ({"format": "weights"}, "another program"),
        ({"kind": "future"}, "kind 'future'"),
        ({"choices": ["cma", "other"]}, "not in the portfolio"),
        ({"probe": {"solvers": ["cma", "de"]}}, "does not fit the probe"),
        ({"portfolio": None}, "damaged"),
    ],
)
def test_wrong_metadata_is_named(tmp_path, metadata, message):
    with pytest.raises(ValueError, match=message):
        load_selector(rewritten(tmp_path / "s.npz", metadata))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("steps", np.zeros_like, "do not form trees"),
        ("steps", np.negative, "do not form trees"),
        ("roots", lambda roots: roots.astype(int) + 10**6, "do not form trees"),
        ("feature", lambda feature: np.where(feature < 0, -1, 99), "missing input"),
        ("feature", lambda feature: feature.astype(float), "not integers"),
        ("values", lambda values: values[1:], "do not fit"),
        ("values", lambda values: values * np.nan, "not finite"),
        ("values", lambda values: values.astype(object), "allow_pickle"),
    ],
)
def test_wrong_arrays_are_named(tmp_path, name, change, message):
    with pytest.raises(ValueError, match=message):
        load_selector(rewritten(tmp_path / "s.npz", **{name: change(np.load(SAMPLE)[name])}))


def test_a_tree_too_deep_to_predict_quickly_is_refused():
    count = 5000
    chain = {
        "inputs": np.array(1),
        "roots": np.array([0]),
        "feature": np.r_[np.zeros(count - 1, int), -1],
        "threshold": np.zeros(count, np.float32),
        "steps": np.ones((count, 2), int),
        "values": np.zeros((1, 1)),
    }
    with pytest.raises(ValueError, match="levels deep"):
        Forest.from_arrays(chain)


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=[1])
    np.save(tmp_path / "array.npy", [1])
    (tmp_path / "empty.npz").touch()
    (tmp_path / "model.pkl").write_bytes(pickle.dumps({}))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name}.*not a selector file"):
            load_selector(path)


def test_a_wrong_name_gets_a_suggestion(tmp_path):
    with pytest.raises(ValueError, match="Did you mean 'classic'"):
        load_selector("clasic")
    with pytest.raises(ValueError, match="neither a file"):
        load_selector(tmp_path)


def test_oversized_contents_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    with pytest.raises(ValueError, match="limit is 1 MB"):
        load_selector(rewritten(tmp_path / "s.npz", values=np.zeros(2**18)))
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "claim.npz", "w") as packed:
        packed.writestr("metadata.npy", header.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        load_selector(tmp_path / "claim.npz")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 255), st.booleans())
def test_any_damage_is_an_error_or_harmless(tmp_path_factory, place, flip, cut):
    data = bytearray(SAMPLE.read_bytes())
    place %= len(data)
    data[place] ^= flip
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(data[:place] if cut else data)
    try:
        selector = load_selector(path)
    except ValueError as error:
        assert "damaged.npz" in str(error)
    else:
        assert sample_turns(selector) == sample_turns(load_selector(SAMPLE))
