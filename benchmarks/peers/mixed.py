"""Peers for categories and integers: CatCMA with margin, and random search."""

import math
from typing import Any

import numpy as np

from probeselect.benchmarks.recording.tracker import Tracker

SIGMA = 0.2  # a fifth of the box, as for pycma
MOST_LEVELS = 1000  # an integer with more values is as good as a real, and is rounded


def random_search(tracker: Tracker, seed: int) -> None:
    rng = np.random.default_rng(seed)
    region = tracker.space.region(rng)
    if region.guessed:
        _value(tracker, region.start)
    while True:
        _value(tracker, region.sample(rng, 1, region.start)[0])


def catcma(tracker: Tracker, seed: int) -> None:
    """On scaled variables and logarithms, with restarts. A point that it repeats is free."""
    from cmaes import CatCMAwM

    space, rng = tracker.space, np.random.default_rng(seed)
    region = space.region(rng)
    lower, upper = region.window(region.start)
    box, kinds = space.box, space.categorical[space.free]
    counts = (box.upper - box.lower + 1)[box.free]
    whole = box.integer[box.free] & ~kinds & (counts <= MOST_LEVELS)
    reals = ~whole & ~kinds

    def levels(index: int) -> Any:
        rows = np.tile(box.to_rows(region.start[None]), (int(counts[index]), 1))
        rows[:, box.free[index]] = box.lower[box.free[index]] + np.arange(len(rows))
        return box.to_coordinates(rows)[:, index]

    categories = [levels(index) for index in np.flatnonzero(kinds).tolist()]
    spaces = {
        "x_space": np.column_stack([lower, upper])[reals].tolist() or None,
        "z_space": [levels(index).tolist() for index in np.flatnonzero(whole).tolist()] or None,
        "c_space": list(map(len, categories)) or None,
    }
    start, known = region.start, {}
    if region.guessed:
        known[space.to_rows(start[None]).tobytes()] = _value(tracker, start)
    while True:
        mean = np.concatenate([start[reals], start[whole]])
        numeric = {"mean": mean, "sigma": SIGMA} if len(mean) else {}
        search, idle = CatCMAwM(**spaces, **numeric, seed=int(rng.integers(2**31))), 0
        # A search that has only repeated itself for as long as it had run before has ended.
        while not search.should_stop() and idle <= search.generation / 2:
            solutions, before = [], len(known)
            for _ in range(search.population_size):
                asked, point = search.ask(), start.copy()
                for mask, part in ((reals, asked.x), (whole, asked.z)):
                    point[mask] = part if mask.any() else 0
                point[kinds] = [c[asked.c[i].argmax()] for i, c in enumerate(categories)]
                row = space.to_rows(point[None]).tobytes()
                known[row] = known[row] if row in known else _value(tracker, point)
                solutions.append((asked, known[row]))
            search.tell(solutions)
            idle = idle + 1 if len(known) == before else 0
        start = region.sample(rng, 1, region.start)[0]
        _value(tracker, start)


def _value(tracker: Tracker, coordinates: Any) -> float:
    space = tracker.space
    value = tracker.objective(space.to_points(space.to_rows(coordinates[None]))[0])
    return value if math.isfinite(value) else math.inf
