"""A JSON object at the end of a program's output."""

import json
import re

import numpy as np
import pytest

from probeselect.cli.program.command import Command
from probeselect.cli.program.printed import read_printed
from probeselect.cli.program.program import Program

OBJECT = {
    "fun": 2,
    "constraints": [[-1.5, 3], [0, 1e-9]],
    "equalities": 0.25,
    "info": {"note": "}\n{", "modes": [{"fun": 7}, {}]},
}


@pytest.mark.parametrize("log", ["", "step 1 {\n3.5\n", '{"fun": 9}\n{broken\n', "50%\r"])
@pytest.mark.parametrize("indent", [None, 0, 2, "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_last_object_is_read(log, indent, newline):
    outputs = read_printed(log + json.dumps(OBJECT, indent=indent).replace("\n", newline))
    assert (outputs.fun, outputs.residuals, outputs.info) == (2, None, OBJECT["info"])
    assert outputs.constraints.tolist() == [-1.5, 3, 0, 1e-9]
    assert outputs.equalities.tolist() == [0.25]


@pytest.mark.parametrize("log", [json.dumps(OBJECT, indent=2), "{'a': 1}\ndone,", "{\n"])
def test_a_number_after_other_braces_is_the_value(log):
    assert read_printed(f"{log}\n1.5") == 1.5


def test_many_residuals_come_through_a_pipe(tmp_path):
    residuals = np.random.default_rng(0).normal(size=50_000).tolist()
    (tmp_path / "out").write_text(json.dumps({"residuals": residuals}, indent=4))
    program = Program(Command(["sh", "-c", f"seq 99999; cat '{tmp_path}/out'", "{x}"], ["x"]))
    assert program({"x": 1}).residuals.tolist() == residuals


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"fun": 1, "constraint": [1]}', "did you mean 'constraints'?"),
        ('{"Residuals": [1]}', "did you mean 'residuals'?"),
        ('{"loss": 1}', "did you mean 'fun'?"),
        ('{"fun": 1, "mass": 2}', "goes into 'info'"),
        ('{"constraints": [1]}', "neither 'fun' nor"),
        ('{"residuals": []}', "neither 'fun' nor"),
        ('{"fun": null}', "'fun' is null"),
        ('{"fun": "1"}', """'fun' is "1", not"""),
        ('{"fun": [1, 2]}', "'fun' must be one number"),
        ('{"fun": 1, "fun": 2}', "'fun' twice"),
        ('{"residuals": [1, NaN]}', "'residuals' at index 1 is NaN"),
        ('{"residuals": [1, null]}', "'residuals' at index 1 is null"),
        ('{"residuals": [1e999]}', "is Infinity"),
        ('{"fun": 1, "constraints": null}', "'constraints' is null"),
        ('{"fun": 1, "constraints": [true]}', "is true"),
        ('{"fun": 1, "info": [1]}', "'info' must be an object"),
        ('{"fun": 1}\n{"fun": -nan}', "not valid JSON: Expecting value at '-nan}'"),
        ("{'fun': 1}", "double quotes"),
        ('{"fun": 1}\nresult: {"fun": 2}', "no JSON object that starts a line"),
        ('{"residuals": [\n1.0,\n2.0', "breaks off"),
        ('{"fun": 1}\ndone', "'done'"),
        pytest.param('{"fun": ' + "[" * 100_000 + "}", "too deeply", id="deep"),
        ("1\0.\x005\0", "UTF-16"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read_printed(text)
