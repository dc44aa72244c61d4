"""Carrying on from a journal that is too long to replay."""

import numpy as np
import pytest

from probeselect import Integer, Optimizer, Outputs, solve
from probeselect.journal import checkpoint, resuming
from probeselect.journal.entries import Note, encode

BOX = [(-5, 5)] * 3


@pytest.fixture
def path(tmp_path, monkeypatch):
    for module in (resuming, checkpoint):
        monkeypatch.setattr(module, "MOST_REPLAYED", 50)
    return tmp_path / "run.journal"


def wells(x):
    return float(((x**2 - 4) ** 2 + x).sum())


def on_a_sphere(x):
    return Outputs(x @ [1, 2, 3], equalities=x @ x - 9, constraints=x[0] - 1)


def noisy():
    rng = np.random.default_rng(0)
    return lambda x: wells(x) + rng.normal()


def far_off(x):
    return float((((x - [1, 3e4, 2e-3]) / [1, 1e4, 1e-3]) ** 2).sum())


@pytest.mark.parametrize(
    ("f", "options"),
    [
        (wells, {"bounds": BOX}),
        (wells, {"bounds": BOX, "selector": "classic"}),
        (wells, {"bounds": [Integer(-2, 2)] * 3}),
        (on_a_sphere, {"bounds": BOX}),
        (noisy(), {"bounds": BOX}),
        (far_off, {"bounds": [(-1e9, 1e9)] * 3}),
    ],
)
def test_a_finished_run_reopens_with_its_result_and_can_go_on(path, f, options):
    first, again = (solve(f, 300, **options, seed=1, checkpoint=path) for _ in range(2))
    assert (again.fun, again.x.tolist(), again.success) == (first.fun, first.x.tolist(), True)
    assert again.decisions[: len(first.decisions)] == first.decisions
    assert again.message == first.message
    assert [o.fun for o in again.optima] == [o.fun for o in first.optima]
    longer = solve(f, 340, **options, checkpoint=path)
    assert longer.history.fun[:300].tolist() == first.history.fun.tolist()
    assert longer.nfev == 340 or longer.ending == "Evaluated every point of the space."


def test_the_opening_is_not_made_again(path):
    first = solve(wells, 200, BOX, selector="schedule", seed=1, checkpoint=path)
    later = solve(wells, 230, BOX, selector="schedule", checkpoint=path)
    assert later.history.solver[200] != first.history.solver[0]
    assert later.decisions[len(first.decisions)].nfev in (200, 201)


@pytest.mark.parametrize("solver", [None, "cma", "trust", "de"])
def test_a_descent_goes_on(path, solver):
    def valley(x):
        return float((100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum())

    first = solve(valley, 55, BOX, solver=solver, seed=1, checkpoint=path)
    assert solve(valley, 400, BOX, solver=solver, checkpoint=path).fun < first.fun / 2


def test_what_follows_a_restoring_is_replayed(path):
    def carry_on(*counts):
        for count in counts:
            with Optimizer(140, BOX, seed=1, checkpoint=path) as optimizer:
                while optimizer.run.count < count:
                    points = optimizer.ask(1)
                    optimizer.tell(points, [wells(points[0])])
        path.unlink()
        return optimizer.result().history.x

    assert np.array_equal(carry_on(100, 140), carry_on(100, 110, 125, 140))


def test_points_that_were_out_can_be_told_or_are_handed_out_again(path):
    with Optimizer(70, BOX, seed=1, workers=4, checkpoint=path) as optimizer:
        straggler = optimizer.ask(1)
        for _ in range(15):
            points = optimizer.ask(4)
            optimizer.tell(points, list(map(wells, points)))
        out = optimizer.ask(3)
    for told in (straggler[0], out[1]):
        with Optimizer(70, BOX, workers=4, checkpoint=path) as optimizer:
            optimizer.tell(told, wells(told))
    with Optimizer(70, BOX, workers=4, checkpoint=path) as optimizer:
        rest = optimizer.ask(99)
        optimizer.tell(rest, list(map(wells, rest)))
    assert np.array_equal(rest[:2], out[[0, 2]])
    assert (len(rest), optimizer.result().nfev) == (8, 70)


def test_a_journal_without_notes_or_with_strange_ones_resumes(path):
    first = solve(wells, 100, BOX, seed=1, checkpoint=path)
    lines = [line for line in path.read_bytes().splitlines(True) if b'"note"' not in line]
    strange = [
        Note("later", {"seed": 1}),
        Note("decision", {}),
        Note("axes", {"axes": [{"a": 1}], "rescaled": True}),
    ]
    path.write_bytes(b"".join([*lines, *map(encode, strange)]))
    result = solve(wells, 150, BOX, checkpoint=path)
    assert result.nfev == 150
    assert result.fun <= first.fun
