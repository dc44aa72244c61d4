"""Fixed problems from practice. They are for the final test, never for training or tuning."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypedDict

from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.applied import calibration, control, design, geometry, inference
from probeselect.benchmarks.suites.applied.task import AppliedTask
from probeselect.benchmarks.suites.request import DEFAULT_INSTANCES, Request, problem_name

BEST_KNOWN = Path(__file__).with_name("best_known.json")
FORMAT_VERSION = 1

TASKS: dict[str, Callable[[], AppliedTask]] = {
    task.__name__: task
    for field in (calibration, control, design, geometry, inference)
    for task in field.TASKS
}


class Record(TypedDict):
    value: float
    x: list[float]


@cache
def best_known() -> dict[str, Record]:
    records: dict[str, Record] = json.loads(BEST_KNOWN.read_bytes())["problems"]
    return records


@dataclass(frozen=True)
class AppliedRecipe:
    """Every instance is the same problem: instances only give runs other seeds."""

    family: str
    dimension: int
    instance: int

    @property
    def name(self) -> str:
        return problem_name("applied", self.family, self.dimension, self.instance)

    def build(self) -> Problem:
        optimum = best_known()[self.family]["value"]
        return replace(
            TASKS[self.family]().problem(self.name),
            family=self.family,
            instance=self.instance,
            optimum=optimum,
            unit=abs(optimum),
        )


def applied_recipes(request: Request) -> list[Recipe]:
    sizes = {name: len(best_known()[name]["x"]) for name in request.choose("problem", TASKS)}
    dims = request.filter_dims(sizes.values())
    return [
        AppliedRecipe(name, size, instance)
        for name, size in sizes.items()
        if size in dims
        for instance in request.instances or DEFAULT_INSTANCES
    ]
