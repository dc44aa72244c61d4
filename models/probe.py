"""Probe plans: which solvers probe, for how long, and what a model reads of their values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from probeselect.models.archive import require
from probeselect.models.features import (
    FEATURE_VERSION,
    STAGES,
    opening_coupling,
    trajectory_features,
)
from probeselect.models.forest import FLOAT32_MAX
from probeselect.models.selector import Array, Progress, Turn

INPUTS = ("features", "best", "current")
# Whatever the solvers that lose spend on probing is lost, so the probe is kept short.
PROBE_SHARE = 0.15
# By then a population has had several generations, in any dimension.
MOST_PER_VARIABLE = 20


@dataclass(frozen=True)
class Probe:
    """The solvers that probe, in order, and the model's input.

    `inputs` is `"features"` (unit-free), or the raw trajectories end to end: `"best"` (best so
    far) or `"current"` (every value). With `lengths`, each solver takes that many evaluations,
    in `dimension` variables only. Without, they split `share` of the budget. `features` is
    the version of those that the model was trained on.
    """

    solvers: Sequence[str]
    inputs: str = "features"
    lengths: Sequence[int] | None = None
    dimension: int | None = None
    share: float = PROBE_SHARE
    most_per_variable: int = MOST_PER_VARIABLE
    features: int = FEATURE_VERSION

    def __post_init__(self) -> None:
        require(self.inputs in INPUTS, f"inputs is {self.inputs!r}, not one of {', '.join(INPUTS)}")
        require(
            0 < len(self.solvers) == len(set(self.solvers)),
            "the probe needs at least one solver, and each only once",
        )
        require(0 < self.share <= 0.5, f"the probe's share is {self.share}, not within (0, 0.5]")
        require(_counts([self.most_per_variable], STAGES), "the probe is too short")
        if self.lengths is None:
            require(self.inputs == "features", "raw inputs need a number of generations")
            return
        least = STAGES if self.inputs == "features" else 1
        require(
            len(self.lengths) == len(self.solvers) and _counts(self.lengths, least),
            f"each probing solver needs a whole number of evaluations, {least} or more",
        )
        require(_counts([self.dimension], 1), "a probe of fixed length needs a dimension")

    def check(self, dimension: int, budget: int) -> None:
        """Raise `ValueError` if the probe does not fit such a run."""
        if self.lengths is None:
            return
        if dimension != self.dimension:
            raise ValueError(
                f"This selector reads trajectories in {self.dimension} variables, and the problem "
                f"has {dimension}. Use selector='classic', or train one in {dimension} variables."
            )
        if budget < sum(self.lengths):
            raise ValueError(
                f"This selector's probe takes {sum(self.lengths)} evaluations, and the budget is "
                f"{budget}. Raise the budget, or use selector='classic'."
            )

    def plan(self, dimension: int, budget: int) -> dict[str, int]:
        """Each probing solver's evaluations. Empty if the budget is too small for a probe."""
        if self.lengths is not None:
            return dict(zip(self.solvers, self.lengths, strict=True))
        if 2 * STAGES * len(self.solvers) > budget:
            return {}
        each = min(int(self.share * budget / len(self.solvers)), self.most_per_variable * dimension)
        return dict.fromkeys(self.solvers, max(each, STAGES))

    def row(self, trajectories: Sequence[Array], dimension: int, budget: int) -> Array:
        """The model's input for trajectories of the planned lengths."""
        if self.inputs == "features":
            setting = np.log2([dimension, budget / dimension])
            couplings = list(map(opening_coupling, trajectories)) if self.features > 1 else []
            return np.concatenate([setting, trajectory_features(trajectories), couplings])
        if self.inputs == "best":
            trajectories = [np.minimum.accumulate(values) for values in trajectories]
        # Classifiers reject inf, and values beyond float32.
        return np.clip(np.concatenate(trajectories), -FLOAT32_MAX, FLOAT32_MAX)

    def row_length(self) -> int:
        if self.inputs != "features":
            return sum(self.lengths or ())
        return len(self.row([np.zeros(STAGES)] * len(self.solvers), 1, 1))


def probe_turn(plan: Mapping[str, int], progress: Progress) -> Turn | None:
    """The next turn of a planned probe, or None once the probe is complete."""
    for solver, length in plan.items():
        missing = length - len(progress.trajectory(solver))
        if missing > 0:
            return Turn(solver, min(missing, progress.budget - progress.spent))
    return None


def _counts(numbers: Sequence[object], least: int) -> bool:
    return all(isinstance(number, int) and number >= least for number in numbers)
