"""The boxes that a search may return."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.search.boxset import (
    Box,
    BoxSet,
    Range,
    Size,
    cut,
    halve,
    lengths,
    singleton,
    split,
    spread,
)
from subwindow.search.limits import Limits, allowed_widths, transposed


class BoxSpace(NamedTuple):
    """Boxes in a map that keep to the limits, and overlap each taken box little enough."""

    size: Size
    limits: Limits
    taken: NDArray[np.int64] = np.empty((0, 4), np.int64)
    max_overlap: float = 0.0
    must_touch: int = -1  # only the boxes that touch this taken box, and no earlier one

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
    if space.must_touch >= 0:
        boxes = _around(space, boxes)
    widths = allowed_widths(space.limits, lengths(boxes.y0, boxes.y1))
    x0, x1 = _clip(boxes.x0, boxes.x1, widths)
    heights = allowed_widths(transposed(space.limits), lengths(x0, x1))
    y0, y1 = _clip(boxes.y0, boxes.y1, heights)
    for i in range(len(space.taken)):
        left, top, right, bottom = _taken(space, i)
        if x0[1] < right and left < x1[0] and y0[1] < bottom and top < y1[0]:  # all touch it
            x_in, x_out = _least_inside_most_outside(x0, x1, left, right)
            y_in, y_out = _least_inside_most_outside(y0, y1, top, bottom)
            smaller = min((right - left) * (bottom - top), (x_in + x_out) * (y_in + y_out))
            if i < space.must_touch or x_in * y_in / smaller > space.max_overlap:
                return BoxSet((1, 0), y0, x1, y1)
    return BoxSet(x0, y0, x1, y1)


@jitable
def _around(space: BoxSpace, boxes: BoxSet) -> BoxSet:
    """Shrink a set towards its boxes that touch the one taken box, and overlap it little enough."""
    left, top, right, bottom = _taken(space, space.must_touch)
    x0, x1 = (boxes.x0[0], min(boxes.x0[1], right - 1)), (max(boxes.x1[0], left + 1), boxes.x1[1])
    y0, y1 = (boxes.y0[0], min(boxes.y0[1], bottom - 1)), (max(boxes.y1[0], top + 1), boxes.y1[1])
    x_in, x_out = _least_inside_most_outside(x0, x1, left, right)
    y_in, y_out = _least_inside_most_outside(y0, y1, top, bottom)
    share = space.max_overlap * (1 + 1e-9)  # so that rounding takes no box away
    cells = share * (right - left) * (bottom - top)
    x0, x1 = _keep_out(x0, x1, left, right, share * (y_in + y_out) / y_in, cells / y_in)
    y0, y1 = _keep_out(y0, y1, top, bottom, share * (x_in + x_out) / x_in, cells / x_in)
    return BoxSet(x0, y0, x1, y1)


@jitable
def _keep_out(
    starts: Range, ends: Range, low: int, high: int, share: float, length: float
) -> tuple[Range, Range]:
    """The starts and ends of the sides that have at most this share and length in ``low:high``."""
    (first, last), (near, far) = starts, ends
    inside, outside = _least_inside_most_outside(starts, ends, low, high)
    if share < 1:
        length = min(length, outside * share / (1 - share))
        needed = math.ceil(min(inside * (1 - share) / share, outside + 1.0))
        before, after = needed - max(0, far - high), needed - max(0, low - first)
        last = min(last, low - before) if before > 0 else last
        near = max(near, high + after) if after > 0 else near
    latest_end, earliest_start = max(last, low) + int(length), min(near, high) - int(length)
    far = min(far, latest_end) if latest_end < high else far
    first = max(first, earliest_start) if earliest_start > low else first
    return (first, last), (near, far)


@jitable
def _taken(space: BoxSpace, i: int) -> Box:
    return space.taken[i, 0], space.taken[i, 1], space.taken[i, 2], space.taken[i, 3]


@jitable
def divide(space: BoxSpace, boxes: BoxSet) -> tuple[BoxSet, BoxSet]:
    """Split a set; if it must touch a taken box, first at the edges of that.

    Most sets along those edges are of thin boxes, which are soonest settled by area alone.
    """
    if space.must_touch < 0:
        return split(boxes)
    for side in range(4):
        last = space.taken[space.must_touch, side] - (side < 2)
        if boxes[side][0] <= last < boxes[side][1]:
            return cut(boxes, side, last)
    x0, y0, x1, y1 = boxes
    width, height = x1[1] - x0[0], y1[1] - y0[0]
    left, right = (x0[1] - x0[0]) * height, (x1[1] - x1[0]) * height
    return halve(boxes, (left, (y0[1] - y0[0]) * width, right, (y1[1] - y1[0]) * width))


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
    """How little of a side that touches ``low:high`` can lie in it, and how much outside."""
    inside = max(1, min(ends[0], high) - max(starts[1], low))
    return inside, max(0, low - starts[0]) + max(0, ends[1] - high)
