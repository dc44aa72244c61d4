"""A run in a few plain lines."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from probeselect.results.decision import Decision
from probeselect.results.history import History

# Longer runs show their first and last changes of solver.
SHOWN_CHOICES = 6
# A measure between these says too little to be told.
LOW, HIGH = 0.4, 0.7
# A misfit or a coupling below this is as good as none.
SLIGHT = 1e-3
# Narrow valleys leave a few hills between points that are not quite in line.
RUGGED = 0.25


def course(history: History, decisions: list[Decision]) -> list[str]:
    """What was probed, what was chosen and why, and who made the evaluations."""
    sources = history.solver
    lines = []
    if decisions:
        probe = sources[: decisions[0].nfev].tolist()
        lines.append(f"Probed with {_counts(probe)}." if probe else "Chose without a probe.")
    # A solver that had no new point to offer was replaced at once, and never ran.
    acted_on = {decision.nfev: decision for decision in decisions}.values()
    changes = [next(same) for _, same in groupby(acted_on, lambda d: d.solver)]
    choices = [f"After {_evaluations(d.nfev)}, chose {d.solver}: {d.evidence}" for d in changes]
    if len(choices) > SHOWN_CHOICES:
        hidden = len(choices) - SHOWN_CHOICES + 1
        choices[SHOWN_CHOICES - 2 : -1] = [f"... and {hidden} more changes of solver."]
    lines += choices
    if len(sources):
        lines.append(f"In all: {_counts(sources.tolist())}.")
    return lines


def nature(measured: Mapping[str, float]) -> list[str]:
    """What is known of the objective and is out of the ordinary."""
    known = defaultdict(lambda: math.nan, measured)
    lines = []
    if 0 < known["failures"] < 1:
        where = ", at isolated points" if known["isolation"] > HIGH else ""
        where = ", in a region of their own" if known["isolation"] < LOW else where
        share = "Under 1%" if known["failures"] < 0.01 else f"{min(known['failures'], 0.99):.0%}"
        lines.append(f"{share} of the evaluations failed{where}.")
    flat = known["ties"] > LOW
    signs = {
        "has plateaus": flat,
        "is close to a quadratic": known["wide_misfit"] < SLIGHT and not flat,
        "is rugged": known["hills"] > RUGGED and known["wide_misfit"] > HIGH and not known["noise"],
        "is a sum over its variables": known["coupling"] < SLIGHT and not flat,
    }
    if shown := [text for text, holds in signs.items() if holds]:
        lines.append(f"As far as it was sampled, the objective {' and '.join(shown)}.")
    return lines


def origin(history: History, fun: float, violation: float) -> str:
    """Who found a value, and when."""
    found = np.flatnonzero((history.fun == fun) & (history.violation == violation))
    return f", by {history.solver[found[0]]} at evaluation {found[0] + 1}" if len(found) else ""


def _evaluations(count: int) -> str:
    return f"{count} evaluation{'s' * (count != 1)}"


def _counts(sources: list[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in Counter(sources).items())
