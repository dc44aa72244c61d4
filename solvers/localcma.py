"""Surrogate CMA-ES close to the best point, for the kinks and ripples that stop a descent."""

from probeselect.solvers.cmaes import LARGEST_FULL_COVARIANCE
from probeselect.solvers.lqcma import SurrogateCMAES
from probeselect.solvers.protocol import FIRST_STEP, Array, Findings
from probeselect.solvers.restarting import reach
from probeselect.solvers.traits import Profile

# Taking over an unfinished descent, the step is a few of its strides, and no less than this.
STRIDES = 2.0
LEAST_STEP = 1e-4
# Its shape is trusted this far; that of a finished descent may describe only one ripple.
UNFINISHED_RATIO, FINISHED_RATIO = 1e3, 10.0
# After a finished descent the right scale is unknown, and is drawn from this many decades.
DECADES = (-1.7, -0.5)


class LocalCMAES(SurrogateCMAES):
    # Beyond, CMA-ES has no full covariance to inherit a shape into.
    profile = Profile(largest=LARGEST_FULL_COVARIANCE)

    def _layout(self, findings: Findings | None, lead: bool) -> tuple[Array, float, int]:
        if self._at_outset:
            return super()._layout(findings, lead)
        widest = FIRST_STEP * reach(self.best_point)
        step, ratio = widest * 10 ** self.rng.uniform(*DECADES), FINISHED_RATIO
        if findings is not None:
            if lead and not findings.settled:
                step = min(max(STRIDES * findings.stride, LEAST_STEP), widest)
                ratio = UNFINISHED_RATIO
            self._adopt(findings.shape, ratio)
        return self.best_point, step, self.population
