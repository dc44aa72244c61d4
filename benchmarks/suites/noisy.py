"""A bowl under normal noise of deviation 1."""

from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.request import DEFAULT_DIMS, DEFAULT_INSTANCES, Request, seeded


def _bowl(recipe: Made) -> Problem:
    rng = seeded(recipe.name)
    centre = rng.uniform(-4, 4, recipe.dimension)

    def noiseless(x: Array) -> float:
        return float(((x - centre) ** 2).sum())

    return Problem(
        "",
        lambda x: noiseless(x) + rng.standard_normal(),
        [(-5, 5)] * recipe.dimension,
        optimum=0.0,
        noiseless=noiseless,
    )


def noisy_bowl_recipes(request: Request) -> list[Recipe]:
    return [
        Made("noisy-bowl", family, dimension, instance, _bowl)
        for family in request.choose("family", ["bowl"])
        for dimension in request.dims or DEFAULT_DIMS
        for instance in request.instances or DEFAULT_INSTANCES
    ]
