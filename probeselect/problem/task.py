"""What a run is asked to do."""

from dataclasses import dataclass

from probeselect.models.selector import Selector
from probeselect.problem.constraints import Constraints
from probeselect.problem.space import Space
from probeselect.run.warm import Samples


@dataclass(frozen=True)
class Task:
    """The checked options. A value times `sign` is a loss, of which lower is better."""

    space: Space
    constraints: Constraints | None
    selector: Selector
    sign: float
    target_loss: float
    noisy: bool | None
    warm_start: Samples | None
    name: str | None
