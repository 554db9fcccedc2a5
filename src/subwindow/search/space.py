"""The boxes that a search may return."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.search.boxset import Box, BoxSet, Range, Size, lengths, singleton, spread
from subwindow.search.limits import Limits, allowed_widths, transposed


class BoxSpace(NamedTuple):
    """Boxes in a map that keep to the limits, and overlap each taken box little enough."""

    size: Size
    limits: Limits
    taken: NDArray[np.int64] = np.empty((0, 4), np.int64)
    max_overlap: float = 0.0
    must_touch: bool = False  # leave out the boxes that overlap no taken box at all

    def without(self, box: Box) -> "BoxSpace":
        return self._replace(taken=np.concatenate([self.taken, [box]]))


@jitable
def all_boxes(space: BoxSpace) -> BoxSet:
    width, height = space.size
    return BoxSet((0, width - 1), (0, height - 1), (1, width), (1, height))


@jitable
def allows(space: BoxSpace, box: Box) -> bool:
    inside = min(box) >= 0 and box[2] <= space.size[0] and box[3] <= space.size[1]
    return inside and spread(restrict(space, singleton(box))) == 0


@jitable
def restrict(space: BoxSpace, boxes: BoxSet) -> BoxSet:
    """Shrink a set towards its allowed boxes. A single box that remains is allowed."""
    widths = allowed_widths(space.limits, lengths(boxes.y0, boxes.y1))
    x0, x1 = _clip(boxes.x0, boxes.x1, widths)
    heights = allowed_widths(transposed(space.limits), lengths(x0, x1))
    y0, y1 = _clip(boxes.y0, boxes.y1, heights)
    touches = False
    for i in range(len(space.taken)):
        left, right = space.taken[i, 0], space.taken[i, 2]
        top, bottom = space.taken[i, 1], space.taken[i, 3]
        x_in, x_out = _least_inside_most_outside(x0, x1, left, right)
        y_in, y_out = _least_inside_most_outside(y0, y1, top, bottom)
        smaller = min((right - left) * (bottom - top), (x_in + x_out) * (y_in + y_out))
        if x_in * y_in > 0 and x_in * y_in / smaller > space.max_overlap:
            return BoxSet((1, 0), y0, x1, y1)
        touches |= x0[0] < right and left < x1[1] and y0[0] < bottom and top < y1[1]
    return BoxSet(x0 if touches or not space.must_touch else (1, 0), y0, x1, y1)


@jitable
def _clip(starts: Range, ends: Range, sides: Range) -> tuple[Range, Range]:
    """The starts and ends that can lie one of these distances apart."""
    least, most = sides
    if least > most:
        return (1, 0), ends
    return (
        (max(starts[0], ends[0] - most), min(starts[1], ends[1] - least)),
        (max(ends[0], starts[0] + least), min(ends[1], starts[1] + most)),
    )


@jitable
def _least_inside_most_outside(starts: Range, ends: Range, low: int, high: int) -> Range:
    """How little of a side can lie in ``low:high``, and how much outside it."""
    if starts[1] >= high or ends[0] <= low:
        return 0, 0
    inside = max(1, min(ends[0], high) - max(starts[1], low))
    return inside, max(0, low - starts[0]) + max(0, ends[1] - high)
