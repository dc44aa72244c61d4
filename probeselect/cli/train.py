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

_PASSED_ON = ("mixtures", "budget", "solvers", "probe", "share", "generations", "inputs", "model")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, help="the selector file to write, such as mine.npz")
    parser.add_argument("--budget", default="1000d", help="such as 5000 or 100d,1000d (1000d)")
    parser.add_argument("--mixtures", type=numbers, help="ManyAffine instances to train on too")
    add_suite_options(parser)
    group = parser.add_argument_group("selector")
    group.add_argument(
        "--solvers",
        default="cma,pso,de",
        help="the portfolio; module:Class for your own (default: %(default)s)",
    )
    group.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="SOLVER.KEY=VALUE",
        help="a solver's setting as JSON, such as cma.population=10; may be repeated",
    )
    group.add_argument("--probe", help="the solvers that probe, in order (default: all)")
    group.add_argument(
        "--share", type=float, help=f"the probe's share of the budget, at most ({PROBE_SHARE})"
    )
    group.add_argument("--generations", type=int, help="probe for this many generations instead")
    group.add_argument(
        "--inputs",
        choices=INPUTS,
        default="features",
        help="unit-free features (default), or with --generations the raw best-so-far or "
        "current values",
    )
    group.add_argument(
        "--model",
        default="forest",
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
        trees=arguments.trees,
        out=arguments.out,
    )
    own = "".join(f"+{solver}" for solver in listed(arguments.solvers) if ":" in solver)
    trust = "+trusted" if isinstance(training.selector.model, PickledClassifier) else ""
    print(f"{training}\n\nWrote {arguments.out}.")
    print(f"Use it with: probeselect solve --selector {shlex.quote(arguments.out + own + trust)}")
    return 0
