"""Shapes, poses and layouts."""

import numpy as np

from probeselect.benchmarks.problem import Array
from probeselect.benchmarks.suites.applied.task import AppliedTask, fitted, scatter


def _argon(atoms: int, hint: list[float] | None = None) -> AppliedTask:
    """A Lennard-Jones cluster, with six coordinates fixed to remove shifts and turns."""
    from scipy.spatial.distance import pdist

    def cost(second: float, third_x: float, third_y: float, *others: float) -> object:
        places = np.array([0, 0, 0, second, 0, 0, third_x, third_y, 0, *others]).reshape(-1, 3)
        near = pdist(places, "sqeuclidean") ** -3
        return 4 * near.dot(near - 1)

    return AppliedTask(cost, [(-2.5, 2.5)] * (3 * atoms - 6), hint=hint)


def argon_6() -> AppliedTask:
    """Six Lennard-Jones atoms. The octahedron is best, and has the smaller basin."""
    corners = [1, 0.5, 0.87, 0.5, -0.29, 0.82, 1, 0.58, 0.82, 0, 0.58, 0.82]
    return _argon(6, [1.11 * corner for corner in corners])


def argon_12() -> AppliedTask:
    """Twelve Lennard-Jones atoms. The best is an icosahedron with one corner missing."""
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * golden], k) for k in range(3) for a in (1, -1) for b in (1, -1)]
    upper = np.linalg.qr(0.57 * np.array(corners[:11]).T)[1].T
    return _argon(12, [upper[0, 0], *upper[1, :2], *upper[2:].ravel()])


def sphere_code() -> AppliedTask:
    """Seven points on a sphere, as far apart as can be: one plus their closest cosine."""
    above = np.triu_indices(7, 1)

    def cost(*angles: float) -> object:
        polar, azimuth = np.array([0, *angles[:6]]), np.array([0, 0, *angles[6:]])
        rings = np.sin(polar)
        points = np.array([rings * np.cos(azimuth), rings * np.sin(azimuth), np.cos(polar)])
        return 1 + points.T.dot(points)[above].max()

    return AppliedTask(cost, [(0, np.pi)] * 6 + [(0, 2 * np.pi)] * 5)


def camera() -> AppliedTask:
    """A camera's pose, focal length and distortion, from where it sees twenty known points."""
    points = scatter("landmarks", 60).reshape(20, 3)

    def model(*parameters: float) -> Array:
        *_, focal, distortion = parameters
        (ca, cb, cc), (sa, sb, sc) = np.cos(parameters[:3]), np.sin(parameters[:3])
        turn = [
            [cb * cc, sa * sb * cc - ca * sc, ca * sb * cc + sa * sc],
            [cb * sc, sa * sb * sc + ca * cc, ca * sb * sc - sa * cc],
            [-sb, sa * cb, ca * cb],
        ]
        seen = points.dot(turn) + parameters[3:6]
        image = seen[:, :2] / seen[:, 2:]
        stretch = 1 + distortion * (image * image).sum(axis=1, keepdims=True)
        return np.ravel(focal * stretch * image)

    truth = (0.5, -0.3, 0.9, 0.4, -0.6, 7, 850, -0.2)
    guess = (0.2, -0.1, 0.5, 0.1, -0.1, 10, 500, -0.05)
    return AppliedTask(fitted("camera", model, truth, 0.5), x0=guess, hint=truth)


def cylindricity() -> AppliedTask:
    """The axis of the thinnest cylindrical shell that holds forty probed points of a bore."""
    height, angle = np.repeat(np.linspace(0, 60, 5), 8), np.arange(40) * 0.8
    radius = 25 + 0.01 * np.cos(3 * angle) + 0.004 * scatter("bore", 40)
    east = 1.2 + 0.015 * height + radius * np.cos(angle)
    north = -0.7 - 0.022 * height + radius * np.sin(angle)

    def cost(x: float, y: float, lean_x: float, lean_y: float) -> object:
        dx, dy = east - x, north - y
        along = (dx * lean_x + dy * lean_y + height) ** 2 / (1 + lean_x**2 + lean_y**2)
        return np.ptp(np.sqrt(dx * dx + dy * dy + height * height - along))

    return AppliedTask(cost, [(-5, 5)] * 2 + [(-0.1, 0.1)] * 2, hint=(1.2, -0.7, 0.015, -0.022))


def linkage() -> AppliedTask:
    """A four-bar linkage whose coupler traces twelve timed points. It must be able to assemble."""
    crank_angles = np.exp(2j * np.pi * np.arange(12) / 12)

    def model(*parameters: float) -> Array:
        ground, crank, coupler, rocker, along, across, tilt, x, y = parameters
        pin = crank * crank_angles
        reach = ground - pin
        distance = abs(reach)
        bend = np.arccos((coupler**2 + distance**2 - rocker**2) / (2 * coupler * distance))
        tracer = pin + complex(along, across) * reach / distance * np.exp(1j * bend)
        path = complex(x, y) + tracer * np.exp(1j * tilt)
        return np.concatenate([path.real, path.imag])

    truth = (40, 12, 35, 28, 22, 16, 0.5, -10, 5)
    bounds = [(5, 60)] * 4 + [(-60, 60)] * 2 + [(-np.pi, np.pi)] + [(-60, 60)] * 2
    guess = (30, 8, 30, 30, 10, 10, 0, 0, 0)
    return AppliedTask(fitted("linkage", model, truth, 0.3), bounds, guess, truth)


def route() -> AppliedTask:
    """Five waypoints of the shortest route across a yard that stays clear of round obstacles."""
    centres = np.array([2 + 2.4j, 5 + 4.6j, 7.8 + 8.2j, 2.2 + 6.5j, 7.5 + 3.2j, 5 + 8.3j])[:, None]
    radii = np.array([1.2, 1.6, 1.1, 1.3, 1.2, 0.9])[:, None]

    def cost(*waypoints: float) -> object:
        stops = np.array([0, 0, *waypoints, 10, 10], dtype=float).view(complex)
        legs, offsets = stops[1:] - stops[:-1], centres - stops[:-1]
        nearest = (offsets / (legs + 1e-12)).real.clip(0, 1) * legs
        return abs(legs).sum() + 20 * np.maximum(radii - abs(offsets - nearest), 0).sum()

    return AppliedTask(cost, [(0, 10)] * 10)


def wind_farm() -> AppliedTask:
    """Six turbines on a small plot, placed to lose the least power to each other's wakes."""
    winds = np.exp(-1j * np.radians(np.arange(0, 360, 30) + 10))[:, None, None]
    frequency = np.array([14, 20, 12, 5, 3, 4, 7, 9, 6, 4, 6, 10]) / 100

    def cost(*places: float) -> object:
        sites = np.array(places).view(complex) / 100  # in rotor diameters
        apart = (sites[:, None] - sites) * winds
        width = 0.4 + 0.12 * abs(apart.real)
        wakes = (apart.real > 0) * 0.1 / width**2 * np.exp(-0.5 * (apart.imag / width) ** 2)
        speeds = np.maximum(1 - np.sqrt((wakes * wakes).sum(axis=2)), 0)
        crowding = np.maximum(2 - abs(apart[0]), 0).sum() - 2 * sites.size
        return 1 - frequency.dot(speeds**3).mean() + 0.1 * crowding

    return AppliedTask(cost, [(0, 900), (0, 600)] * 6)


TASKS = (argon_6, argon_12, sphere_code, camera, cylindricity, linkage, route, wind_farm)
