"""Particle swarm optimisation with a global best, on pyswarms' backend."""

import math

import numpy as np

from probeselect.solvers.generational import Generational
from probeselect.solvers.libraries import swarm_backend, swarm_velocity
from probeselect.solvers.protocol import Array, Findings

# Clerc and Kennedy's constriction values, under which a swarm contracts without a speed limit.
CONSTRICTION = {"w": 0.7298, "c1": 1.49618, "c2": 1.49618}
# A particle that hits a wall comes back at half its speed, so that it does not stick there.
REBOUND = -0.5
# Generations without progress before a restart: a swarm improves in bursts.
PATIENCE = 40


class TextbookPSO(Generational):
    """pyswarms' own optimisers can be neither resumed nor pickled; its `Swarm` can."""

    def _usual_population(self) -> int:
        return int(10 + 2 * math.sqrt(self.region.dimension))

    def _begin(self, findings: Findings | None, lead: bool) -> None:
        size = self._grown_population(self.searches / 2)
        position = self._first_generation(size, findings, lead)
        heading = self._scatter(size, findings, lead)
        self.swarm = swarm_backend().Swarm(
            position=position,
            velocity=(heading - position) / 2,
            options=CONSTRICTION,
            pbest_pos=position,
            pbest_cost=np.full(size, np.inf),
        )
        self._reset_watch(PATIENCE)

    def _propose(self) -> Array:
        return np.asarray(self.swarm.position)

    def _update(self, values: Array) -> None:
        swarm = self.swarm
        swarm.current_cost = values
        swarm.pbest_pos, swarm.pbest_cost = swarm_backend().compute_pbest(swarm)
        swarm.best_pos = swarm.pbest_pos[swarm.pbest_cost.argmin()]
        velocity = swarm_velocity(swarm, self.rng)
        moved = swarm.position + velocity
        swarm.position = self.region.clip(moved)
        swarm.velocity = np.where(swarm.position == moved, velocity, REBOUND * velocity)
        self._watch_values(swarm.pbest_cost)

    def _measures(self) -> tuple[float, float]:
        return float(self.swarm.pbest_pos.std(axis=0).max()), math.nan
