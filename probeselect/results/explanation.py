"""A run in a few plain lines."""

from collections import Counter
from itertools import groupby

from probeselect.results.result import Result

# Longer runs show their first and last changes of solver.
SHOWN_CHOICES = 6


def explain(result: Result) -> str:
    sources = result.history.solver
    lines = []
    if result.decisions:
        probe = sources[: result.decisions[0].nfev].tolist()
        lines.append(f"Probed with {_counts(probe)}." if probe else "Chose without a probe.")
    changes = [next(same) for _, same in groupby(result.decisions, lambda d: d.solver)]
    choices = [f"After {d.nfev} evaluations, chose {d.solver}: {d.evidence}" for d in changes]
    if len(choices) > SHOWN_CHOICES:
        hidden = len(choices) - SHOWN_CHOICES + 1
        choices[SHOWN_CHOICES - 2 : -1] = [f"... and {hidden} more changes of solver."]
    lines += choices
    if len(sources):
        lines.append(f"In all: {_counts(sources.tolist())}.")
    if result.noise:
        lines.append(
            f"Mean value {result.fun:.8g} at x, under noise of deviation {result.noise:.2g}."
        )
    elif result.success:
        index = int((result.history.fun == result.fun).argmax())
        lines.append(f"Best value {result.fun:.8g}, by {sources[index]} at evaluation {index + 1}.")
    return "\n".join([*lines, result.message])


def _counts(sources: list[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in Counter(sources).items())
