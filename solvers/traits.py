"""What a run may be like, and which runs a solver suits."""

import math
from dataclasses import dataclass
from typing import Any

TRAITS = {
    "integer": "an integer variable",
    "categorical": "a categorical variable",
    "binary": "variables that each take only two values",
    "symmetric": "bounds that are symmetric about zero, and no guess",
    "constrained": "constraints that cost no evaluation",
    "outputs": "an objective that gives residuals or constraints",
    "parallel": "several workers",
    "staggered": "workers that are given points while others are still busy",
    "noisy": "a noisy objective",
    "rough": "rounding, jitter or noise that spoils short finite differences",
    "loud": "noise that hides the differences between nearby points",
}
# Any solver can ignore the other traits.
HAZARDS = frozenset({"parallel", "rough", "loud"})


@dataclass(frozen=True)
class Profile:
    """A solver's declaration, in its class attribute `profile`. Without one, it suits any run.

    It cannot work without the traits that it `needs`. A selector also passes it over unless it
    `copes` with the run's hazards, above `largest` variables, and in a run too short for its
    `setup` evaluations a variable. If it `reads_outputs` and ranks points by them, its search
    goes on when the penalties in the values are weighed anew; other solvers then start again.
    """

    needs: frozenset[str] = frozenset()
    copes: frozenset[str] = HAZARDS
    largest: float = math.inf
    setup: float = 0.0
    reads_outputs: bool = False

    def suits(self, traits: frozenset[str], dimension: int, budget: int) -> bool:
        fits = dimension <= self.largest and self.setup * dimension < budget
        return fits and self.needs <= traits and traits & HAZARDS <= self.copes


def profile_of(solver: Any) -> Profile:
    """The declaration of a solver or of its class."""
    profile = getattr(solver, "profile", None)
    return profile if isinstance(profile, Profile) else Profile()
