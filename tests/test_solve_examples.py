"""The examples of `solve`, the docstrings' examples, and the measurements of real work."""

import doctest
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.optimize import minimize

from probeselect import optimizer, scipy_adapter, solving
from probeselect.benchmarks.suites import constrained

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_ode_example_recovers_the_rates():
    names = runpy.run_path(str(EXAMPLES / "fit_ode.py"))
    assert names["result"].x == pytest.approx(names["TRUTH"], rel=0.15)
    assert names["result"].fun <= sum(names["misfit"](names["TRUTH"]).residuals ** 2)


def test_the_truss_example_finds_the_lightest_design_within_its_limits(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = ["sh", EXAMPLES / "truss" / "design.sh", "--json", "--quiet"]
    output = subprocess.check_output(script, cwd=tmp_path, env=os.environ | {"PATH": path})
    result = json.loads(output)
    kept = json.loads((tmp_path / result["folders"]["best"] / "result.json").read_text())
    assert kept == {"fun": result["fun"], **result["outputs"]}
    assert max(kept["constraints"]) <= 0
    # SciPy's SLSQP, started near it, finds 40.635 kg.
    assert result["fun"] == pytest.approx(40.635, rel=1e-3)


def test_the_tuning_example_finds_a_good_model(capsys):
    runpy.run_path(str(EXAMPLES / "tune_sklearn.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.94


@pytest.mark.parametrize("module", [optimizer, scipy_adapter, solving])
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried > failed == 0


@pytest.mark.parametrize("name", constrained.DESIGNS)
def test_each_designs_best_known_cost_is_what_another_method_finds(name):
    design = constrained.DESIGNS[name]
    limits = {"type": "ineq", "fun": lambda x: [-value for value in design.excess(x)]}
    start = solving.solve(design.cost, 60, design.bounds, constraints=limits, seed=1).x
    found = minimize(
        lambda x: design.cost(x) / design.best,
        start,
        method="SLSQP",
        bounds=design.bounds,
        constraints=limits,
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert found.fun == pytest.approx(1, abs=1e-6)
