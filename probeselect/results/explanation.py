"""A run in a few plain lines."""

from collections import Counter
from itertools import groupby

import numpy as np

from probeselect.results.decision import Decision
from probeselect.results.history import History

# Longer runs show their first and last changes of solver.
SHOWN_CHOICES = 6


def course(history: History, decisions: list[Decision]) -> list[str]:
    """What was probed, what was chosen and why, and who made the evaluations."""
    sources = history.solver
    lines = []
    if decisions:
        probe = sources[: decisions[0].nfev].tolist()
        lines.append(f"Probed with {_counts(probe)}." if probe else "Chose without a probe.")
    changes = [next(same) for _, same in groupby(decisions, lambda d: d.solver)]
    choices = [f"After {d.nfev} evaluations, chose {d.solver}: {d.evidence}" for d in changes]
    if len(choices) > SHOWN_CHOICES:
        hidden = len(choices) - SHOWN_CHOICES + 1
        choices[SHOWN_CHOICES - 2 : -1] = [f"... and {hidden} more changes of solver."]
    lines += choices
    if len(sources):
        lines.append(f"In all: {_counts(sources.tolist())}.")
    return lines


def origin(history: History, fun: float, violation: float) -> str:
    """Who found a value, and when."""
    found = np.flatnonzero((history.fun == fun) & (history.violation == violation))
    return f", by {history.solver[found[0]]} at evaluation {found[0] + 1}" if len(found) else ""


def _counts(sources: list[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in Counter(sources).items())
