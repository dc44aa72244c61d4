"""The tracks: for each kind of work, separate problems for training, tuning and the final test."""

from dataclasses import dataclass

import numpy as np

from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.suites.flaws import FLAWS, JITTER, Evaluator, flawed
from probeselect.benchmarks.suites.numbers import parts_of, value_of
from probeselect.benchmarks.suites.request import Request, problem_name, seeded
from probeselect.benchmarks.suites.tracks.cases import Case, cases, references
from probeselect.benchmarks.suites.tracks.posing import Posed, posed
from probeselect.benchmarks.suites.tracks.sources import SOURCES

TARGET_COUNT = 30
LAST_TARGETS = (1e-6, 1e-3)  # of the gap: for exact values, and the most that a flaw is allowed
TOLERANCE = 1e-6  # of a constraint's size: as fine as the last target
JITTER_TOLERANCE = 3 * JITTER  # leaves room for a point that only seems to be on its limit
ERROR_SAMPLES = 8
NEARBY = 1e-6  # a relative move that draws another error from a flaw


@dataclass(frozen=True)
class TrackRecipe:
    """Every instance is the same problem: instances only give runs other seeds."""

    suite: str
    row: int
    instance: int

    @property
    def case(self) -> Case:
        return cases(self.suite.partition("-")[0])[self.row]

    @property
    def name(self) -> str:
        label = "+".join(filter(None, [self.case.problem, self.case.flaw]))
        return problem_name(self.suite, label, self.dimension, self.instance)

    @property
    def family(self) -> str:
        return self.case.family

    @property
    def dimension(self) -> int:
        return self.case.dimension

    def posed(self) -> Posed:
        """The problem before its flaw, with its best known point."""
        case = self.case
        stated = SOURCES[case.source](case.problem, case.dimension)
        return posed(case, stated, np.array(references()[case.key]["x"]))

    def build(self) -> Problem:
        flaw, reference, plain = self.case.flaw, references()[self.case.key], self.posed()
        objective = plain.rough
        if flaw in FLAWS:
            objective = flawed(objective, flaw, sizes=plain.sizes, x0=plain.x0)
        unit = plain.factor * reference["gap"]
        parts = parts_of(plain.exact(plain.best))
        kinds = tuple(kind for kind, part in parts.items() if kind != "fun" and part.size)
        share = JITTER_TOLERANCE if flaw == "jitter" else TOLERANCE
        return Problem(
            self.name,
            objective,
            bounds=None if np.isinf(plain.bounds).all() else plain.bounds,
            x0=plain.x0,
            family=self.family,
            instance=self.instance,
            optimum=plain.factor * reference["value"],
            unit=unit,
            targets=track_targets(_error(objective, plain) / unit),
            noiseless=plain.exact if flaw else None,
            rough=bool(flaw),
            outputs=kinds,
            tolerance=TOLERANCE if "residuals" in kinds else share * plain.sizes[1:],
        )


def track_targets(error: float = 0.0) -> Array:
    """Shares of the gap, down to the `error` in a value as far as `LAST_TARGETS` allow."""
    return np.geomspace(1, np.clip(error, *LAST_TARGETS), TARGET_COUNT + 1)[1:]


def track_recipes(suite: str, request: Request) -> list[Recipe]:
    """`suite` is a track for its test share, or one with `-training` or `-tuning`."""
    track, _, share = suite.partition("-")
    rows = {row: case for row, case in enumerate(cases(track)) if case.share == (share or "test")}
    known = dict.fromkeys(name for case in rows.values() for name in (case.family, case.problem))
    names = set(request.choose("family or problem", known))
    rows = {row: case for row, case in rows.items() if names & {case.family, case.problem}}
    dims = request.filter_dims(case.dimension for case in rows.values())
    return [
        TrackRecipe(suite, row, instance)
        for row, case in rows.items()
        if case.dimension in dims
        for instance in request.instances or (1,)
    ]


def _error(objective: Evaluator, plain: Posed) -> float:
    """The most by which two values near the best point can be put in the wrong order."""
    moves = seeded("errors").uniform(-NEARBY, NEARBY, (ERROR_SAMPLES, plain.best.size))
    points: Array = (plain.best * (1 + moves)).clip(*plain.bounds.T)
    errors = [abs(value_of(objective(x)) - value_of(plain.exact(x))) for x in points]
    return 2 * float(np.nanmax(errors))
