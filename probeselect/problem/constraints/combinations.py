"""Searching combinations of whole steps, where each variable has a row of options."""

import numpy as np
from numpy.typing import NDArray

from probeselect.solvers.protocol import Array

# Each combination of one half is tried with this many of the other half's.
PARTNERS = 4


def cheapest(costs: Array, count: int) -> tuple[NDArray[np.intp], Array]:
    """The `count` cheapest ways to choose an option in each row, and their costs, in order."""
    totals, kept = np.zeros(1), []
    for options in costs:
        sums = (totals[:, None] + options).ravel()
        chosen = np.flatnonzero(sums < np.inf)
        if len(chosen) > count:
            # Unlike argpartition, this breaks ties in the same way on every processor.
            chosen = np.flatnonzero(sums <= np.partition(sums, count - 1)[count - 1])[:count]
        totals = sums[chosen]
        kept.append(chosen)
    order = ways = totals.argsort(kind="stable")
    choices = np.empty((len(totals), len(costs)), np.intp)
    for variable in reversed(range(len(costs))):
        ways, choices[:, variable] = np.divmod(kept[variable][ways], costs.shape[1])
    return choices, totals[order]


def meetings(
    costs: Array, effects: Array, lower: Array, upper: Array, key: Array, count: int
) -> NDArray[np.intp]:
    """Choices whose effects add up to between `lower` and `upper`, the cheapest first.

    `effects` has a value for each variable, option and limit. The `count` cheapest choices for each
    half of the variables meet in the middle, which covers `count**2` of them. They are paired by
    their effects weighted with `key`, which should pick out the narrowest limits.
    """
    halves = []
    for half in np.array_split(np.arange(len(costs)), 2):
        choices, totals = cheapest(costs[half], count)
        sums = np.zeros((len(choices), len(key)))
        for variable, options in zip(half, choices.T, strict=True):
            sums += effects[variable, options]
        halves.append((choices, totals, sums))
    (first, first_costs, first_sums), (second, second_costs, second_sums) = halves
    keys = second_sums @ key
    order = keys.argsort(kind="stable")
    least = np.where(key > 0, lower, np.where(key < 0, upper, 0.0)) @ key
    places = np.searchsorted(keys[order], least - first_sums @ key)[:, None] + np.arange(PARTNERS)
    left, column = np.nonzero(places < len(keys))
    right = order[places[left, column]]
    sums = first_sums[left] + second_sums[right]
    met = ((lower <= sums) & (sums <= upper)).all(axis=1)
    left, right = left[met], right[met]
    best = (first_costs[left] + second_costs[right]).argsort(kind="stable")
    return np.hstack([first[left[best]], second[right[best]]])
