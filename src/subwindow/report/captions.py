"""Captions beside boxes, placed where they hide neither an object nor each other."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from subwindow.boxes import Floats, area, inside, intersection
from subwindow.report.fonts import legible

Rgb = tuple[int, ...]

MAX_HIDDEN = 0.25  # of any box, by all the captions together
MAX_CAPTIONS = 1000  # Each is tried against every box.
_DETOUR = 0.05  # The next place is better only if it hides this much less of a box.
_MARGIN = 2


def draw_captions(
    picture: Image.Image,
    boxes: Floats,
    captions: Sequence[str],
    colors: Sequence[Rgb],
    letters: int,
) -> None:
    """Caption each box that has room, in order, but beginning with the first of each colour."""
    draw = ImageDraw.Draw(picture)
    order = dict.fromkeys([*sorted(map(colors.index, set(colors))), *range(len(boxes))])
    areas = np.maximum(area(boxes), 1)
    hidden, placed = np.zeros(len(boxes)), np.empty((0, 4))
    for i in list(order)[:MAX_CAPTIONS]:
        text, font = legible(str(captions[i]), letters)
        size = round(font.getlength(text)) + 2 * _MARGIN, round(letters * 1.25)
        places = _places_around(boxes[i], size, picture.size)
        hides = intersection(places, boxes) / areas
        is_free = (hidden + hides <= MAX_HIDDEN).all(axis=1) & ~inside(places, placed).any(axis=1)
        if not is_free.any():
            continue
        cost = hides.sum(axis=1) + _DETOUR * np.arange(len(places))
        best = np.where(is_free, cost, np.inf).argmin()
        hidden, placed = hidden + hides[best], np.vstack([placed, places[best]])
        left, top, right, bottom = places[best].tolist()
        draw.rectangle((left, top, right - 1, bottom - 1), fill=colors[i])
        draw.text((left + _MARGIN, (top + bottom) / 2), text, _ink(colors[i]), font, anchor="lm")


def _places_around(box: Floats, size: tuple[int, int], bounds: tuple[int, int]) -> Floats:
    """Where a caption may go, the plainest place first: above, in, below and beside its box."""
    (x0, y0, x1, y1), (width, height) = box, size
    above, right = y0 - height, x1 - width
    corners = [
        (x0, above),
        (x0, y0),
        (x0, y1),
        (right, above),
        (right, y1),
        (x1, y0),
        (x0 - width, y0),
    ]
    moved_in = np.clip(corners, 0, np.maximum(np.subtract(bounds, size), 0))
    return np.hstack([moved_in, moved_in + size])


def _ink(paper: Rgb) -> str:
    return "black" if np.dot(paper[:3], (0.3, 0.59, 0.11)) > 140 else "white"
