"""The BBOB, ManyAffine and CEC2022 suites, from `ioh`."""

from dataclasses import dataclass, replace

import numpy as np

from probeselect.benchmarks.problem import BBOB_TARGETS, Array, Problem, Recipe
from probeselect.benchmarks.suites.request import (
    DEFAULT_DIMS,
    DEFAULT_INSTANCES,
    Request,
    problem_name,
)

BBOB_FUNCTIONS = 24
CEC_FUNCTIONS = 12
CEC_DIMS = (10, 20)  # the only sizes for which all twelve functions are defined
CEC_ID_OFFSET = 1000  # ioh numbers them from 1001
FIRST_UNSEEN = 1001  # lower instances are kept for tests and published tables
MAX_INSTANCE = 100_000  # BBOB's seed, 10,000 times the instance, must fit in 32 bits


@dataclass(frozen=True)
class StandardRecipe:
    suite: str
    function: int
    dimension: int
    instance: int

    def __post_init__(self) -> None:
        if self.dimension < 2:
            raise ValueError(f"{self.suite} needs dims of 2 or more, not {self.dimension}.")
        if self.instance > MAX_INSTANCE:
            raise ValueError(f"{self.suite} has instances to {MAX_INSTANCE}, not {self.instance}.")

    @property
    def name(self) -> str:
        function = "mixture" if self.suite == "manyaffine" else f"f{self.function}"
        return problem_name(self.suite, function, self.dimension, self.instance)

    @property
    def family(self) -> str:
        if self.suite == "manyaffine":
            return "manyaffine"
        return f"f{self.function}" if self.suite == "bbob" else f"cec-f{self.function}"

    def build(self) -> Problem:
        import ioh

        if self.suite == "manyaffine":
            source = ioh.problem.ManyAffine(self.instance, self.dimension)
        elif self.suite == "cec2022":
            number = CEC_ID_OFFSET + self.function
            source = ioh.get_problem(number, 1, self.dimension, ioh.ProblemClass.CEC2022)
        else:
            source = ioh.get_problem(self.function, self.instance, self.dimension)

        # A plain function hides the optimum from competitors, and ioh reads lists fastest.
        def objective(x: Array) -> float:
            value: float = source(np.asarray(x).tolist())
            return value

        return Problem(
            self.name,
            objective,
            bounds=np.column_stack([source.bounds.lb, source.bounds.ub]),
            family=self.family,
            instance=self.instance,
            optimum=source.optimum.y,
            unit=1.0,
            targets=BBOB_TARGETS,
        )


def unseen_instance(rng: np.random.Generator) -> int:
    """An instance to train on."""
    return int(rng.integers(FIRST_UNSEEN, MAX_INSTANCE + 1))


def bbob_recipes(request: Request) -> list[Recipe]:
    return _grid("bbob", _numbers("bbob", request, BBOB_FUNCTIONS), request)


def manyaffine_recipes(request: Request) -> list[Recipe]:
    if request.functions:
        raise ValueError("manyaffine takes no functions: each instance is another mixture.")
    return _grid("manyaffine", [0], request)


def cec2022_recipes(request: Request) -> list[Recipe]:
    dims = request.dims or CEC_DIMS[:1]
    if not set(dims) <= set(CEC_DIMS):
        raise ValueError(f"cec2022 exists in dims 10 and 20 only, not {list(dims)}.")
    numbers = _numbers("cec2022", request, CEC_FUNCTIONS)
    return _grid("cec2022", numbers, replace(request, dims=dims))


def _numbers(suite: str, request: Request, count: int) -> list[int]:
    """Function numbers, given as 8, "8" or a family's name."""
    known = {str(number): number for number in range(1, count + 1)}
    numbers = []
    for name in request.functions or known:
        digits = name.removeprefix("cec-").removeprefix("f")
        if digits not in known:
            raise ValueError(f"{suite} has functions 1 to {count}, not {name!r}.")
        numbers.append(known[digits])
    return list(dict.fromkeys(numbers))


def _grid(suite: str, numbers: list[int], request: Request) -> list[Recipe]:
    return [
        StandardRecipe(suite, number, dimension, instance)
        for number in numbers
        for dimension in request.dims or DEFAULT_DIMS
        for instance in request.instances or DEFAULT_INSTANCES
    ]
