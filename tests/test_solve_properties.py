"""The promises, over random spaces, options and ill-behaved objectives."""

import math
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeselect import Integer, Real, solve
from probeselect.solvers import SOLVERS

pytestmark = pytest.mark.filterwarnings("error")


def quick(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


@st.composite
def variables(draw):
    """A variable, and a value that it can take."""
    if draw(st.booleans()):
        kind, value, size = Real, draw(st.floats(-1e9, 1e9)), st.floats(0, 1e12) | st.just(1.0)
    else:
        kind, value, size = Integer, draw(st.integers(-1000, 1000)), st.integers(0, 20)
    below, above = draw(size | st.none()), draw(size | st.none())
    lower = None if below is None else value - below
    log = lower is not None and lower > 0 and draw(st.booleans())
    return kind(lower, None if above is None else value + above, log), value


def scramble(x):
    return zlib.crc32(np.asarray(x, dtype=float).tobytes())


def size(x):
    return max(abs(float(value) - 0.3) for value in x)


def crashing(x):
    return size(x) if scramble(x) % 4 else 1 / 0


OBJECTIVES = [
    size,
    crashing,
    lambda x: float(x[0]),
    lambda x: 0,
    lambda x: 5e-324 * (scramble(x) % 3),
    lambda x: [math.nan, math.inf, -math.inf, 1.7e308, -1.7e308, 0.0][scramble(x) % 6],
    lambda x: math.nan,
    scramble,
]


@st.composite
def problems(draw):
    bounds, x0 = zip(*draw(st.lists(variables(), min_size=1, max_size=4)), strict=True)
    halfspace = {"type": "ineq", "fun": lambda x: x[0] - x0[0] + (x[-1] - x0[-1]) / 2}
    return {
        "f": draw(st.sampled_from(OBJECTIVES)),
        "budget": draw(st.integers(1, 120)),
        "bounds": bounds,
        "x0": draw(st.sampled_from([None, x0])),
        "scale": draw(st.sampled_from([None, None, 1e-3, 1e3])),
        "seed": draw(st.integers(0, 2**70)),
        "maximize": draw(st.booleans()),
        "noisy": draw(st.sampled_from([None, None, None, True])),
        "constraints": draw(st.sampled_from([None, None, halfspace])),
        "workers": draw(st.sampled_from([1, 1, 3])),
        "catch": ZeroDivisionError,
        **draw(st.sampled_from([{}, {"selector": "classic"}, *({"solver": s} for s in SOLVERS)])),
    }


def run(problem, **changes):
    """The result, and the points at which the objective was called."""
    calls = []

    def f(x):
        calls.append(x.copy())
        return problem["f"](x)

    with ThreadPoolExecutor(3) as pool:
        executor = pool if problem["workers"] > 1 else None
        return solve(**problem | {"f": f, "executor": executor} | changes), calls


def assert_same(first, second):
    assert np.array_equal(first.history.x, second.history.x)
    assert np.array_equal(first.history.fun, second.history.fun, equal_nan=True)
    assert np.array_equal([*first.x, first.fun], [*second.x, second.fun], equal_nan=True)


@quick(80)
@given(problems())
def test_a_run_keeps_its_promises(problem):
    result, calls = run(problem)
    assert len(calls) == result.nfev <= problem["budget"]
    for variable, column in zip(problem["bounds"], np.transpose(calls), strict=False):
        assert np.isfinite(column).all()
        assert variable.lower is None or column.min() >= variable.lower
        assert variable.upper is None or column.max() <= variable.upper
        assert isinstance(variable, Real) or (column == column.round()).all()
    if problem["constraints"]:
        assert all(problem["constraints"]["fun"](x) >= 0 for x in calls)
    if problem["x0"]:
        assert result.history.x[0].tolist() == list(problem["x0"])
    if all(isinstance(v, Integer) for v in problem["bounds"]) and not problem["noisy"]:
        new = result.history.x[result.history.solver != "repeat"]
        assert len(np.unique(new, axis=0)) == len(new)
    assert result.success == (result.nfail < result.nfev)
    if result.success:
        assert result.fun == problem["f"](result.x)
    if result.success and not problem["noisy"]:
        values = result.history.fun[np.isfinite(result.history.fun)]
        assert result.fun == (values.max() if problem["maximize"] else values.min())


@quick(30)
@given(problems(), st.floats(0, 1))
def test_a_journal_cut_at_any_byte_resumes_to_the_unbroken_run(problem, share):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "journal"
        unbroken, _ = run(problem, checkpoint=path)
        text = path.read_bytes()
        text = text[: round(share * len(text))]
        path.write_bytes(text)
        finished = sum(
            line.startswith(b'{"n"') and line.endswith(b"}") for line in text.split(b"\n")
        )
        resumed, calls = run(problem, checkpoint=path)
        assert_same(resumed, unbroken)
        assert len(calls) - (unbroken.nfev - finished) in (0, 1)
        assert_same(run(problem, checkpoint=path)[0], unbroken)


@quick(80)
@given(st.floats(0, 1), st.integers(0, 300), st.binary(max_size=4), st.booleans())
def test_a_damaged_journal_is_refused_intact_or_recovered(share, length, junk, whole_lines):
    problem = {"f": size, "budget": 15, "bounds": [(-1, 1)] * 2, "solver": "cma", "seed": 1}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "journal"
        solve(**problem, checkpoint=path)
        text = path.read_bytes()
        start = round(share * len(text))
        if whole_lines:
            lines = text.splitlines(keepends=True)
            lines.insert(length % len(lines), lines[round(share * (len(lines) - 1))])
            del lines[sum(junk) % len(lines)]
            damaged = b"".join(lines)
        else:
            damaged = text[:start] + junk + text[start + length :]
        path.write_bytes(damaged)
        try:
            result = solve(**problem, checkpoint=path)
        except ValueError as error:
            assert "journal" in str(error)
            assert path.read_bytes() == damaged
        else:
            assert result.nfev == 15
            assert result.history.fun.tolist() == [size(x) for x in result.history.x]
            assert_same(solve(**problem, checkpoint=path), result)
