"""The tracks whose objectives give one number. Every instance is a new problem or a new posing."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from probeselect.benchmarks.problem import Array, Problem, Recipe
from probeselect.benchmarks.suites.flaws import FLAWS
from probeselect.benchmarks.suites.generated import MAX_DIMENSION, MIN_DIMENSION
from probeselect.benchmarks.suites.generated.draft import Draw
from probeselect.benchmarks.suites.generated.posing import posed
from probeselect.benchmarks.suites.mixed import MAKERS
from probeselect.benchmarks.suites.mixed.levelled import levelled
from probeselect.benchmarks.suites.mixed.stretched import stretched_recipes
from probeselect.benchmarks.suites.request import Request, problem_name, seeded
from probeselect.benchmarks.suites.scalar.drafts import draft_of
from probeselect.benchmarks.suites.scalar.spoiling import NOISES, roughened, with_noise
from probeselect.benchmarks.suites.scalar.table import Entry, entries
from probeselect.benchmarks.suites.tracks import track_targets

FIRST_INSTANCES = {"test": 1, "tuning": 101, "training": 1001}
# Most in few variables, where users' problems are.
DIMS = (2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 8, 8, 10, 10, 12)
TRACK_DIMS = {"wide": (16, 16, 18, 20, 20, 24, 30), "mixed": (4, 5, 5, 6, 7, 8, 10)}
TRACK_FLAWS = {"rough": FLAWS, "noisy": NOISES}
BOXED_GUESSES = 0.25  # the share of guesses that come with a box which their source does not need
BOX_SAMPLES = 48
LEAST_GAP = 1e-6  # of the optimum's magnitude: below it, rounding would blur the last targets
LEAST_AT_CENTRE = 0.01  # of the gap: a box whose centre is closer than this is drawn again
MOST_DRAWS = 100
KEPT = 256  # clean problems: a study builds each several times, and some take a while


@dataclass(frozen=True)
class ScalarRecipe:
    """The problem numbered `copy` of those that an instance takes from a row of the table."""

    suite: str
    row: int
    copy: int
    flaw: str
    dimension: int
    instance: int

    @property
    def entry(self) -> Entry:
        return entries()[self.row]

    @property
    def track(self) -> str:
        return self.suite.partition("-")[0]

    @property
    def name(self) -> str:
        problem = self.entry.problem + (f"-{self.copy + 1}" if self.copy else "")
        label = "+".join(filter(None, [problem, self.flaw]))
        return problem_name(self.suite, label, self.dimension, self.instance)

    @property
    def family(self) -> str:
        return self.entry.family

    def build(self) -> Problem:
        if self.track == "mixed":
            return _mixed(self)
        problem, _ = clean(self)
        if not self.flaw:
            return problem
        draw = Draw(seeded(f"{self.name}/flaw"))
        if self.track == "noisy":
            return with_noise(problem, self.flaw, draw)
        return roughened(problem, self.flaw, draw, varied=self.entry.share == "training")


def _mixed(recipe: ScalarRecipe) -> Problem:
    if recipe.entry.source == "mixed":
        problem = MAKERS[recipe.entry.problem](recipe)
    else:
        problem = levelled(*clean(recipe), seeded(f"{recipe.name}/levels"))
    return replace(problem, name=recipe.name, family=recipe.family, instance=recipe.instance)


@lru_cache(KEPT)
def clean(recipe: ScalarRecipe) -> tuple[Problem, Array]:
    """The problem before any flaw, and its best point."""
    draw, counts = Draw(seeded(recipe.name)), recipe.entry.counts
    guessed = recipe.track == "guess"
    if recipe.flaw:  # over problems of both kinds, as often as the row gives each
        guessed = draw.chance(counts["guess"] / (counts["guess"] + counts["box"]))
    boxed = not guessed or draw.chance(BOXED_GUESSES)
    for _ in range(MOST_DRAWS):
        with np.errstate(all="ignore"):
            draft = draft_of(recipe.entry, draw, recipe.dimension, boxed)
            boxed = boxed and bool(np.isfinite(draft.variables.upper - draft.variables.lower).all())
            problem = posed(recipe, draft, boxed, guessed)
        gap = _gap(problem, draw.rng)
        if LEAST_GAP * abs(problem.optimum or 0) < gap < np.inf:
            best = draft.variables.best * draft.variables.units
            return replace(problem, unit=gap, targets=track_targets()), best
    raise RuntimeError(f"{recipe.name} always starts at its optimum, or fails there.")


def _gap(problem: Problem, rng: np.random.Generator) -> float:
    """At the guess, or the lower quartile over the box. NaN if that would flatter the centre."""
    if problem.x0 is not None:
        return float(problem.objective(problem.x0) - problem.optimum)
    lower, upper = problem.bounds.T
    points = [(lower + upper) / 2, *rng.uniform(lower, upper, (BOX_SAMPLES, lower.size))]
    gaps = np.array([problem.objective(x) - problem.optimum for x in points])
    quartile = np.quantile(gaps[np.isfinite(gaps)], 0.25) if np.isfinite(gaps).any() else np.nan
    return np.nan if gaps[0] < LEAST_AT_CENTRE * quartile else float(quartile)


def scalar_recipes(suite: str, request: Request) -> list[Recipe]:
    """`suite` is a track for its test share, or one with `-training` or `-tuning`."""
    track, _, share = suite.partition("-")
    share = share or "test"
    if suite == "mixed" and request.functions and all(map(str.isdigit, request.functions)):
        return stretched_recipes(request)
    least = min(TRACK_DIMS["mixed"]) if track == "mixed" else MIN_DIMENSION
    if not all(least <= d <= MAX_DIMENSION for d in request.dims):
        raise ValueError(f"{suite} has dims {least} to {MAX_DIMENSION}, not {list(request.dims)}.")
    slots = [
        (row, entry, copy)
        for row, entry in enumerate(entries())
        if entry.share == share
        for copy in range(entry.counts[track])
    ]
    known = dict.fromkeys(name for _, entry, _ in slots for name in (entry.family, entry.problem))
    names = set(request.choose("family or problem", known))
    chosen = [entry for _, entry, _ in slots if names & {entry.family, entry.problem}]
    if all(entry.dimension for entry in chosen):
        request.filter_dims(entry.dimension for entry in chosen)
    flaws = TRACK_FLAWS.get(track, ("",))
    recipes: list[Recipe] = []
    for instance in request.instances or (FIRST_INSTANCES[share],):
        # Drawn for every slot, so that a problem is the same whichever others are asked for.
        sizes = seeded(f"{suite}/{instance}").choice(TRACK_DIMS.get(track, DIMS), len(slots))
        for slot, (row, entry, copy) in enumerate(slots):
            flaw = flaws[(slot + instance) % len(flaws)]
            recipes += [
                ScalarRecipe(suite, row, copy, flaw, d, instance)
                for d in request.dims or [entry.dimension or int(sizes[slot])]
                if entry.dimension in (0, d) and names & {entry.family, entry.problem}
            ]
    return recipes
