"""Categories, conditions, integers and reals: some families to tune on, and others to test."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.made import Made
from probeselect.benchmarks.suites.mixed import drawn, learners, stretched
from probeselect.benchmarks.suites.request import DEFAULT_DIMS, DEFAULT_INSTANCES, Request

BBOB_FUNCTIONS = range(1, 25)
DRAWN_DIMS = tuple(range(4, 41))


class _Family(NamedTuple):
    make: Callable[[Made], Problem]
    dims: tuple[int, ...]


_TEST = {
    **{str(n): _Family(stretched.bbob, (len(stretched.SPACE),)) for n in BBOB_FUNCTIONS},
    "layers": _Family(drawn.layers, DRAWN_DIMS),
    "switches": _Family(drawn.switches, DRAWN_DIMS),
    "tree": _Family(learners.tree, (len(learners.TREE),)),
    "classifier": _Family(learners.classifier, (len(learners.CLASSIFIER),)),
}
_TUNING = {
    **{
        f"mixint{n}": _Family(partial(stretched.mixint, n), (5, 10, 20, 40)) for n in BBOB_FUNCTIONS
    },
    "offsets": _Family(drawn.offsets, DRAWN_DIMS),
    "branches": _Family(drawn.branches, DRAWN_DIMS),
    "shuffled": _Family(drawn.shuffled, DRAWN_DIMS),
    "svr": _Family(learners.svr, (len(learners.SVR),)),
    "features": _Family(learners.features, (len(learners.FEATURES),)),
}


def mixed_recipes(request: Request) -> list[Recipe]:
    return _recipes("mixed", _TEST, request)


def mixed_tuning_recipes(request: Request) -> list[Recipe]:
    return _recipes("mixed-tuning", _TUNING, request)


def _recipes(suite: str, families: Mapping[str, _Family], request: Request) -> list[Recipe]:
    chosen = {name: families[name] for name in request.choose("function or family", families)}
    wanted = request.filter_dims(d for family in chosen.values() for d in family.dims)
    return [
        Made(suite, f"f{name}" if name.isdigit() else name, d, instance, family.make)
        for name, family in chosen.items()
        for d in family.dims
        if d in wanted and (request.dims or len(family.dims) == 1 or d in DEFAULT_DIMS)
        for instance in request.instances or DEFAULT_INSTANCES
    ]
