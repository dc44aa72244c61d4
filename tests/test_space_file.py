import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect import Categorical, Integer, Optimizer, Real
from probeselect.cli.space_file import FLAGS, MAX_BYTES, NUMBERS, SpaceFile, read_space_file

SAMPLE = (Path(__file__).parents[1] / "examples/external_program/space.toml").read_text()
BOUNDS = {"rate": Real(1e-5, 1, log=True), "depth": Integer(1, 12)}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("space") / "space.toml"

    def read(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_space_file(path)

    return read


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE, SAMPLE.replace("\n", "\r\n")])
def test_the_sample_of_version_1(read, text):
    assert read(text) == SpaceFile(BOUNDS, {"rate": 0.001, "depth": 6}, None)


def test_pairs_inline_tables_and_open_sides(read):
    text = "mix = [0, 1]\nversion = {lower = 2, upper = 2, integer = true}"
    assert read(text) == SpaceFile({"mix": Real(0, 1), "version": Integer(2, 2)}, None, None)
    text = "'größe' = {lower = 0, start = 3, scale = 0.5}"
    assert read(text) == SpaceFile({"größe": Real(0)}, {"größe": 3}, {"größe": 0.5})


def test_choices_conditions_steps_and_periods(read):
    space = read("""
        model.kind = {choices = ["a", "b", 3, true], start = "b"}
        mode = {choices = ["x", "y", "z"], when.model.kind = ["a", true]}
        turn = {lower = 0, upper = 360, step = 90, periodic = true, start = 360, scale = 90}
    """)
    assert space.bounds == {
        "model.kind": Categorical(["a", "b", 3, True]),
        "mode": Categorical(["x", "y", "z"], when={"model.kind": ["a", True]}),
        "turn": Real(0, 360, step=90, periodic=True),
    }
    assert space.x0 == {"model.kind": "b", "mode": "x", "turn": 0}
    assert Optimizer(1, **vars(space)).ask() == [{"model.kind": "b", "turn": 0}]


@pytest.mark.parametrize(
    "text",
    [
        "model.rate = [0, 1]",
        "'model.rate' = [0, 1]",
        "[model]\nrate = [0, 1]",
        "[model.rate]\nlower = 0\nupper = 1",
        "model.rate.lower = 0\nmodel.rate.upper = 1",
    ],
)
def test_a_name_with_dots(read, text):
    assert read(text).bounds == {"model.rate": Real(0, 1)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no variables"),
        ("version = 2\na = [0, 1]", "version = 1, not 2"),
        ("a = {lower = 0, uper = 1}", "'a': unknown key 'uper': did you mean 'upper'?"),
        ("a = {min = 0, max = 1}", "'min': did you mean 'lower'?"),
        ("a = {Lower = 0, upper = 1}", "did you mean 'lower'?"),
        ("[a]\nlower = 0\nupper = 1\nb = [0, 1]", "give it a table [b] outside [a]"),
        ("[a]\nbounds = [0, 1]", "'a': unknown key 'bounds': give its bounds as lower and upper"),
        ("a.b = [0, 1]\n'a.b' = [0, 2]", "'a.b' is given twice"),
        ("a.b = {lower = 0, uper = 1}", "'a.b': unknown key 'uper'"),
        ("a = {lower = 0}", "needs lower and upper, or a start"),
        ("a = [1, 0]", "variable 'a': the lower bound 1.0 is above"),
        ("a = [nan, 1]", "variable 'a': the bound nan"),
        ("a = ['0', '1']", "lower must be a number without quotes"),
        ("a = [false, true]", "lower must be a number, not false; for a switch"),
        ("a = ['x', 'y', 'z']", "a = {choices = [...]}"),
        ("a = ['x', 'y']", "a = {choices = [...]}"),
        ("[a]\noptions = ['x', 'y']", "did you mean 'choices'?"),
        ("a = {choices = 'x, y'}", "choices must be a list"),
        ("a = {choices = [2020-01-01]}", "a choice must be text in quotes"),
        ("a = {choices = ['x'], lower = 0}", "lower does not go with choices"),
        ("a = {choices = ['x'], start = 'y'}", "start is 'y', which is none of its choices"),
        ("a = {choices = [1], when = 'b = 1'}", "when must be a table"),
        ("a = {choices = [1], when = {b = 1}}", "unknown variable 'b'"),
        ("a = {lower = 0, upper = 1, step = 0.5, start = 0.1}", "between two of its steps"),
        ("budget = 500", "budget = 500 is not a variable"),
        (f"a = [0, 1{'0' * 400}]", "upper is too large"),
        ("a = {lower = 0, upper = 1, log = 'false'}", "log must be true or false"),
        ("a = {lower = 0, upper = 1, log = true}", "lower bound above 0"),
        ("a = {lower = 0, upper = 1.5, integer = true}", "not a whole number"),
        ("a = {lower = 0, upper = 1, start = 2}", "variable 'a': start is 2.0, outside"),
        ("a = {start = 1, scale = 1}\nb = [0, 1]", "'b' has no scale"),
        ("'=cmd()' = [0, 1]", "should start with a letter"),
        ("a = [0, 1]\na = [0, 2]\n", "line 2"),
        ("a = [0, 1]\n[b]\nlower = 0,5", "line 3"),
        ("a =\xa0[0, 1]", r"'a =\xa0[0, 1]'"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param(SAMPLE.encode("utf-16"), "save it as UTF-8", id="utf-16"),
        pytest.param("#" * (MAX_BYTES + 1), "at most 1,048,576 bytes", id="huge"),
        pytest.param("".join(f"a{i} = [0, 1]\n" for i in range(2001)), "1 to 2000", id="many"),
    ],
)
def test_a_fault_is_named_with_its_file(read, text, cause):
    with pytest.raises(ValueError, match=f"(?s)space.toml: .*{re.escape(cause)}"):
        read(text)


def is_refused_or_usable(read, text):
    try:
        space = read(text)
    except ValueError as error:
        assert "space.toml: " in str(error)
        return
    for point in Optimizer(3, **vars(space), solver="de", seed=0).ask(3):
        for name, variable in space.bounds.items():
            assert variable.lower is None or float(variable.lower) <= point[name]
            assert variable.upper is None or point[name] <= float(variable.upper)
            assert isinstance(point[name], int) == isinstance(variable, Integer)


JUNK = st.binary(max_size=3) | st.text("0123456789.e-[]={},'\n", max_size=3).map(str.encode)
PLACES = st.integers(0, len(SAMPLE))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(PLACES, st.integers(0, 3) | PLACES, JUNK), min_size=1, max_size=2))
def test_a_damaged_file_is_refused_or_usable(read, edits):
    data = bytearray(SAMPLE.encode())
    for start, length, junk in edits:
        data[start : start + length] = junk
    is_refused_or_usable(read, bytes(data))


NUMBER = (st.floats() | st.integers()).map(repr)
ODD = st.sampled_from(["'1'", "[]", "{}", "2020-01-01", "true", "1"])
KEYS = dict.fromkeys(NUMBERS, NUMBER) | dict.fromkeys(FLAGS, st.sampled_from(["true", "false"]))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.fixed_dictionaries({}, optional=KEYS),
    st.just({}) | st.dictionaries(st.sampled_from(list(KEYS)), ODD, max_size=1),
)
def test_any_values_are_refused_or_usable(read, table, odd):
    lines = [f"{key} = {value}" for key, value in (table | odd).items()]
    is_refused_or_usable(read, "\n".join(["b = [0, 1]", "[a]", *lines]))
