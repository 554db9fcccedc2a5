"""The upright box around a drawn shape."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

from subwindow.datasets.fields import number

Corners = tuple[float, float, float, float]


def enclose(coordinates: Sequence[Any]) -> Corners:
    """The box around the points ``x, y, x, y, ...``: a polygon, or two corners in any order."""
    values = [number(each) for each in coordinates]
    if not values or len(values) % 2:
        raise ValueError(f"expected pairs of x and y, but found {len(values)} numbers")
    xs, ys = values[::2], values[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def centred(x: float, y: float, width: float, height: float) -> Corners:
    """The box of a given centre and size."""
    return enclose([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def rotated(corners: Corners, degrees: float, pivot: tuple[float, float] | None = None) -> Corners:
    """The box around a rectangle that is turned clockwise, by default about its centre."""
    if not degrees:
        return corners
    x0, y0, x1, y1 = corners
    centre = complex(*pivot) if pivot else complex(x0 + x1, y0 + y1) / 2
    turn = cmath.rect(1, math.radians(degrees))
    points = [centre + (complex(x, y) - centre) * turn for x in (x0, x1) for y in (y0, y1)]
    return enclose([part for point in points for part in (point.real, point.imag)])


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Corners:
    """The box around an ellipse that is turned about its centre."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across = math.hypot(radius_x * cos, radius_y * sin)
    down = math.hypot(radius_x * sin, radius_y * cos)
    return centred(x, y, 2 * across, 2 * down)
