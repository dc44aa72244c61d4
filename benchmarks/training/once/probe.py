"""The probe that a user asks for, checked before any evaluation is spent."""

from collections.abc import Iterable, Mapping, Sequence

from probeselect.benchmarks.options import BudgetSpec, listed
from probeselect.benchmarks.training.portfolio import build_solver
from probeselect.models.probe import PROBE_SHARE, Probe
from probeselect.models.selector import Member
from probeselect.options import read_count, unknown

# No probe needs more, and a slip of the finger is caught before it is run.
MAX_GENERATIONS = 100_000


def read_probe(
    portfolio: Mapping[str, Member],
    solvers: str | Iterable[str] | None,
    inputs: str,
    generations: int | None,
    share: float | None,
    dims: Sequence[int],
) -> Probe:
    """The probe of `solvers`, in that order: by default the whole portfolio."""
    names = tuple(portfolio if solvers is None else listed(solvers))
    for name in names:
        if name not in portfolio:
            raise ValueError(unknown("solver in the probe", str(name), portfolio))
    if generations is None:
        return Probe(names, inputs, share=PROBE_SHARE if share is None else share)
    if share is not None:
        raise ValueError("Give the probe a share of the budget or generations, not both.")
    if len(dims) > 1:
        raise ValueError(f"A probe of whole generations needs one dimension, not {list(dims)}.")
    count = read_count("generations", generations, MAX_GENERATIONS)
    sizes = [len(build_solver(name, portfolio[name], dims[0]).ask()) for name in names]
    return Probe(names, inputs, tuple(count * size for size in sizes), dims[0])


def check_room(probe: Probe, dims: Sequence[int], budgets: Sequence[BudgetSpec]) -> None:
    """Refuse a budget that leaves no room for the probe."""
    dimension, budget = min(dims), budgets[0].evaluations(min(dims))
    plan = probe.plan(dimension, budget)
    if not plan or sum(plan.values()) > budget:
        size = f" of {sum(plan.values())}" if plan else ""
        raise ValueError(
            f"In {dimension} variables, a budget of {budget} evaluations has no room for the "
            f"probe{size}. Raise the budget, or shorten the probe."
        )
