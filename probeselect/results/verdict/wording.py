"""The verdict in sentences."""

import math

from probeselect.results.verdict.convergence import reached_at, recent_gain
from probeselect.results.verdict.verdict import Verdict

# Longer lists of names end with a count of the rest.
SHOWN_NAMES = 6


def sentences(verdict: Verdict) -> list[str]:
    active = [*verdict.bounds, *verdict.constraints]
    said = [_convergence(verdict), _searches(verdict), active and f"Active: {_listed(active)}."]
    return [
        sentence
        for sentence in [*said, *_errors(verdict)]
        if isinstance(sentence, str) and sentence
    ]


def _convergence(verdict: Verdict) -> str:
    nearby, facts = verdict.nearby, verdict.facts
    if facts.complete:
        return ""
    if not nearby.descent:
        cause = "every value was the same" if len(nearby.gaps) > 1 else "only one point has a value"
        return f"Convergence is unknown: {cause}."
    gain, lately = recent_gain(nearby)
    if verdict.converged is False:
        amount = f"by {gain:.2g}" if gain < math.inf else "from no usable value"
        return f"Not converged: still improving, {amount} in the last {_evaluations(lately)}."
    since = len(facts.history) - reached_at(nearby, nearby.negligible)
    calm = f"no clear gain in the last {_evaluations(since)}"
    if verdict.converged is None:
        return f"Convergence is unknown: {calm}, but no search closed in on x."
    how = "Converged within the noise" if facts.noisy else "Converged"
    return f"{how}, with {calm}." if since else f"{how}."


def _searches(verdict: Verdict) -> str:
    if verdict.facts.complete or not verdict.converged:
        return ""
    best, *others = verdict.optima
    # The search that closed in on x counts, though its solver has not yet said so.
    found, total = max(best.searches, 1), verdict.facts.lineages
    if total <= 1 and not (others and not best.searches):
        return "No second search is known to have converged, so a better optimum may exist."
    total = max(total, found + 1) if others and not best.searches else total
    met = f" {len(others)} other {'optima were' if others[1:] else 'optimum was'} met." * bool(
        others
    )
    return f"{found} of {total} independent searches found this optimum.{met}"


def _errors(verdict: Verdict) -> list[str]:
    """Of a fit that has converged. Of any other, the first sentence says enough."""
    if not (verdict.residuals and verdict.converged):
        return []
    said = []
    if names := verdict.inseparable:
        said.append(f"The data cannot {'separate' if names[1:] else 'determine'} {_listed(names)}.")
    if verdict.why_no_errors:
        said.append(f"Standard errors are unknown: {verdict.why_no_errors}.")
    elif names := verdict.unmeasured:
        said.append(f"Too few evaluations lie near x for a standard error of {_listed(names)}.")
    return said


def _listed(names: list[str]) -> str:
    if len(names) > SHOWN_NAMES:
        names = [*names[: SHOWN_NAMES - 1], f"{len(names) - SHOWN_NAMES + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _evaluations(count: int) -> str:
    return "evaluation" if count == 1 else f"{count} evaluations"
