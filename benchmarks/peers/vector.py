"""The problem for local peers that model every output: scaled, restarted and kept finite."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from probeselect.benchmarks.peers.normalised import HUGE, Normalised
from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.recording.tracker import Tracker
from probeselect.benchmarks.suites.numbers import numbers_of, parts_of

# Each pair is for exact outputs and for flawed ones, in normalised coordinates.
STEPS = (1e-7, 2e-2)  # of a difference: the second rises clear of jitter of 1e-4
LAST_RADII = (1e-7, 1e-4)  # of a trust region, below which a restart gains more
MOST_CALLS = 10_000  # in one search. Not the budget, so that a long run serves for shorter ones
PASSES = 2  # from each start: scales measured far from the optimum go stale
NUDGE = 1e-11  # far below any step, and enough to get past a chance crash
SETBACK = 10.0  # added to each output of a failed design: as if it were a whole box too far

Function = Callable[[Array], Array]
# Takes the scaled outputs and a start, and returns where it ended.
LocalSearch = Callable[[Function, Array], Array]


class _Sampled(BaseException):
    """Ends a search that was begun only to see its first points."""


class Vector(Normalised):
    """Outputs come as one vector. `counts` holds how many there are of each kind, in order."""

    def __init__(self, tracker: Tracker, seed: int) -> None:
        super().__init__(tracker, seed)
        self.flawed = bool(tracker.traits & {"rough", "noisy"})
        self.step, self.last_radius = STEPS[self.flawed], LAST_RADII[self.flawed]
        self.counts: dict[str, int] = {}

    def restarted(self, search: LocalSearch) -> None:
        """Search from every start, and then from where that search ends."""
        for start in self.starts():
            for _ in range(PASSES):
                if (first := self._numbers(start)) is None:
                    break
                start = search(self._scaled(search, start, first), start).clip(*self.bounds.T)

    def _numbers(self, z: Array) -> Array | None:
        """None where the evaluation fails. A flawed one gets a second try."""
        for shift in (0, NUDGE) if self.flawed else (0,):
            reply = self.outputs(z + np.where(z < self.upper, shift, -shift))
            if (abs(numbers := numbers_of(reply)) < HUGE).all():
                self.counts = {kind: part.size for kind, part in parts_of(reply).items()}
                return numbers
        return None

    def _scaled(self, search: LocalSearch, start: Array, first: Array) -> Function:
        """Residuals get a length of 1 at the start, and other outputs a slope of 1."""
        fit = "residuals" in self.counts
        sizes = np.linalg.norm(first) if fit else self._slopes(search, start, first)
        sizes = np.where(sizes > 0, sizes, np.where(first == 0, 1, abs(first)))
        failed = 2 * first / sizes if fit else abs(first / sizes) + SETBACK

        def scaled(z: Array) -> Array:
            numbers = self._numbers(z)
            return failed if numbers is None else numbers / sizes

        return scaled

    def _slopes(self, search: LocalSearch, start: Array, first: Array) -> Array:
        """From the search's own first points, which cost nothing when it asks for them again."""
        seen: dict[bytes, tuple[Array, Array]] = {}

        def sample(z: Array) -> Array:
            numbers = self._numbers(z)
            seen[z.tobytes()] = z.copy(), first if numbers is None else numbers
            if len(seen) > start.size:
                raise _Sampled
            return seen[z.tobytes()][1]

        with suppress(_Sampled):
            search(sample, start)
        points, numbers = (np.array(column) for column in zip(*seen.values(), strict=True))
        gradients = np.linalg.lstsq(points - points[0], numbers - numbers[0])[0]
        return np.asarray(np.linalg.norm(gradients, axis=0))
