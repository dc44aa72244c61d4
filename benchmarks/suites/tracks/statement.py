"""A problem as its source states it, before a track chooses its box, its units and its flaw."""

from collections.abc import Callable
from dataclasses import dataclass

from probeselect.benchmarks.problem import Array
from probeselect.problem.outputs import Outputs

Simulation = Callable[[Array], Outputs]


@dataclass(frozen=True)
class Statement:
    """`bounds` has a row for each variable, and is infinite where a side is open.

    Only the search for best known values sees `hint`, a privileged start, and `solution`, which
    gives a point that is optimal by construction. `rough` is the simulation as a user runs it,
    where that is less exact than `simulate`.
    """

    simulate: Simulation
    bounds: Array
    x0: Array | None
    hint: Array | None = None
    rough: Simulation | None = None
    solution: Callable[[], Array] | None = None
