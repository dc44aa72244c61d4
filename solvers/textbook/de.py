"""Differential evolution, with SciPy's mutation and crossover."""

import math

import numpy as np

from probeselect.solvers.generational import Generational
from probeselect.solvers.libraries import library
from probeselect.solvers.protocol import Array, Findings
from probeselect.solvers.restarting import ranks

# SciPy's default strategy, with the higher crossover rate that suits coupled variables.
STRATEGY = {"strategy": "best1bin", "mutation": (0.5, 1.0), "recombination": 0.8}
# Generations without progress before a restart: most trials fail even in a healthy run.
PATIENCE = 40


class TextbookDE(Generational):
    """The state is a population and its values; SciPy is called for one generation at a time."""

    def _usual_population(self) -> int:
        return min(10 + 2 * self.region.dimension, 60)

    def _begin(self, findings: Findings | None, lead: bool) -> None:
        size = self._grown_population(self.searches / 2)
        self.members = self._first_generation(size, findings, lead)
        self.values: Array | None = None
        self._reset_watch(PATIENCE)

    def _propose(self) -> Array:
        if self.values is None:
            return self.members
        trials = self._trials(self.values)
        if self.region.far.any():
            # On a long slope DE contracts and creeps. The worst member scouts farther out.
            trials[-1] = self.region.sample(self.rng, 1, self.members[0])[0]
        inside = self.region.clip(trials)
        # Landing on a bound finds optima there; stopping halfway keeps the population diverse.
        halfway = (inside != trials) & (self.rng.random(trials.shape) < 0.5)
        return np.where(halfway, (self.members + inside) / 2, inside)

    def _trials(self, values: Array) -> Array:
        # SciPy needs finite bounds. No mutant can leave this box, and it shrinks with the
        # population, so no precision is lost.
        low = self.members.min(axis=0)
        span = self.members.max(axis=0) - low
        scaled = (self.members - low) / np.where(span > 0, span, 1.0)
        calls: list[Array] = []

        def stand_in(columns: Array) -> Array:
            """SciPy's first call asks for the known values, and its second brings the trials."""
            calls.append(columns.T)
            return ranks(values) if len(calls) == 1 else np.full(len(values), np.inf)

        library("scipy.optimize").differential_evolution(
            stand_in,
            np.tile([-1.0, 2.0], (self.region.dimension, 1)),
            init=scaled,
            rng=self.rng,
            maxiter=1,
            tol=0,
            updating="deferred",
            vectorized=True,
            polish=False,
            **STRATEGY,
        )
        return np.asarray(low + span * calls[1])

    def _update(self, values: Array) -> None:
        members = self.asked
        if self.values is not None:
            members = np.where((values <= self.values)[:, None], members, self.members)
            values = np.minimum(values, self.values)
        # SciPy moves the best member to the front; sorted, each trial stays in its parent's row.
        order = values.argsort(kind="stable")
        self.members, self.values = members[order], values[order]
        self._watch_values(self.values)

    def _measures(self) -> tuple[float, float]:
        return float(self.members.std(axis=0).max()), math.nan
