"""The options of `solve`, its result, and `Optimizer`."""

import copy
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

from probeselect import Integer, Optimizer, solve, watch
from probeselect.results import history

BOX = [(-5, 5)] * 3


def bowl(x):
    return float(((x - 1.5) ** 2).sum())


def drive(optimizer):
    while not optimizer.done:
        points = optimizer.ask()
        optimizer.tell(points, [bowl(x) for x in points])
    return optimizer.result()


def test_a_drawn_seed_repeats_the_run():
    first = solve(bowl, 60, BOX)
    assert np.array_equal(solve(bowl, 60, BOX, seed=first.seed).history.x, first.history.x)


def test_maximising_mirrors_minimising_and_stops_at_the_target():
    low = solve(bowl, 2000, BOX, seed=1, target=0.01)
    high = solve(lambda x: -bowl(x), 2000, BOX, seed=1, target=-0.01, maximize=True)
    assert np.array_equal(low.history.fun, -high.history.fun)
    assert high.fun == -low.fun == high.history.fun[-1]
    assert low.history.fun[-1] == low.history.fun[-2] <= 0.01 < low.history.fun[:-2].min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "cmaa"}, "did you mean 'cma'"),
        ({"solver": "cma", "selector": "classic"}, "not both"),
        ({"seed": -1}, "seed"),
        ({"target": math.nan}, "target"),
        ({"time_limit": 0}, "time_limit"),
        ({"maximize": "false"}, "maximize"),
        ({"workers": 0}, "workers"),
        ({"executor": 4}, "executor"),
        ({"catch": ValueError()}, "catch"),
        ({"catch": KeyboardInterrupt}, "catch"),
        ({"callback": 3}, "callback"),
        ({"checkpoint": True}, "checkpoint"),
        ({"scale": 0}, "scale"),
        ({"warm_start": [([9, 9, 9], 1.0)]}, "no feasible point"),
        ({"warm_start": [1.0, 2.0]}, "pairs"),
    ],
)
def test_a_bad_option_is_refused_before_any_evaluation(options, message):
    with pytest.raises(ValueError, match=message):
        solve(pytest.fail, 10, BOX, **options)


def test_batches_give_the_same_run():
    batched = solve(lambda xs: [bowl(x) for x in xs], 100, BOX, seed=1, batch=True)
    assert np.array_equal(batched.history.x, solve(bowl, 100, BOX, seed=1).history.x)
    with pytest.raises(ValueError, match="a value for each of its"):
        solve(np.sum, 100, BOX, solver="cma", batch=True)


def test_a_caught_exception_is_a_failure_that_keeps_its_text():
    def f(x):
        if x[0] < 0:
            raise ArithmeticError("diverged\n" + "." * 10_000 + "at step 7")
        return bowl(x)

    result = solve(f, 100, BOX, seed=1, solver="cma", catch=ArithmeticError)
    failed = result.history.x[:, 0] < 0
    assert result.nfail == failed.sum() > 0
    assert set(result.history.error[~failed]) == {""}
    (text,) = set(result.history.error[failed])
    assert text.startswith("ArithmeticError: diverged")
    assert text.endswith("at step 7")
    assert len(text) < 5000
    with pytest.raises(ArithmeticError):
        solve(f, 100, BOX, seed=1, solver="cma", catch=KeyError)


def test_the_callback_follows_scipys_convention():
    results, points = [], []

    def callback(intermediate_result):
        results.append(intermediate_result)
        if intermediate_result.nfev == 13:
            raise StopIteration

    result = solve(bowl, 100, BOX, seed=1, callback=callback)
    assert (result.nfev, result.success, result.ending) == (13, True, "Stopped by the callback.")
    assert [len(r.history.fun) for r in results] == list(range(1, 14))
    assert [r.fun for r in results] == np.minimum.accumulate(result.history.fun).tolist()
    result = solve(bowl, 100, BOX, callback=lambda x: points.append(x) or len(points) == 5)
    assert result.nfev == 5
    assert np.array_equal(points[-1], result.x)


def test_a_callback_that_raises_loses_no_value_of_a_batch():
    with pytest.raises(ZeroDivisionError) as caught:
        solve(lambda xs: xs[:, 0], 100, BOX, solver="de", batch=True, callback=lambda x: 1 / 0)
    assert caught.value.result.nfev == 9


def test_no_evaluation_starts_after_the_time_limit(monkeypatch):
    calls = []
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: 60 * len(calls)))
    result = solve(lambda x: calls.append(x) or bowl(x), 100, BOX, time_limit=290)
    assert (result.nfev, result.ending) == (5, "Reached the time limit.")


def test_progress_shows_the_best_value_and_the_solver_on_stderr(capsys):
    result = solve(bowl, 30, BOX, solver="de", progress=True, noisy=False)
    out, err = capsys.readouterr()
    assert not out
    assert "30/30" in err
    assert f"best {result.fun:.6g}, de" in err


def test_the_history_becomes_a_frame_whatever_the_variables_are_called():
    bounds = {"fun": (0, 1), "x_fun": (2, 3), "depth": Integer(1, 9)}
    result = solve(lambda x: x["fun"] + x["depth"], 20, bounds)
    frame = result.history.to_frame()
    assert list(frame) == ["x_x_fun", "x_fun", "depth", "fun", "solver", "error"]
    assert frame.index.tolist() == list(range(1, 21))
    assert frame["depth"].dtype.kind == "i"
    assert (frame["fun"] == frame["x_x_fun"] + frame["depth"]).all()


