"""Flaws and noise over a clean problem, with the last target that each leaves within reach."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from probeselect.benchmarks.problem import Problem
from probeselect.benchmarks.suites.flaws import JITTER, flawed
from probeselect.benchmarks.suites.generated.draft import Draw
from probeselect.benchmarks.suites.tracks import track_targets

NOISES = ("additive", "relative", "additive", "relative", "heavy")
DIGITS = 6  # as `%g` prints
# In training the flaws vary, so that nothing is learned of their exact sizes.
TRAINING_DIGITS, TRAINING_JITTER = (4, 8), (1e-6, 1e-3)
# The optimum, in gaps. At zero a relative error would vanish, and far above it would hide all.
LEVELS = (1e-3, 3.0)
DEVIATIONS = (3e-4, 0.3)  # of the gap, from slight to loud
RELATIVE_DEVIATIONS = (3e-3, 0.2)  # of the value
HEAVY_FREEDOM = 2  # of Student's t, whose variance is then infinite
AVERAGING = 30  # the last target lies this far below the noise, as a thousand samples would allow


def roughened(clean: Problem, flaw: str, draw: Draw, varied: bool) -> Problem:
    exact, optimum, gap = _levelled(clean, draw)
    digits = draw.count(*TRAINING_DIGITS) if varied else DIGITS
    jitter = draw.magnitude(*TRAINING_JITTER) if varied else JITTER
    place = 10 ** (np.floor(np.log10(optimum)) + 1 - digits)
    error = {"digits": place, "jitter": 2 * jitter * optimum, "crashes": 0.0}[flaw]
    return replace(
        clean,
        objective=flawed(exact, flaw, x0=clean.x0, digits=digits, jitter=jitter),
        noiseless=exact,
        rough=True,
        optimum=optimum,
        targets=track_targets(error / gap),
    )


def with_noise(clean: Problem, kind: str, draw: Draw) -> Problem:
    exact, optimum, gap = _levelled(clean, draw)
    share = draw.magnitude(*RELATIVE_DEVIATIONS) if kind == "relative" else 0.0
    fixed = 0.0 if share else gap * draw.magnitude(*DEVIATIONS)
    rng = draw.rng

    def objective(x: Any) -> float:
        value = exact(x)
        error = rng.standard_t(HEAVY_FREEDOM) if kind == "heavy" else rng.standard_normal()
        return value + (fixed + share * value) * error

    targets = track_targets((fixed + share * optimum) / gap / AVERAGING)
    return replace(clean, objective=objective, noiseless=exact, optimum=optimum, targets=targets)


def _levelled(clean: Problem, draw: Draw) -> tuple[Callable[[Any], float], float, float]:
    """The objective moved to a positive optimum, with that optimum and the gap."""
    objective, least, gap = clean.objective, clean.optimum, clean.unit
    assert least is not None and gap is not None
    optimum = gap * draw.magnitude(*LEVELS)
    return lambda x: objective(x) - least + optimum, optimum, gap
