"""Who takes part in a study: selectors, single solvers, peers and the user's own optimisers."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from probeselect.benchmarks.comparing import ours
from probeselect.benchmarks.options import imported, listed, named_selector, selector_parts
from probeselect.benchmarks.peers import PEERS, Peer
from probeselect.benchmarks.problem import Trait
from probeselect.benchmarks.recording.fingerprint import fingerprint, product_fingerprint
from probeselect.benchmarks.recording.tracker import Play, Tracker
from probeselect.models import SHIPPED, Member, Selector, SingleSolver
from probeselect.options import unknown
from probeselect.problem.task import read_selector
from probeselect.solvers import BUILT_IN

KEYWORDS = ("bounds", "x0", "seed")
NAMED_KEYWORDS = ("constraints", "outputs")  # a function gets these only if it names them
ASYNCHRONOUS = "+async"
# The traits that a competitor must say that it takes. It may ignore any other.
SPECIAL: tuple[Trait, ...] = ("discrete", "constraints", "workers")
WORDS: dict[Trait, str] = {
    "discrete": "discrete variables",
    "constraints": "cheap constraints",
    "workers": "simulated workers",
    "limits": "constraints among its outputs",
    "residuals": "residuals among its outputs",
    "noisy": "noise",
    "rough": "repeatable flaws",
}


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
    takes: Collection[Trait] = ()
    needs: Collection[Trait] = ()
    members: Collection[str] = ()
    check: Callable[[int, int], None] = lambda dimension, budget: None

    def check_traits(self, problem: str, traits: Collection[Trait]) -> None:
        for trait, words in WORDS.items():
            if trait in traits and trait in SPECIAL and trait not in self.takes:
                raise ValueError(f"{self.name!r} cannot take {problem}, which has {words}.")
            if trait in self.needs and trait not in traits:
                raise ValueError(f"{self.name!r} cannot take {problem}, which lacks {words}.")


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
            return _peer(name, PEERS[entry])
        own = entry.removesuffix(ASYNCHRONOUS)
        if own in BUILT_IN:
            return _ours(name, read_selector(None, own), own != entry)
        file = selector_parts(own)[0]
        if own in SHIPPED or file.endswith(".npz") or Path(file).is_file():
            return _ours(name, read_selector(named_selector(own), None), own != entry)
        if ":" not in entry:
            hint = unknown("solver", entry, [*SHIPPED, *BUILT_IN, *PEERS])
            raise ValueError(f"{hint}, a selector file, or 'module:attribute'.")
        entry = imported(entry)
    if isinstance(entry, type) and hasattr(entry, "ask"):
        return _ours(name, read_selector(None, entry))
    if isinstance(entry, str | os.PathLike | Selector):
        return _ours(name, read_selector(entry, None))
    return _custom(name, entry)


def _ours(name: str, selector: Selector, asynchronous: bool = False) -> Competitor:
    single = isinstance(selector, SingleSolver)
    return Competitor(
        name,
        "solver" if single else "selector",
        partial(ours.play, selector, asynchronous),
        fingerprint(product_fingerprint(), ours.play, selector, asynchronous),
        plans=not single,
        takes=SPECIAL,
        members=tuple(selector.portfolio),
        check=selector.check,
    )


def _peer(name: str, peer: Peer) -> Competitor:
    if not find_spec(peer.library):
        raise ImportError(
            f"{name} needs {peer.library}, which is not installed. The table of peers in the "
            "manual's page on benchmarking says how to get it."
        )
    play = partial(_quietly, peer.play)
    return Competitor(name, "peer", play, fingerprint(play), peer.plans, peer.takes, peer.needs)


def _quietly(play: Play, tracker: Tracker, seed: int) -> None:
    with np.errstate(all="ignore"):
        play(tracker, seed)


def _custom(name: str, optimise: Any) -> Competitor:
    try:
        signature = inspect.signature(optimise)
        parameters = signature.parameters
        takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        keywords = [keyword for keyword in KEYWORDS if takes_all or keyword in parameters]
        keywords += [keyword for keyword in NAMED_KEYWORDS if keyword in parameters]
        signature.bind("objective", "budget", **dict.fromkeys(keywords))
    except TypeError as error:
        raise ValueError(
            f"The competitor {name!r} should be a function like "
            f"`def mine(objective, budget, bounds, x0, seed)`: {error}."
        ) from error
    takes: list[Trait] = ["discrete", "constraints"] if "constraints" in keywords else ["discrete"]
    play = partial(_call, optimise, keywords)
    return Competitor(name, "custom", play, fingerprint(optimise), plans=True, takes=takes)


def _call(optimise: Callable[..., Any], keywords: list[str], tracker: Tracker, seed: int) -> None:
    offered = {key: seed if key == "seed" else getattr(tracker, key) for key in keywords}
    answer = optimise(tracker.objective, tracker.budget, **offered)
    if answer is not None:
        tracker.answer(getattr(answer, "x", answer))
