"""Who takes part in a study: selectors, single solvers, peers and the user's own optimisers."""

import inspect
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from probeselect import solve
from probeselect.benchmarks.comparing.peers import PEERS, PLAN_BY_BUDGET
from probeselect.benchmarks.importing import imported
from probeselect.benchmarks.listing import listed
from probeselect.benchmarks.recording.fingerprint import fingerprint, product_fingerprint
from probeselect.benchmarks.recording.runs import Play, Tracker
from probeselect.models import SHIPPED, Member, Selector, SingleSolver
from probeselect.options import read_selector, unknown
from probeselect.solvers import SOLVERS

KEYWORDS = ("bounds", "x0", "seed")


@dataclass(frozen=True)
class Competitor:
    """One that `plans` by its budget needs a run for each; for the others, the longest serves all.

    `check` raises `ValueError` for a dimension and budget that the competitor cannot serve.
    """

    name: str
    kind: Literal["selector", "solver", "peer", "custom"]
    play: Play
    fingerprint: str
    plans: bool
    check: Callable[[int, int], None] = lambda dimension, budget: None


def competitors_of(given: object) -> list[Competitor]:
    """Competitors from names and objects, or from a mapping that gives each a name."""
    if isinstance(given, Mapping):
        named = [(str(name), entry) for name, entry in given.items()]
    else:
        named = [(_name(entry), entry) for entry in listed(given)]
    names = [name for name, _ in named]
    if not names:
        raise ValueError("There is nothing to compare: name at least one solver.")
    for name in names:
        if names.count(name) > 1:
            raise ValueError(
                f"Two competitors are called {name!r}. List each once, or name them in a dict."
            )
    return [_competitor(name, entry) for name, entry in named]


def solver_competitor(name: str, member: Member) -> Competitor:
    """One member of a portfolio, running alone."""
    return _ours(name, SingleSolver(name, member))


def _name(entry: object) -> str:
    if isinstance(entry, str | os.PathLike):
        return os.fspath(entry)
    return getattr(entry, "__name__", type(entry).__name__)


def _competitor(name: str, entry: object) -> Competitor:
    if isinstance(entry, str):
        if entry in PEERS:
            return _peer(name, entry)
        if entry in SOLVERS:
            return _ours(name, read_selector(None, entry))
        if entry not in SHIPPED and not (entry.endswith(".npz") or Path(entry).is_file()):
            if ":" not in entry:
                hint = unknown("solver", entry, [*SHIPPED, *SOLVERS, *PEERS])
                raise ValueError(f"{hint}, a selector file, or 'module:attribute'.")
            entry = imported(entry)
    if isinstance(entry, type) and hasattr(entry, "ask"):
        return _ours(name, read_selector(None, entry))
    if isinstance(entry, str | os.PathLike | Selector):
        return _ours(name, read_selector(entry, None))
    return _custom(name, entry)


def _ours(name: str, selector: Selector) -> Competitor:
    single = isinstance(selector, SingleSolver)
    return Competitor(
        name,
        "solver" if single else "selector",
        partial(_solve, selector),
        fingerprint(product_fingerprint(), selector),
        plans=not single,
        check=selector.check,
    )


def _peer(name: str, peer: str) -> Competitor:
    if peer == "ngopt" and not find_spec("nevergrad"):
        raise ImportError(
            "ngopt needs nevergrad, which needs an older numpy. In an environment of its own: "
            "pip install nevergrad 'numpy<2.3'"
        )
    play = partial(_call, PEERS[peer], KEYWORDS)
    return Competitor(name, "peer", play, fingerprint(PEERS[peer]), peer in PLAN_BY_BUDGET)


def _custom(name: str, optimise: Any) -> Competitor:
    try:
        signature = inspect.signature(optimise)
        parameters = signature.parameters
        takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        keywords = tuple(keyword for keyword in KEYWORDS if takes_all or keyword in parameters)
        signature.bind("objective", "budget", **dict.fromkeys(keywords))
    except TypeError as error:
        raise ValueError(
            f"The competitor {name!r} should be a function like "
            f"`def mine(objective, budget, bounds, x0, seed)`: {error}."
        ) from error
    play = partial(_call, optimise, keywords)
    return Competitor(name, "custom", play, fingerprint(optimise), plans=True)


def _solve(selector: Selector, tracker: Tracker, seed: int) -> None:
    result = solve(
        tracker.evaluate,
        tracker.budget,
        bounds=tracker.bounds,
        x0=tracker.x0,
        seed=seed,
        selector=selector,
        target=tracker.target if math.isfinite(tracker.target) else None,
    )
    tracker.answer(result.x)
    if not isinstance(selector, SingleSolver):
        tracker.decisions += [(decision.nfev, decision.solver) for decision in result.decisions]
        tracker.members.update(result.history.solver)


def _call(
    optimise: Callable[..., Any], keywords: tuple[str, ...], tracker: Tracker, seed: int
) -> None:
    offered = {"bounds": tracker.bounds, "x0": tracker.x0, "seed": seed}
    answer = optimise(tracker.objective, tracker.budget, **{key: offered[key] for key in keywords})
    if answer is not None:
        tracker.answer(getattr(answer, "x", answer))
