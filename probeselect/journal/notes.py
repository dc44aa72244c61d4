"""The journal's notes: what the run concluded, so that nobody need replay it to find that out."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from probeselect.journal.entries import Note, listed, read_row
from probeselect.problem.space.space import Space
from probeselect.results.decision import Decision
from probeselect.results.verdict.facts import SearchEnd
from probeselect.run.memo import Memo
from probeselect.run.run import Run


class Scribe:
    """Gives the notes that the journal lacks. `memo` holds those that it has."""

    def __init__(self, run: Run, memo: Memo) -> None:
        self._run = run
        self._decisions = len(memo.decisions)
        self._ends = set(memo.ends)
        self._space: Space | None = None
        self._rescaled = memo.rescaled
        self._first_space = run.search.space
        self._seen: tuple[Any, ...] = ()
        self._last_out = 0

    def news(self) -> list[Note]:
        """Asked for at every `ask`, so it is quick if there are none."""
        run, search = self._run, self._run.search
        decisions, ends = search.conductor.decisions, search.searches.ends
        now = len(decisions), ends[-1:], search.space, search.reviews, run.referee.leader
        if now == self._seen:
            return []
        self._seen = now
        notes = [Note("decision", asdict(decision)) for decision in decisions[self._decisions :]]
        notes += [_end(end) for end in ends if end not in self._ends]
        self._decisions, self._ends = len(decisions), set(ends)
        if search.space is not self._space:
            self._space = search.space
            axes = [
                {k: v for k, v in a._asdict().items() if k != "variable"} for a in search.space.axes
            ]
            rescaled = self._rescaled or search.space is not self._first_space
            notes.append(Note("axes", {"axes": axes, "rescaled": rescaled}))
        return [*notes, self._state()]

    def out(self) -> Iterator[Note]:
        """The points that await a value, each of them once."""
        pending = self._run.ledger.pending
        numbers = range(max(self._last_out + 1, next(iter(pending), 0)), self._run.budget.spent + 1)
        self._last_out = self._run.budget.spent
        for number in filter(pending.__contains__, numbers if pending else ()):
            if number not in self._run.ledger.held:
                row, source = pending[number]
                yield Note("out", {"number": number, "source": source, "point": listed(row)})

    def closing(self, reason: str) -> list[Note]:
        result, self._seen = self._run.result(), ()
        facts = result.verdict and result.verdict.facts
        known = {"tight": facts.tight, "complete": facts.complete} if facts else {}
        ending = reason if reason and not self._run.done else result.ending
        notes = self.news()
        if facts and (facts.noisy or self._run.goal.penalties):
            # Here the answer depends on contests and tolerances that only a replay could repeat.
            notes.append(Note("milestones", {"nfev": result.nfev, "pairs": list(facts.milestones)}))
        return [*notes, Note("closed", {"ending": ending, **known})]

    def _state(self) -> Note:
        run, leader = self._run, self._run.referee.leader
        fields = {
            "searches": run.search.conductor.searches(),
            "penalties": run.goal.penalties.learnt() if run.goal.penalties else {},
            "leader": leader and listed(leader.row),
            "deviation": run.referee.loss_noise,
            "noisy": run.task.noisy,
            "target": run.task.target,
        }
        return Note("state", fields)


def _end(end: SearchEnd) -> Note:
    fields = {"value": end.value, "feasible": end.feasible, "lineage": end.lineage}
    return Note("converged", {"nfev": end.nfev, "point": listed(end.row), **fields})


def read_note(memo: Memo, note: Note, dimension: int) -> None:
    """A note of another release that this one cannot read is passed over: it holds no value."""
    with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):
        vars(memo).update(_read(memo, *note, dimension))


def _read(memo: Memo, kind: str, fields: dict[str, Any], dimension: int) -> dict[str, Any]:
    """Adds to the memo's lists, and returns the attributes to replace."""
    if kind == "decision":
        merits = {name: float(merit) for name, merit in fields["merits"].items()}
        decision = Decision(
            int(fields["nfev"]), str(fields["solver"]), merits, str(fields["evidence"])
        )
        memo.decisions.append(decision)
    elif kind == "converged":
        row, value = read_row(fields["point"], dimension), float(fields["value"])
        whole = int(fields["lineage"]), int(fields["nfev"])
        memo.ends.append(SearchEnd(row, value, bool(fields["feasible"]), *whole))
    elif kind == "out":
        memo.out[int(fields["number"])] = (
            read_row(fields["point"], dimension),
            str(fields["source"]),
        )
    elif kind == "axes":
        return {"axes": list(map(dict, fields["axes"])), "rescaled": bool(fields["rescaled"])}
    elif kind == "state":
        return {
            "searches": {name: int(count) for name, count in fields["searches"].items()},
            "penalties": dict(fields["penalties"]),
            "leader": read_row(fields["leader"], dimension) if fields["leader"] else b"",
            "error": float(fields["deviation"]),
            "noisy": fields["noisy"],
            "target": None if fields["target"] is None else float(fields["target"]),
        }
    elif kind == "milestones" and not len(fields["pairs"]) % 2:
        return {"milestones": (list(map(float, fields["pairs"])), int(fields["nfev"]))}
    elif kind == "closed":
        tight, complete = list(map(str, fields.get("tight", ()))), bool(fields.get("complete"))
        return {"ending": str(fields["ending"]), "tight": tight, "complete": complete}
    return {}


def on_axes(space: Space, memo: Memo) -> Space:
    """The space in the memo's coordinates, if it has any that this release can use."""
    with contextlib.suppress(TypeError, ValueError):
        pairs = zip(space.axes, memo.axes, strict=True)
        return space.rescaled([_noted(axis, fields) for axis, fields in pairs])
    return space


def _noted(axis: Any, fields: dict[str, Any]) -> Any:
    return axis._replace(
        **{key: x if isinstance(x, bool) else float(x) for key, x in fields.items()}
    )
