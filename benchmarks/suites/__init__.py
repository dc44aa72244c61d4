"""Suites of benchmark problems: built-in ones by name, or the user's own."""

from collections.abc import Iterable
from importlib import import_module

from probeselect.benchmarks.problem import Problem, Recipe
from probeselect.benchmarks.suites.disguise import SUFFIX, Disguised
from probeselect.benchmarks.suites.request import Request
from probeselect.benchmarks.suites.user import user_recipes
from probeselect.options import unknown

__all__ = ["SCALAR_TRACKS", "SUITES", "TRACKS", "load_suite"]

# The module that lists each suite, imported on use because some load ioh or scipy.
_MODULES = {
    "bbob": "standard",
    "manyaffine": "standard",
    "cec2022": "standard",
    "generated": "generated",
    "applied": "applied",
    "constrained": "constrained",
    "noisy-bowl": "noisy",
    **dict.fromkeys(["blend-training", "blend-tuning"], "blend"),
    **dict.fromkeys(["stragglers-4", "stragglers-8", "stragglers-32"], "parallel"),
    **dict.fromkeys(["rounds-1", "rounds-8"], "parallel"),
}
# A disguise rescales a box and a number, so it fits only the suites that have no more than those.
_PLAIN = ("bbob", "manyaffine", "cec2022", "generated", "applied")
TRACKS = ("fits", "limits")
SCALAR_TRACKS = ("box", "guess", "rough", "noisy", "wide", "mixed")
_SHARES = {
    track + share: track
    for track in (*TRACKS, *SCALAR_TRACKS)
    for share in ("", "-tuning", "-training")
}
SUITES = (*_MODULES, *(name + SUFFIX for name in _PLAIN), *_SHARES)


def load_suite(
    suite: str | Iterable[Problem],
    *,
    functions: Iterable[int | str] | int | str | None = None,
    dims: Iterable[int] | int | None = None,
    instances: Iterable[int] | int | None = None,
) -> list[Recipe]:
    """List a suite's problems, without building any.

    Parameters
    ----------
    suite
        A name in `SUITES`, `"module:attribute"` naming a list of problems or a function that
        returns one, or such a list itself.
    functions
        BBOB or CEC2022 numbers, or names of families or problems. By default, all.
    dims
        Numbers of variables: by default 5 and 10, and 10 for CEC2022. The problems of `applied`,
        of the tracks and of a user's suite have their own, and `dims` filters them.
    instances
        By default 1 to 5, and for a track or a user's suite each problem once.

    Examples
    --------
    >>> [recipe.name for recipe in load_suite("bbob", functions=8, dims=10, instances=[1, 2])]
    ['bbob/f8/d10/i1', 'bbob/f8/d10/i2']
    """
    request = Request.of(functions, dims, instances)
    if not isinstance(suite, str) or ":" in suite:
        return user_recipes(suite, request)
    if suite not in SUITES:
        raise ValueError(f"{unknown('suite', suite, SUITES)}, or your own as 'module:attribute'")
    if _SHARES.get(suite) in SCALAR_TRACKS:
        from probeselect.benchmarks.suites.scalar import scalar_recipes

        return scalar_recipes(suite, request)
    if suite in _SHARES:
        from probeselect.benchmarks.suites.tracks import track_recipes

        return track_recipes(suite, request)
    plain = suite.removesuffix(SUFFIX)
    module = import_module(f"{__name__}.{_MODULES[plain]}")
    recipes: list[Recipe] = getattr(module, f"{plain.replace('-', '_')}_recipes")(request)
    if suite == plain:
        return recipes
    # Outside its box, a generated or applied problem may have better points than its optimum.
    return [Disguised(recipe, widen=_MODULES[plain] == "standard") for recipe in recipes]
