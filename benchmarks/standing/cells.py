"""The problems, budgets and rivals of the published comparisons."""

from dataclasses import dataclass, field
from typing import Any

from probeselect.benchmarks.suites.generated import HELD_OUT

PEERS = ("lq-cma", "bipop", "slsqp", "dual-annealing", "scipy-de")
# The three that are ever the best on BBOB; lq-CMA-ES is left out where it would take hours.
STRONG, CHEAP = ("lq-cma", "bipop", "slsqp"), ("bipop", "slsqp")


@dataclass(frozen=True)
class Cells:
    """A set of problems at several budgets, in evaluations a variable.

    A slow peer goes no further than its budget in `most`, and its score there stands for any more.
    """

    label: str
    problems: dict[str, Any]
    budgets: tuple[int, ...]
    peers: tuple[str, ...] = PEERS
    most: dict[str, int] = field(default_factory=dict)


def _bbob(dimension: int, instances: int) -> dict[str, Any]:
    return {"suite": "bbob-disguised", "dims": dimension, "instances": range(1, instances + 1)}


BUDGETS = (50, 100, 250, 500, 1000)
MAIN = (
    Cells("BBOB, 5 variables", _bbob(5, 3), BUDGETS),
    Cells("BBOB, 10 variables", _bbob(10, 3), BUDGETS),
    Cells("applied", {"suite": "applied", "dims": range(2, 17), "instances": (1, 2, 3)}, BUDGETS),
)
OUTLYING = (
    Cells("BBOB, 2 variables", _bbob(2, 3), (50, 500), STRONG),
    Cells("BBOB, 20 variables", _bbob(20, 1), (50,), STRONG),
    Cells("BBOB, 20 variables", _bbob(20, 1), (500,), CHEAP),
    Cells("BBOB, 40 variables", _bbob(40, 1), (50,), CHEAP),
    Cells("BBOB, 5 variables", _bbob(5, 3), (10,)),
    Cells("BBOB, 5 variables", _bbob(5, 2), (10_000,), (*CHEAP, "scipy-de")),
    Cells("CEC2022, 10 variables", {"suite": "cec2022", "instances": (1, 2)}, (500,), STRONG),
)
TRACKS = (
    Cells("fits", {"suite": "fits"}, (5, 10, 25, 100), ("dfo-ls", "least-squares")),
    Cells("limits", {"suite": "limits"}, (5, 10, 25, 100), ("slsqp", "cobyla", "cobyqa")),
    Cells(
        "box",
        {"suite": "box"},
        (10, 25, 100),
        ("biteopt", "bobyqa", "cobyqa", "bads"),
        {"bads": 50},
    ),
    Cells(
        "guess", {"suite": "guess"}, (10, 25, 100), ("bobyqa", "slsqp", "cobyqa"), {"cobyqa": 50}
    ),
    Cells("rough", {"suite": "rough"}, (25, 100), ("bobyqa", "cobyqa", "lq-cma")),
    Cells("noisy", {"suite": "noisy"}, (50, 200), ("mean-cma", "bads"), {"bads": 100}),
    Cells("mixed", {"suite": "mixed"}, (5, 10, 25), ("catcma", "optuna")),
    Cells("wide", {"suite": "wide"}, (100, 1000), ("biteopt", "bipop")),
)
HELD_OUT_FAMILIES = {"suite": "generated", "functions": HELD_OUT, "dims": (3, 5, 10)}
