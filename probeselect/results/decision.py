"""One choice of a selector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Decision:
    """After `nfev` evaluations, `solver` was chosen. A higher merit is a better prospect."""

    nfev: int
    solver: str
    merits: dict[str, float]
    evidence: str = ""
