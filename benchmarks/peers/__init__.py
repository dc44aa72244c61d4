"""Other libraries' optimisers, each set up at its best.

A peer is a function of a `Tracker` and a seed, and a line in `PEERS`. It goes on for as long as it
is allowed to: the tracker ends the run by raising when the budget is spent.
"""

from collections.abc import Collection
from dataclasses import dataclass

from probeselect.benchmarks.peers import (
    fits,
    limits,
    mixed,
    nevergrad,
    noisy,
    optuna,
    pycma,
    scalar,
    scipy,
)
from probeselect.benchmarks.problem import Trait
from probeselect.benchmarks.recording.tracker import Play


@dataclass(frozen=True)
class Peer:
    """`library` is the module that it imports, and `plans` says that its run depends on the budget.

    Any peer takes flaws and further outputs, which can reach it as one number. `takes` holds
    which it also takes of "discrete", "constraints" and "workers"; `needs`, what it cannot do
    without.
    """

    play: Play
    library: str
    takes: Collection[Trait] = ()
    needs: Collection[Trait] = ()
    plans: bool = False


PEERS = {
    "bipop": Peer(pycma.bipop, "cma", takes=["discrete"]),
    "lq-cma": Peer(pycma.lq_cma, "cma", takes=["discrete"]),
    "scipy-de": Peer(scipy.evolution, "scipy", takes=["discrete"]),
    "dual-annealing": Peer(scipy.annealing, "scipy", takes=["discrete"]),
    "slsqp": Peer(scipy.slsqp, "scipy"),
    "cobyla": Peer(limits.cobyla, "scipy", needs=["limits"]),
    "cobyqa": Peer(scalar.cobyqa, "scipy"),
    "bobyqa": Peer(scalar.bobyqa, "nlopt"),
    "biteopt": Peer(scalar.biteopt, "fcmaes", takes=["discrete"]),
    "bads": Peer(noisy.bads, "pybads"),
    "mean-cma": Peer(noisy.mean_cma, "cma", needs=["noisy"], plans=True),
    "dfo-ls": Peer(fits.dfo_ls, "dfols", needs=["residuals"]),
    "least-squares": Peer(fits.least_squares, "scipy", needs=["residuals"]),
    "constrained-de": Peer(
        scipy.constrained_evolution, "scipy", ["discrete", "constraints"], needs=["constraints"]
    ),
    "parallel-de": Peer(scipy.evolution_in_rounds, "scipy", takes=["discrete", "workers"]),
    "parallel-cma": Peer(pycma.in_rounds, "cma", takes=["discrete", "workers"]),
    "async-cma": Peer(pycma.asynchronous, "cma", takes=["discrete", "workers"]),
    "optuna": Peer(optuna.tpe, "optuna", takes=["discrete", "workers"]),
    "catcma": Peer(mixed.catcma, "cmaes", takes=["discrete"], needs=["discrete"]),
    "random": Peer(mixed.random_search, "numpy", takes=["discrete"]),
    "ngopt": Peer(nevergrad.ngopt, "nevergrad", takes=["discrete"], plans=True),
}
