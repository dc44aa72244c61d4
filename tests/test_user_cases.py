"""Faults that users of other optimisers have reported, for every solver."""

import math
import subprocess
import sys
import threading

import numpy as np
import pytest

from probeselect import Integer, Real, solve
from probeselect.solvers import SOLVERS

pytestmark = pytest.mark.filterwarnings("error")

BOX = [(-5, 5)] * 2
# These budgets would take gp a minute. The contract and its own tests hold it to the like.
CHOICES = {"default": {}, **{name: {"solver": name} for name in SOLVERS if name != "gp"}}


@pytest.fixture(params=CHOICES)
def run(request):
    def run(f, budget, bounds=BOX, **options):
        return solve(f, budget, bounds, **{"seed": 1, **CHOICES[request.param], **options})

    return run


def bowl(x):
    return float(((x - 1.5) ** 2).sum())


@pytest.mark.parametrize("failure", [math.nan, math.inf, -math.inf])
def test_the_finite_optimum_is_found_when_half_the_box_fails_with_centre_and_x0(run, failure):
    result = run(lambda x: bowl(x) if x[0] > 0.5 else failure, 2000, x0=[0, 0], target=1e-4)
    assert 0 <= result.fun <= 1e-4
    assert result.nfail == np.sum(result.history.x[:, 0] <= 0.5) > 0


def test_failing_everywhere_is_no_success(run):
    result = run(lambda x: math.nan, 150)
    assert not result.success
    assert "All 150 evaluations failed" in result.message


@pytest.mark.parametrize("f", [lambda x: 0.0, lambda x: math.floor(bowl(x))], ids=["flat", "steps"])
def test_flat_objectives_use_the_whole_budget(run, f):
    result = run(f, 400)
    assert (result.nfev, result.fun) == (400, 0)


@pytest.mark.parametrize(("factor", "offset"), [(1e-18, 0), (1e150, 0), (1, 1e6)])
def test_the_size_of_the_values_does_not_matter(run, factor, offset):
    result = run(lambda x: factor * bowl(x) + offset, 3000, target=factor * 1e-8 + offset)
    assert result.ending == "Reached the target."


def test_multiplying_by_a_power_of_two_gives_the_identical_run(run):
    plain, scaled = run(bowl, 150), run(lambda x: bowl(x) * 2.0**-40, 150)
    assert np.array_equal(plain.history.x, scaled.history.x)


@pytest.mark.parametrize("kind", [np.float32, int, np.int64, lambda v: np.array([v]), np.array])
def test_any_kind_of_number_is_a_value(kind):
    result = solve(lambda x: kind(7.0), 5, BOX)
    assert type(result.fun) is float
    assert result.fun == 7


@pytest.mark.parametrize("value", [None, "1.5", [1.0, 2.0], 1j, {}])
def test_what_is_no_number_is_an_error_naming_value_and_point(value):
    with pytest.raises(ValueError, match="one real number") as caught:
        solve(lambda x: value, 5, BOX, x0=[1.25, 2.5])
    assert repr(value) in str(caught.value)
    assert "1.25" in str(caught.value)


@pytest.mark.parametrize("batch", [False, True])
def test_the_objective_may_overwrite_or_keep_its_argument(run, batch):
    kept = []

    def clean(x):
        return ((x - 1.5) ** 2).sum(axis=-1)

    def vandal(x):
        value = clean(x)
        kept.append(x)
        for earlier in kept[-3:]:
            earlier[...] = 99
        return value

    expected, result = run(clean, 60, batch=batch), run(vandal, 60, batch=batch)
    assert np.array_equal(result.history.x, expected.history.x)
    assert np.array_equal(result.x, expected.x)


@pytest.mark.parametrize("kind", [RuntimeError, KeyboardInterrupt, StopIteration])
def test_an_exception_comes_out_with_the_run_so_far(run, kind):
    values = []

    def f(x):
        if len(values) == 23:
            raise kind
        values.append(bowl(x))
        return values[-1]

    with pytest.raises(kind) as caught:
        run(f, 100)
    assert caught.value.result.history.fun.tolist() == values
    assert caught.value.result.fun == min(values)


@pytest.mark.parametrize("budget", [1, 2, 7, 1e2])
def test_the_budget_is_met_exactly(run, budget):
    calls = []
    result = run(lambda x: calls.append(x) or bowl(x), budget)
    assert len(calls) == result.nfev == budget


@pytest.mark.parametrize("budget", [0, -1, 2.5, True, "10", None, math.inf, math.nan, 1e9])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(ValueError, match="budget must be a whole number"):
        solve(pytest.fail, budget, BOX)


def test_one_variable(run):
    assert run(bowl, 1000, [(-5, 5)], target=1e-8).fun <= 1e-8
    assert run(lambda x: -abs(x[0]), 200, [(-5, 5)]).fun == -5


def test_equal_bounds_hold_a_variable_exactly(run):
    result = run(bowl, 1000, [(0.1, 0.1), (-5, 5)], target=1.4**2 + 1e-6)
    assert set(result.history.x[:, 0]) == {0.1}
    assert result.x[1] == pytest.approx(1.5, abs=2e-3)


