"""What a run returns."""

from dataclasses import dataclass, field
from typing import Any

from probeselect.problem.outputs import Outputs
from probeselect.results.decision import Decision
from probeselect.results.explanation import course, origin
from probeselect.results.history import History, violation

# Below this share, idle workers are not worth giving up a run that repeats exactly.
NOTABLY_IDLE = 0.25


@dataclass(frozen=True)
class Result:
    """The best point found, and how the run went.

    Attributes
    ----------
    x, fun
        The best point, in the form that the objective takes, and the objective's value there.
    nfev, nfail
        How many evaluations were made, and how many of them gave no finite value.
    success, message
        Whether `x` is a usable answer, and why the run ended.
    seed
        Repeats the run.
    solver, decisions
        The solver chosen last, and every choice that the selector made.
    history
        Every evaluation.
    noise
        The standard deviation of repeated values: 0 if repeats agreed, and None if none were made.
        Above 0, `fun` is the mean of the repeats at `x`.
    maximize
        Whether higher values were sought.
    outputs
        The `Outputs` at `x`, if the objective gives any. Under noise they are means.
    roughness
        A sentence on rounding or repeatable jitter in the values, if there is any.
    idle
        In rounds, the share of the workers' time that went on waiting for each other.
    """

    x: Any
    fun: float
    nfev: int
    nfail: int
    success: bool
    message: str
    seed: int
    solver: str
    decisions: list[Decision] = field(repr=False)
    history: History = field(repr=False)
    noise: float | None = field(default=None, repr=False)
    maximize: bool = field(default=False, repr=False)
    outputs: Outputs | None = field(default=None, repr=False)
    roughness: str = field(default="", repr=False)
    idle: float | None = field(default=None, repr=False)

    def explain(self) -> str:
        """A few plain lines on what was probed, what was chosen, and on what evidence."""
        lines = [*course(self.history, self.decisions), *filter(None, [self.roughness])]
        lines += [*self._verdict(), self.message]
        if (self.idle or 0) > NOTABLY_IDLE:
            lines.append(
                f"Workers sat idle for {self.idle:.0%} of the time, waiting for slower ones: "
                "asynchronous=True, or --asynchronous, gives each a new point at once."
            )
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """Draw each value in its solver's colour, with the decisions marked. Returns the axes."""
        from probeselect.results.plotting import plot

        tolerance = violation(self.outputs) if self.outputs and self.success else 0.0
        return plot(self.history, self.decisions, self.maximize, tolerance, ax)

    def _verdict(self) -> list[str]:
        if not self.success:
            worst = self.outputs and violation(self.outputs)
            return [f"At x, the worst constraint is missed by {worst:.3g}."] if worst else []
        if self.noise:
            return [f"Mean value {self.fun:.8g} at x, under noise of deviation {self.noise:.2g}."]
        kind = "feasible value" if self.history.violation.any() else "value"
        worst = violation(self.outputs) if self.outputs else 0.0
        return [f"Best {kind} {self.fun:.8g}{origin(self.history, self.fun, worst)}."]
