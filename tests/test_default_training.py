from itertools import islice

import numpy as np

from probeselect.benchmarks.default.__main__ import main
from probeselect.benchmarks.default.branches import record_branches
from probeselect.benchmarks.default.fitting import fit
from probeselect.benchmarks.default.lessons import FIRST_INSTANCE, Lesson, lessons
from probeselect.benchmarks.default.recording import Branches
from probeselect.benchmarks.suites import load_suite
from probeselect.benchmarks.suites.generated import HELD_OUT
from probeselect.models import load_selector
from probeselect.models.adaptive.selector import SCHEDULE


def test_lessons_keep_away_from_the_test_problems():
    recipes = [
        lesson.recipe for lesson in [*islice(lessons(False), 150), *islice(lessons(True), 150)]
    ]
    assert min(recipe.instance for recipe in recipes) == FIRST_INSTANCE
    assert not {recipe.family for recipe in recipes} & set(HELD_OUT)
    assert {recipe.name.split("/")[0] for recipe in recipes} == {
        "generated",
        "bbob-disguised",
        "manyaffine-disguised",
    }
    assert np.mean([recipe.dimension <= 10 for recipe in recipes]) > 0.8


def test_branches_show_what_each_choice_earns():
    (rosenbrock,) = load_suite("bbob", functions=[9], dims=[2], instances=[1])
    record = record_branches(SCHEDULE, Lesson(rosenbrock, [0]))
    last = record["contest"] == record["contest"].max()
    scores = dict(zip(record["solver"][last], record["score"][last], strict=True))
    assert record["solver"][record["scheduled"]].tolist() == ["bfgs"] * 3
    assert 1 >= scores["bfgs"] > 0.9 > scores["lqcma"] >= 0


def test_the_model_learns_when_a_departure_pays():
    rng = np.random.default_rng(0)
    sign = np.repeat(rng.choice([-1.0, 1.0], 200), 2)
    other = np.tile([0.0, 1.0], 200)
    contest = np.arange(400) // 2
    difficulty = np.repeat(rng.random(200), 2)
    branches = Branches(
        np.column_stack([sign, other]),
        difficulty + 0.2 * sign * other,
        other == 0,
        contest,
        (contest % 8).astype(str),
    )
    figures = fit(branches, 1, {}).about["validation"]
    assert figures["departures"] == (sign > 0).mean()
    assert abs(figures["gain"] - 0.2 * (sign > 0).mean()) < 1e-9


def test_the_command_writes_the_selector(tmp_path, monkeypatch, capsys):
    recipes = load_suite("bbob", functions=[8, 9, 10, 14], dims=[2], instances=[1])
    small = [Lesson(recipe, [0]) for recipe in recipes]
    monkeypatch.setattr(
        "probeselect.benchmarks.default.recording.lessons", lambda stalls: small[stalls::2]
    )
    main(["--out", str(tmp_path), "--store", str(tmp_path), "--problems", "4", "--workers", "1"])
    assert "departs from the schedule" in capsys.readouterr().out
    assert load_selector(tmp_path / "default.npz").gains is not None
