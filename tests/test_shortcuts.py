"""Work that is done in bulk gives what it would give piece by piece."""

import numpy as np
import pytest

from probeselect import Integer, Optimizer, solve
from probeselect.solvers.numerics.lines import Lines


def bumpy(x):
    return float(x @ x + np.cos(5 * x).sum())


@np.errstate(all="ignore")
def test_a_line_is_searched_as_it_would_be_alone():
    rng, count = np.random.default_rng(1), 6
    # On a coarse grid, places recur and the lines get different numbers of samples.
    places, heights = rng.integers(1, 9, (8, count)) / 10, rng.random((8, count))
    heights[heights > 0.9] = np.inf

    def plans(columns):
        lines = Lines(np.full(count, 0.45)[columns])
        for sample in zip(places[:, columns], heights[:, columns], strict=True):
            lines.add(*sample)
        scaled, _ = lines.scaled()
        bounds = np.zeros(count)[columns], np.ones(count)[columns]
        openings = lines.openings(scaled + 0.1, *bounds)
        return np.array([lines.counts, openings, *lines.dips(scaled, cutting=True)])

    together = plans(slice(None))
    assert len(set(together[0])) > 1
    np.testing.assert_array_equal(together, np.hstack([plans([i]) for i in range(count)]))


def test_values_told_together_give_the_run_of_values_told_singly():
    bounds = [(-4, 5)] * 4
    optimizer = Optimizer(150, bounds, seed=1)
    while not optimizer.done:
        points = optimizer.ask()
        optimizer.tell(points, [bumpy(x) for x in points])
    singly = solve(bumpy, 150, bounds, seed=1)
    np.testing.assert_array_equal(optimizer.result().history.x, singly.history.x)


def test_a_told_dict_may_have_any_order_but_needs_every_variable():
    optimizer = Optimizer(5, {"a": (0, 1), "b": Integer(2, 9), "c": (10, 11)}, seed=1)
    (point,) = optimizer.ask(1)
    assert [type(value) for value in point.values()] == [float, int, float]
    with pytest.raises(ValueError, match="no value for variable 'c'"):
        optimizer.tell({"a": point["a"], "b": point["b"]}, 1.0)
    optimizer.tell(dict(reversed(point.items())), 1.0)
    assert optimizer.result().x == point
