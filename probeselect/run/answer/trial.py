"""Repeated evaluations of one point."""

import math
from dataclasses import dataclass, field

import numpy as np

from probeselect.problem.evaluation import Evaluation
from probeselect.problem.outputs import as_row, from_row, layout_of
from probeselect.solvers.protocol import Array


@dataclass(eq=False)
class Trial:
    """`sample` is the evaluation that drew attention to the point. It may have been lucky, so it
    is left out of the mean. `asked` and `told` count failed repeats too.
    """

    row: bytes
    sample: Evaluation | None = None
    repeats: list[Evaluation] = field(default_factory=list)
    asked: int = 0
    told: int = 0
    agrees: bool = False

    @np.errstate(all="ignore")
    def mean(self) -> Evaluation:
        first, rows = self.repeats[0], self._rows()
        # Taken from the first, so that equal values give exactly that value.
        mean = rows[0] + (rows - rows[0]).mean(axis=0)
        outputs = first.outputs and from_row(mean, layout_of(first.outputs), first.outputs.info)
        return first._replace(value=float(mean[0]), outputs=outputs)

    @np.errstate(all="ignore")
    def deviations(self) -> Array:
        """Of the value and of each further output. With a single repeat, the sample must help."""
        rows = self._rows()
        if len(rows) == 1 and self.sample and math.isfinite(self.sample.value):
            rows = np.vstack([rows, as_row(self.sample.value, self.sample.outputs)])
        if len(rows) == 1:
            return np.full(rows.shape[1], np.nan)
        offsets = rows - rows[0]
        return np.asarray(np.hypot.reduce(offsets - offsets.mean(axis=0)) / (len(rows) - 1) ** 0.5)

    def _rows(self) -> Array:
        return np.array([as_row(repeat.value, repeat.outputs) for repeat in self.repeats])
