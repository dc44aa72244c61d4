"""Seeded random families of problems that look like users' work."""

from collections.abc import Callable
from dataclasses import dataclass

from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.generated import (
    designs,
    dynamics,
    fits,
    flaws,
    geometry,
    landscapes,
    likelihoods,
    robust,
)
from probeselect.benchmarks.suites.generated.draft import Draft, Draw
from probeselect.benchmarks.suites.generated.posing import posed, reduced
from probeselect.benchmarks.suites.request import (
    DEFAULT_DIMS,
    DEFAULT_INSTANCES,
    Request,
    problem_name,
    seeded,
)

MIN_DIMENSION = 2
MAX_DIMENSION = 40

DRAFTERS: dict[str, Callable[..., Draft]] = {
    drafter.__name__: drafter
    for kind in (fits, dynamics, likelihoods, robust, designs, geometry, landscapes, flaws)
    for drafter in kind.FAMILIES
}
FAMILIES = tuple(DRAFTERS)
# Shipped selectors never train on these, and no other family is built on one of them.
HELD_OUT = (
    "growth",
    "rational",
    "recurrence",
    "survival",
    "minimax",
    "allocation",
    "clustering",
    "chain",
    "basins",
    "rounded",
)


@dataclass(frozen=True)
class GeneratedRecipe:
    family: str
    dimension: int
    instance: int

    @property
    def name(self) -> str:
        return problem_name("generated", self.family, self.dimension, self.instance)

    def draft(self) -> Draft:
        """The problem before it is posed, with its solution."""
        draw = Draw(seeded(self.name))
        return reduced(draw, DRAFTERS[self.family](draw, self.dimension), self.dimension)

    def build(self) -> Problem:
        return posed(self, self.draft())


def generated_recipes(request: Request) -> list[Recipe]:
    dims = request.dims or DEFAULT_DIMS
    if min(dims) < MIN_DIMENSION or max(dims) > MAX_DIMENSION:
        raise ValueError(
            f"generated has dims {MIN_DIMENSION} to {MAX_DIMENSION}, not {list(dims)}."
        )
    return [
        GeneratedRecipe(family, dimension, instance)
        for family in request.choose("family", FAMILIES)
        for dimension in dims
        for instance in request.instances or DEFAULT_INSTANCES
    ]
