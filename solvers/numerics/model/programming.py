"""The lowest point of a convex quadratic within a ball and linear constraints."""

import math

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.numerics.newton import trust_shift
from probeselect.solvers.protocol import Array

# Every constraint gives way a little, so that those which contradict each other have an answer.
GIVE = 1e-7
# A step within this share of the radius is on the ball.
ON_BALL = 0.08
# The search for the ball's multiplier usually ends in two or three.
MOST_SHIFTS = 12
# The constraints are taken up in this many groups at most, the most violated first. Those
# that do not bind are put back, and once a whole group binds there is no answer to refine.
MOST_GROUPS = 8
# Dividing by a shorter row might overflow.
FLAT_ROW = 1e-100


def group_size(dimension: int) -> int:
    """How many constraints are taken up at once: well over as many as can bind."""
    return 2 * dimension + 10


def least_distance(rows: Array, room: Array, give: Array) -> tuple[Array, Array]:
    """The shortest `step` with `rows @ step <= room + give * slack`, counting the slack's length.

    Also the multipliers. This is Lawson and Hanson's reduction to non-negative least squares.
    """
    count, d = rows.shape
    step, multipliers = np.zeros(d), np.zeros(count)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    give = give + GIVE * lengths
    # No step can mend or break a constraint that has no slope.
    lengths = np.where(lengths > FLAT_ROW, np.hypot(lengths, give), np.inf)
    taken = np.zeros(count, dtype=bool)
    group = group_size(d)
    for _ in range(MOST_GROUPS):
        excess = np.where(taken, -np.inf, (rows @ step - room) / lengths)
        if not excess.max(initial=0) > 0:
            break
        if np.count_nonzero(multipliers) > group:
            break
        taken = multipliers > 0
        taken[np.argsort(-excess)[:group]] = True
        norms = lengths[taken]
        depths = -room[taken] / norms
        unit = depths.max()
        system = np.vstack([rows[taken].T / norms, np.diag(give[taken] / norms), depths / unit])
        goal = np.zeros(len(system))
        goal[-1] = 1
        try:
            loads, misfit = library("scipy.optimize").nnls(system, goal, maxiter=10 * len(goal))
        except (RuntimeError, ValueError) as error:
            raise np.linalg.LinAlgError("the constraints are beyond floating point") from error
        multipliers = np.zeros(count)
        multipliers[taken] = loads * unit / misfit**2 / norms
        step = -multipliers @ rows
        if count <= group:
            break
    return step, multipliers


def lowest_in_ball(
    bends: Array, slopes: Array, rows: Array, room: Array, give: Array, radius: float, shift: float
) -> tuple[Array, Array, float]:
    """Minimise `slopes @ step + bends @ step**2 / 2`, with constraints as in `least_distance`.

    The bends are positive, and `shift` is a guess at the ball's multiplier. Returns the step, the
    constraints' multipliers and the ball's.
    """
    free_shift = trust_shift(bends, slopes, radius)
    step = -slopes / (bends + free_shift)
    if (rows @ step <= room).all():
        return step, np.zeros(len(rows)), free_shift
    # Only the constraints that cut the ball can matter.
    near = room < 2 * radius * np.sqrt((rows * rows).sum(axis=1))
    rows, room, give, multipliers = rows[near], room[near], give[near], np.zeros(len(near))
    least = bends.min() / 10
    shift = max(shift, least)
    # Logarithms of a shift and of its step over the radius, on either side of the answer.
    long: tuple[float, float] | None = None
    short: tuple[float, float] | None = None
    for attempt in range(MOST_SHIFTS):
        roots = np.sqrt(bends + shift)
        goal = -slopes / roots**2
        back, multipliers[near] = least_distance(rows / roots, room - rows @ goal, give)
        step = goal + back / roots
        excess = float(np.log(math.sqrt(step @ step) / radius + 1e-9))
        if not abs(excess) > ON_BALL or (excess < 0 and shift <= least):
            break
        if excess > 0:
            long = math.log(shift), excess
        else:
            short = math.log(shift), excess
        if long and short:
            share = min(max(long[1] / (long[1] - short[1]), 0.2), 0.8)
            shift = math.exp(long[0] + share * (short[0] - long[0]))
        else:
            shift = max(shift * math.exp(min(excess * 3**attempt, 10)), least)
            shift = max(shift, free_shift / 100) if long else shift
    return step / math.exp(max(excess - ON_BALL, 0)), multipliers, shift
