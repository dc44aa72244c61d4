"""Black-box minimisation that probes solvers, selects one and resumes it."""

from probeselect.optimizer import Optimizer
from probeselect.problem.outputs import Outputs
from probeselect.problem.space.variables import Categorical, Integer, Real
from probeselect.results.decision import Decision
from probeselect.results.history import History
from probeselect.results.result import Result
from probeselect.results.verdict.optima import Optimum
from probeselect.scipy_adapter import scipy_method
from probeselect.solving import solve

__all__ = [
    "Categorical",
    "Decision",
    "History",
    "Integer",
    "Optimizer",
    "Optimum",
    "Outputs",
    "Real",
    "Result",
    "scipy_method",
    "solve",
]
