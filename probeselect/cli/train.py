"""`probeselect train`."""

import argparse
import json
import shlex
from typing import Any

from probeselect.benchmarks.options import add_work_options, listed, work_options
from probeselect.cli.options import (
    add_suite_options,
    numbers,
    suite_options,
)
from probeselect.models.pickled import PickledClassifier
from probeselect.models.probe import INPUTS, PROBE_SHARE

_PASSED_ON = (
    "mixtures", "budget", "kind", "solvers", "base", "rounds", "runs", "validation", "probe",
    "share", "generations", "inputs", "model", "trees", "out",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, help="the selector file to write, such as mine.npz")
    parser.add_argument("--budget", help="such as 5000 or 100d,1000d (1000d)")
    parser.add_argument("--mixtures", type=numbers, help="ManyAffine instances to train on too")
    add_suite_options(parser)
    group = parser.add_argument_group("selector")
    group.add_argument(
        "--kind",
        choices=("adaptive", "once"),
        help="adapt the default (the usual kind), or probe and decide once",
    )
    group.add_argument(
        "--solvers",
        help="solvers to add, or with --kind once the portfolio (cma,pso,de); module:Class for "
        "your own",
    )
    group.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="SOLVER.KEY=VALUE",
        help="a solver's setting as JSON, such as cma.population=10; may be repeated",
    )
    group = parser.add_argument_group("adaptive selectors")
    group.add_argument("--base", help="the selector to start from and to beat (default)")
    group.add_argument("--rounds", type=int, help="how often the selector is fitted (5)")
    group.add_argument("--runs", type=int, help="on each problem and budget, in all (4 to 20)")
    group.add_argument("--validation", help="a suite to validate on (a third of the problems)")
    group = parser.add_argument_group("selectors that decide once; these options imply that kind")
    group.add_argument("--probe", help="the solvers that probe, in order (default: all)")
    group.add_argument(
        "--share", type=float, help=f"the probe's share of the budget, at most ({PROBE_SHARE})"
    )
    group.add_argument("--generations", type=int, help="probe for this many generations instead")
    group.add_argument(
        "--inputs",
        choices=INPUTS,
        help="unit-free features (default), or with --generations the raw best-so-far or "
        "current values",
    )
    group.add_argument(
        "--model",
        help="forest (default), rotation, or module:attribute for a scikit-learn or sktime "
        "classifier, such as sklearn.ensemble:RandomForestClassifier",
    )
    group.add_argument("--trees", type=int, help="of forest (100) or rotation (200)")
    add_work_options(parser)


def setting(text: str) -> tuple[str, str, Any]:
    """`cma.population=10` as its three parts."""
    name, _, value = text.partition("=")
    solver, _, key = name.strip().rpartition(".")
    try:
        if solver and key:
            return solver, key, json.loads(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not like cma.population=10 or de.restarts=false")


def run(arguments: argparse.Namespace) -> int:
    from probeselect.benchmarks.training import train

    settings: dict[str, dict[str, Any]] = {}
    for solver, key, value in arguments.set:
        settings.setdefault(solver, {})[key] = value
    training = train(
        **suite_options(arguments),
        **work_options(arguments),
        **{name: getattr(arguments, name) for name in _PASSED_ON},
        settings=settings,
    )
    selector = training.selector
    given = [*(arguments.base or "").split("+")[1:], *listed(arguments.solvers or "")]
    needed = any(member.factory for member in selector.portfolio.values())
    own = "".join(f"+{solver}" for solver in given if ":" in solver and needed)
    trust = "+trusted" if isinstance(getattr(selector, "model", None), PickledClassifier) else ""
    print(f"{training}\n\nWrote {arguments.out}.")
    print(f"Use it with: probeselect solve --selector {shlex.quote(arguments.out + own + trust)}")
    return 0
