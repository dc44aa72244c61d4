"""The decisions of all recorded runs as one table, with the scores that followed them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.store import Record
from probeselect.benchmarks.training.adaptive.ground import Ground, TrainingTask

# A gain at the very end is worth this much less than one at the start: users may stop early, and
# among choices that all reach the last target, the quickest is the best.
HASTE = 0.1


class Visit(NamedTuple):
    """Some runs on one task, in one round."""

    task: TrainingTask
    round: int
    record: Record


class Outcomes(NamedTuple):
    """For each decision, its `score` then and its `reward`: the gain in score before the next.

    `latest` scores the turn before it. `rivals` are the mean, least and greatest final score of
    the task's other runs. Only labels are made from these: a selector never sees a score.
    """

    score: Array
    reward: Array
    latest: Array
    rivals: Array


class Experience:
    """A run's decisions are in order, in neighbouring rows. `left` counts those that follow."""

    def __init__(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.inputs, self.outputs = list(inputs), list(outputs)
        self.visits: list[Visit] = []
        self.state = np.zeros((0, len(inputs)), np.float16)
        self.choices = np.zeros((0, 3, len(outputs)), np.float16)

    def add(self, visits: Sequence[Visit]) -> None:
        self.visits += visits
        records = [visit.record for visit in visits]
        self.state = _extended(self.state, self.inputs, records, "state", "inputs")
        self.choices = _extended(self.choices, self.outputs, records, "choices", "outputs")
        counts = np.concatenate([visit.record["count"] for visit in self.visits])
        self.run = np.repeat(np.arange(len(counts)), counts)
        self.left = np.cumsum(counts)[self.run] - np.arange(len(self.run)) - 1
        sizes = [len(visit.record["time"]) for visit in self.visits]
        self.visit = np.repeat(np.arange(len(sizes)), sizes)

    def outcomes(self, ground: Ground) -> Outcomes:
        """Made afresh in each round, since a stand-in for an optimum may have improved."""
        finals: dict[tuple[str, int], list[float]] = defaultdict(list)
        scored: list[list[Array]] = []
        places: list[tuple[list[float], int]] = []
        for task, _, record in self.visits:
            parts = [record["final"], record["value"], record["latest"]]
            ends = np.cumsum([len(part) for part in parts[:-1]])
            scored.append(np.split(ground.smooth_score(task, np.concatenate(parts)), ends))
            siblings = finals[task.recipe.name, task.budget]
            places += [(siblings, len(siblings) + run) for run in range(len(parts[0]))]
            siblings += scored[-1][0].tolist()
        final, score, latest = map(np.concatenate, zip(*scored, strict=True))
        rivals = [_summary(siblings[:own] + siblings[own + 1 :]) for siblings, own in places]
        time = np.concatenate([visit.record["time"] for visit in self.visits])
        gain = np.where(self.left > 0, np.roll(score, -1), final[self.run]) - score
        return Outcomes(score, gain * (1 - HASTE * time), latest, np.array(rivals)[self.run])


def _summary(scores: list[float]) -> tuple[float, float, float]:
    return sum(scores) / len(scores), min(scores), max(scores)


def _extended(
    table: NDArray[np.float16], names: list[str], records: Sequence[Record], part: str, key: str
) -> NDArray[np.float16]:
    """The table with the records' rows, and with a column for each new name, added to `names`."""
    places = {name: place for place, name in enumerate(names)}
    columns = [[places.setdefault(n, len(places)) for n in own[key].tolist()] for own in records]
    names[:] = places
    start, count = len(table), sum(len(record[part]) for record in records)
    wider = np.zeros((start + count, *table.shape[1:-1], len(names)), np.float16)
    wider[:start, ..., : table.shape[-1]] = table
    for record, own in zip(records, columns, strict=True):
        end = start + len(record[part])
        wider[start:end, ..., own], start = record[part], end
    return wider
