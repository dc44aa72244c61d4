"""Newton steps down the model's mean, which random moves cannot match in many variables."""

import numpy as np

from probeselect.solvers.libraries import library
from probeselect.solvers.numerics.gp.acquisition import Outlook
from probeselect.solvers.protocol import Array, Region

# The steps are damped to be no longer than these numbers of spreads.
LENGTHS = np.array([0.03, 0.1, 0.3, 0.6, 1.2, 2.5, 5.0, 15.0, 100.0, 1e4])[:, None]


def slides(region: Region, outlook: Outlook, point: Array) -> Array:
    """Steps of many lengths from a point. Once integers are rounded, the reals are solved again."""
    numeric, (gradient, hessian) = outlook.encoding.numeric, outlook.expand(point)
    spread, grain = outlook.encoding.spread[numeric], outlook.encoding.grain[numeric]
    room = np.where(gradient > 0, (point - region.lower)[numeric], (region.upper - point)[numeric])
    free = (room > 0.75 * grain) & region.active(point[None])[0, numeric]
    points = np.repeat(point[None], len(LENGTHS), axis=0)
    if not free.any():
        return points[:0]
    points[:, numeric[free]] += spread[free] * _damped(gradient[free], hessian[free][:, free])
    inside, reals = region.snap(region.clip(points)), free & (grain == 0)
    reals &= (inside == points)[-1, numeric]
    if not 0 < reals.sum() < free.sum():
        return inside
    # Half of them keep the other variables as they are, since a whole step is often too long.
    points = np.concatenate([inside, np.repeat(point[None], len(LENGTHS), axis=0)])
    points[:, numeric[reals]] = point[numeric[reals]]
    gradients = gradient[reals] + ((points - point)[:, numeric] / spread) @ hessian[:, reals]
    steps = _damped(gradients.reshape(2, len(LENGTHS), -1), hessian[reals][:, reals])
    points[:, numeric[reals]] += spread[reals] * steps.reshape(len(points), -1)
    return np.concatenate([inside, region.clip(points)])


def _damped(gradients: Array, hessian: Array) -> Array:
    bends, axes, _ = library("scipy.linalg.lapack").dsyev(hessian)
    slopes = gradients @ axes
    shifts = np.sqrt((slopes * slopes).sum(axis=-1, keepdims=True)) / LENGTHS - min(bends[0], 0)
    steps: Array = -(slopes / (bends + shifts)) @ axes.T
    return np.where(np.isfinite(steps), steps, 0.0)
