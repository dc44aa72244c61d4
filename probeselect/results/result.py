"""What a run returns."""

from dataclasses import dataclass, field
from typing import Any

from probeselect.results.history import History


@dataclass(frozen=True)
class Decision:
    """After `nfev` evaluations, `solver` was chosen. A higher merit is a better prospect."""

    nfev: int
    solver: str
    merits: dict[str, float]
    evidence: str = ""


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

    def explain(self) -> str:
        """A few plain lines on what was probed, what was chosen, and on what evidence."""
        from probeselect.results.explanation import explain

        return explain(self)

    def plot(self, ax: Any = None) -> Any:
        """Draw each value in its solver's colour, with the decisions marked. Returns the axes."""
        from probeselect.results.plotting import plot

        return plot(self, ax)