def test_a_history_past_its_memory_bound_keeps_every_value(monkeypatch):
    monkeypatch.setattr(history, "MAX_POINT_BYTES", 10 * 3 * 8)
    result = solve(bowl, 100, BOX, seed=1)
    assert (len(result.history.x), len(result.history.fun)) == (10, 100)
    assert result.fun == bowl(result.x)
    assert result.history.to_frame()["x0"].count() == 10
    assert solve(bowl, 1, BOX, warm_start=result).fun == pytest.approx(result.fun)


@pytest.mark.parametrize("f", [bowl, lambda x: bowl(x) - 80, lambda x: 1, lambda x: math.nan])
def test_the_plot_has_a_colour_for_each_solver_and_marks_the_decision(f):
    result = solve(f, 600, BOX, seed=1, selector="classic")
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    dots = {line.get_label(): line for line in ax.lines if line.get_marker() == "."}
    assert set(dots) == set(result.history.solver)
    assert len({line.get_color() for line in dots.values()}) == len(dots)
    assert ax.collections[0].get_segments()[0][0, 0] == result.decisions[0].nfev


@pytest.mark.parametrize(
    "choice", [{}, {"selector": "classic"}, {"solver": "cma"}, {"solver": "de"}, {"solver": "pso"}]
)
def test_a_warm_start_carries_on_from_earlier_work(choice):
    def valley(x):
        return float((x - 1.5) ** 2 @ [1, 10, 100])

    earlier = solve(valley, 300, BOX, seed=1, solver="cma")
    result = solve(valley, 150, BOX, seed=2, warm_start=earlier, **choice)
    assert result.history.x[0] == pytest.approx(earlier.x)
    assert result.nfev == 150
    assert result.fun < earlier.fun / 2


def test_stale_warm_values_do_not_mislead():
    pairs = [([-4, -4, -4], -1000.0), ([0, 0, 0], -999.0), ([7, 0, 0], -2000.0)]
    result = solve(bowl, 1500, BOX, seed=1, warm_start=pairs, target=1e-6)
    assert result.history.x[0] == pytest.approx([-4, -4, -4])
    assert 0 <= result.fun <= 1e-6


def test_a_warm_start_matches_variables_by_name(tmp_path):
    def f(x):
        return x["a"] - x["b"]

    earlier = solve(f, 30, {"a": (0, 1), "b": (2, 3)}, checkpoint=tmp_path / "journal")
    for source in (earlier, earlier.history, tmp_path / "journal"):
        result = solve(f, 1, {"b": (2, 3), "a": (0, 1)}, warm_start=source)
        assert result.x == pytest.approx(earlier.x)


def test_the_optimizer_makes_the_run_that_solve_makes():
    driven = drive(Optimizer(200, BOX, seed=1))
    assert np.array_equal(driven.history.x, solve(bowl, 200, BOX, seed=1).history.x)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda o: pickle.loads(pickle.dumps(o))])
@pytest.mark.parametrize("options", [{}, {"noisy": True}, {"bounds": [Integer(0, 9), (0, 1)]}])
def test_a_copy_of_the_optimizer_continues_identically(clone, options):
    optimizer = Optimizer(150, **{"bounds": BOX, "seed": 1, **options})
    points = optimizer.ask(30)
    optimizer.tell(points[:20], [bowl(x) for x in points[:20]])
    twin = clone(optimizer)
    for each in (optimizer, twin):
        each.tell(points[20:], [bowl(x) for x in points[20:]])
    assert np.array_equal(drive(twin).history.x, drive(optimizer).history.x)


def test_values_may_come_late_and_out_of_order():
    optimizer, rng = Optimizer(1500, BOX, seed=1, workers=5, target=1e-4), np.random.default_rng(0)
    running = list(optimizer.ask(5))
    while not optimizer.done:
        point = running.pop(rng.integers(len(running)))
        optimizer.tell(point, bowl(point))
        running.extend(optimizer.ask(1))
    assert optimizer.result().fun <= 1e-4


def test_ask_gives_all_that_is_wanted_until_the_budget_is_handed_out():
    optimizer = Optimizer(50, BOX)
    assert [len(optimizer.ask(n)) for n in (1, 33, 33, 1)] == [1, 33, 16, 0]
    assert not optimizer.done


def test_values_may_come_lazily_as_from_an_executors_map():
    optimizer = Optimizer(50, BOX)
    points = optimizer.ask(3)
    optimizer.tell(points, map(sum, points))
    assert optimizer.result().history.fun.tolist() == [sum(x) for x in points]


def test_a_wrong_tell_takes_nothing():
    optimizer = Optimizer(50, BOX)
    points = optimizer.ask(2)
    for wrong, values in [([points[0]] * 2, [1, 2]), (points, [1]), (points, [1, None])]:
        with pytest.raises(ValueError, match=r"not waiting|1 values for 2|real number"):
            optimizer.tell(wrong, values)
    optimizer.tell(points.tolist(), [1, 2])
    assert optimizer.result().history.fun.tolist() == [1, 2]
