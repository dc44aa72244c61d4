"""Problems with categories, conditions and integers, for the `mixed` track."""

from collections.abc import Callable
from functools import partial

from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.mixed import drawn, learners, stretched

MAKERS: dict[str, Callable[[Recipe], Problem]] = {
    **{make.__name__: make for make in drawn.FAMILIES},
    **{task.__name__: partial(learners.learning, task) for task in learners.TASKS},
    **{f"mixint{n}": partial(stretched.mixint, n) for n in stretched.FUNCTIONS},
}
