"""A chart as the paths and ticks of an SVG. Its size does not grow with the number of points."""

from typing import Any, NamedTuple

import numpy as np

from probeselect.cli.page.scales import Scale

# Room for the ticks' labels, and between the frame and the outermost points, in pixels.
LEFT, RIGHT, TOP, BOTTOM, INSET = 74, 14, 16, 24, 6
# Ticks lie at least this many pixels apart.
X_SPACING, Y_SPACING = 62, 30
# Dots are merged on an ever coarser grid until a layer has this many square pixels for each.
AREA_OF_DOT = 40


class Layer(NamedTuple):
    """`kind` is a class of the style sheet."""

    kind: str
    path: str
    colour: str = ""
    title: str = ""


class Plot:
    def __init__(self, title: str, x: Scale, y: Scale, width: int, height: int) -> None:
        self.title, self.width, self.height = title, width, height
        self.left, self.right, self.top, self.bottom = LEFT, width - RIGHT, TOP, height - BOTTOM
        self.layers: list[Layer] = []
        self._x, self._y = x, y
        across = (self.right - LEFT) // (X_SPACING // 2 if x.labels else X_SPACING) + 1
        up = len(y.labels) or (self.bottom - TOP) // Y_SPACING + 1
        self.x_ticks = [(int(self._across(at)), label) for at, label in x.ticks(across)]
        self.y_ticks = [(int(self._up(at)), label) for at, label in y.ticks(up)]

    def dots(self, kind: str, x: Any, y: Any, colour: str = "", title: str = "") -> None:
        known = ~(np.isnan(x) | np.isnan(y))
        pixels = self._across(x[known]), self._up(y[known])
        grain = 1
        while True:
            cells = pixels[0] // grain * self.height + pixels[1] // grain
            kept = np.unique(cells, return_index=True)[1]
            if len(kept) * AREA_OF_DOT <= self.width * self.height:
                break
            grain += 1
        pairs = zip(*(each[kept].tolist() for each in pixels), strict=True)
        self._add(kind, "".join(f"M{a} {b}h0" for a, b in pairs), colour, title)

    def steps(self, kind: str, x: Any, y: Any) -> None:
        """A line that keeps each height until the next x, and the last one to the end."""
        lasts = dict(zip(self._across(x).tolist(), self._up(y).tolist(), strict=True))
        moves = [
            f"H{a}V{b}" if index else f"M{a} {b}" for index, (a, b) in enumerate(lasts.items())
        ]
        self._add(kind, "".join(moves) + (f"H{self.right - INSET}" if moves else ""))

    def bars(self, y: float, counts: Any, colour: str, title: str) -> None:
        """Along a height, a bar over each stretch of these whole numbers."""
        edges = np.zeros(self.width + 2, dtype=int)
        starts = self._across(counts - 0.5)
        np.add.at(edges, starts, 1)
        np.add.at(edges, np.maximum(self._across(counts + 0.5), starts + 1), -1)
        ends = np.flatnonzero(np.diff(edges.cumsum() > 0, prepend=False)).reshape(-1, 2)
        self._add(
            "bar", "".join(f"M{a} {self._up(y)}H{b}" for a, b in ends.tolist()), colour, title
        )

    def failures(self, x: Any) -> None:
        """Marks above the frame, since they have no value."""
        places = np.unique(self._across(x[~np.isnan(x)])).tolist()
        self._add("failure", "".join(f"M{a} 3v{TOP - 7}" for a in places), title="failed")

    def level(self, y: float) -> None:
        self._add("level", f"M{LEFT} {self._up(y)}H{self.right}")

    def _add(self, kind: str, path: str, colour: str = "", title: str = "") -> None:
        self.layers += [Layer(kind, path, colour, title)] if path else []

    def _across(self, x: Any) -> Any:
        room = self.right - LEFT - 2 * INSET
        return np.rint(LEFT + INSET + room * self._x.shares(x)).astype(int)

    def _up(self, y: Any) -> Any:
        room = self.bottom - TOP - 2 * INSET
        return np.rint(self.bottom - INSET - room * self._y.shares(y)).astype(int)