def test_with_every_variable_fixed_there_is_one_evaluation(run):
    result = run(bowl, 100, [(1, 1), Integer(2, 2)])
    assert (result.nfev, result.fun, result.success) == (1, 0.5, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(0, 1), (2, 1)]}, "variable 1: the lower bound"),
        ({"bounds": {"a": (0, 1), "b": (math.nan, 1)}}, "variable 'b'"),
        ({"bounds": BOX, "x0": [0, 6]}, "variable 1: x0 is 6"),
        ({"bounds": BOX, "x0": [0, math.nan]}, "variable 1: x0 is nan"),
        ({"bounds": BOX, "x0": [0]}, "variable 1 has none"),
        ({"bounds": BOX, "x0": [0, 0, 0]}, "3 values for 2 variables"),
        ({"bounds": (0, 1)}, "variable 0: expected a .low, high. pair"),
        ({"bounds": {"kernel": ["linear", "rbf"]}}, "Categorical"),
        ({"bounds": [Real(0, 1, log=True)]}, "variable 0: log=True needs"),
        ({"bounds": [Integer(0, 2.5)]}, "variable 0: the bound 2.5"),
        ({"bounds": [(0, 1)] * 2001}, "1 to 2000 variables"),
        ({}, "add bounds="),
    ],
)
def test_a_bad_space_is_refused_by_name_before_any_evaluation(options, message):
    with pytest.raises(ValueError, match=message):
        solve(pytest.fail, 10, **options)


def test_unequal_ranges_are_solved_as_equal_ones(run):
    low, size = np.array([0, 500]), np.array([1e-6, 19500])
    bounds = list(zip(low, low + size, strict=True))
    result = run(lambda x: bowl((x - low) / size * 10 - 5), 3000, bounds, target=1e-8)
    assert result.fun <= 1e-8


def test_an_optimum_in_a_corner_is_reached_from_inside(run):
    bounds = [(0.1, 0.7), (-3.3, 1e3 / 3)]
    result = run(lambda x: x[0] - x[1] / 500, 2000, bounds, target=0.1 - 1e3 / 3 / 500)
    assert result.x.tolist() == pytest.approx([0.1, 1e3 / 3], rel=1e-14)
    lower, upper = np.transpose(bounds)
    assert ((lower <= result.history.x) & (result.history.x <= upper)).all()


@pytest.mark.parametrize(
    "space",
    [
        {"bounds": None, "x0": [0, 0], "scale": 1},
        {"bounds": [(0, None), (-math.inf, math.inf)]},
        {"bounds": [(None, 5000), (None, None)], "x0": [1, 1]},
    ],
)
def test_an_optimum_far_out_on_an_open_side_is_found(run, space):
    assert run(lambda x: bowl(x - [3000, -4000]), 6000, target=1e-2, **space).fun <= 1e-2


@pytest.mark.parametrize("bound", [1e300, sys.float_info.max, math.inf, 10**400], ids="abcd")
def test_huge_bounds_and_a_bottomless_objective_do_not_overflow(run, bound):
    result = run(lambda x: float(x[0]), 200, [(-bound, bound)] * 2)
    assert np.isfinite(result.history.x).all()
    assert result.fun < 0


def test_x0_comes_first_and_the_result_is_never_worse(run):
    x0 = [0.1 + 0.2, -1 / 3]
    result = run(lambda x: 0.0 if x.tolist() == x0 else 1 + bowl(x), 60, x0=x0)
    assert result.history.x[0].tolist() == result.x.tolist() == x0


def test_seed_zero_is_a_seed_like_any_other(run):
    first, again, other = (run(bowl, 60, seed=seed).history.x for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_log_scale_spans_decades_and_is_never_guessed(run):
    def f(x):
        return (math.log10(x[0]) + 7) ** 2

    assert run(f, 1000, [Real(1e-9, 1, log=True)], target=1e-6).fun <= 1e-6
    assert run(f, 1, [(1e-9, 1)]).x[0] > 1e-3


def test_fun_is_the_objective_at_x(run):
    def rugged(x):
        return bowl(x) + math.sin(40 * x[0])

    result = run(rugged, 200)
    assert result.fun == rugged(result.x) == result.history.fun.min()


def test_runs_in_two_threads_do_not_interfere(run):
    together, results = threading.Barrier(2, timeout=60), {}

    def f(x):
        together.wait()
        return bowl(x)

    def work(seed):
        results[seed] = run(f, 80, seed=seed)

    threads = [threading.Thread(target=work, args=(seed,)) for seed in (1, 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for seed in (1, 2):
        assert np.array_equal(results[seed].history.x, run(bowl, 80, seed=seed).history.x)


SIDE_EFFECTS = """
import io, logging, os, pickle, random, threading, warnings
import numpy as np, psutil

handler = logging.StreamHandler(io.StringIO())
logging.root.addHandler(handler)

def state():
    return dict(
        numpy=pickle.dumps(np.random.get_state()), random=random.getstate(), errors=np.geterr(),
        printing=np.get_printoptions(), filters=list(warnings.filters), files=os.listdir(),
        handlers=list(logging.root.handlers), level=logging.root.level, closed=handler._closed,
        threads=threading.enumerate(), children=psutil.Process().children(recursive=True),
    )

before = state()
from probeselect import solve
from probeselect.solvers import SOLVERS

f, box = lambda x: float(x @ x), [(-1, 2)] * 3
solve(f, 300, box)
for name in SOLVERS:
    solve(f, 100, box, solver=name)
solve(f, 30, box, constraints={"type": "ineq", "fun": lambda x: x.sum() - 3})
solve(f, 10, box, workers=2, checkpoint="journal")
os.remove("journal")
changed = [name for name, value in state().items() if value != before[name]]
assert not changed, changed
"""


def test_the_callers_process_is_left_as_it_was(tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", SIDE_EFFECTS], cwd=tmp_path, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
