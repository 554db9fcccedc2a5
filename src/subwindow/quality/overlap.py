"""A sum's bound that knows how far a box may overlap the taken ones.

The best such box presses against a limit. A bound that ignores the limit credits a set with all
that lies beyond, and leaves thousands of sets along it open.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.quality.integral import LEVEL, Integrals, by_corners, by_sides, textbook_bound
from subwindow.quality.tables import Table, box_sum
from subwindow.search.boxset import Box, BoxSet, Range, middle
from subwindow.search.dispatch import score
from subwindow.search.rounding import Rounding

_MARGIN = 1e-13  # the share by which a limit is eased, for rounding


class Plane(NamedTuple):
    """Linear on a set: its value at the low ends of the ranges, and its rise across each."""

    low: float
    x0: float
    y0: float
    x1: float
    y1: float


class Overlapping(NamedTuple):
    sums: Integrals
    max_overlap: float
    taken: NDArray[np.int64]

    @property
    def rounding(self) -> Rounding:
        return self.sums.rounding

    def score(self, box: Box, floor: float) -> float:
        return score(self.sums, box, floor)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """An allowed box has overlap to spare, so loses nothing if that is paid for at any price.

        The payments lie below a plane, whose slopes join the sides' terms in the sum's bound.
        """
        plain = textbook_bound(self.sums, boxes)
        if plain <= floor:
            return plain
        corners = by_corners(self.sums, boxes)
        plain = min(plain, by_sides(self.sums, boxes, LEVEL) + corners)
        if plain <= floor:
            return plain
        x0, y0, x1, y1 = boxes
        share, nothing = self.max_overlap + _MARGIN, Plane(0.0, 0.0, 0.0, 0.0, 0.0)
        gains = paid = nothing
        for i in range(len(self.taken)):
            taken = self.taken[i, 0], self.taken[i, 1], self.taken[i, 2], self.taken[i, 3]
            if _may_overlap_too_much(boxes, taken, share):
                gains = _gains(self.sums.signed, boxes) if gains == nothing else gains
                overlap = _add(nothing, -1.0, _shared_area(boxes, taken, -1.0))
                own_area = _shared_area(boxes, (0, 0, x1[1], y1[1]), 1.0)
                for area in own_area, Plane(float(_area(taken)), 0.0, 0.0, 0.0, 0.0):
                    spare = _add(overlap, share, area)
                    paid = _add(paid, _price(_add(gains, 1.0, paid), spare), spare)
        if paid == nothing:
            return plain
        slopes = _slope(paid.x0, x0), _slope(paid.y0, y0), _slope(paid.x1, x1), _slope(paid.y1, y1)
        return min(plain, paid.low + by_sides(self.sums, boxes, slopes) + corners)


@jitable
def _may_overlap_too_much(boxes: BoxSet, taken: Box, share: float) -> bool:
    x0, y0, x1, y1 = boxes.largest
    width, height = min(x1, taken[2]) - max(x0, taken[0]), min(y1, taken[3]) - max(y0, taken[1])
    smaller = min(_area(boxes.smallest), _area(taken))
    return width > 0 and height > 0 and width * height > share * smaller


@jitable
def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


@jitable
def _gains(table: Table, boxes: BoxSet) -> Plane:
    """About how the sum rises across each range."""
    x0, y0, x1, y1 = boxes
    left, top, right, bottom = middle(boxes)
    return Plane(
        0.0,
        -box_sum(table, (x0[0], top, x0[1], bottom)),
        -box_sum(table, (left, y0[0], right, y0[1])),
        box_sum(table, (x1[0], top, x1[1], bottom)),
        box_sum(table, (left, y1[0], right, y1[1])),
    )


@jitable
def _shared_area(boxes: BoxSet, other: Box, side: float) -> Plane:
    """A plane below (side -1) the area shared with another box; or above (+1), if that holds all.

    It is the tangent at the middle, moved by the most that the product of two sides can differ.
    """
    width, by_x0, by_x1, mid_width, width_doubt = _shared_side(
        boxes.x0, boxes.x1, other[0], other[2]
    )
    height, by_y0, by_y1, mid_height, height_doubt = _shared_side(
        boxes.y0, boxes.y1, other[1], other[3]
    )
    low = mid_height * width + mid_width * (height - mid_height) + side * width_doubt * height_doubt
    return Plane(low, mid_height * by_x0, mid_width * by_y0, mid_height * by_x1, mid_width * by_y1)


@jitable
def _shared_side(
    starts: Range, ends: Range, low: int, high: int
) -> tuple[int, int, int, float, float]:
    """The chord below a side's length within ``low:high``; that length's middle and half range."""
    first, last = max(starts[0], low), max(starts[1], low)
    near, far = min(ends[0], high), min(ends[1], high)
    least, most = max(near - last, 0), far - first
    return near - first, first - last, far - near, (most + least) / 2, (most - least) / 2


@jitable
def _price(gains: Plane, spare: Plane) -> float:
    """The price that would give the lowest bound, if the sum were as linear as its gains."""
    left_over = spare.low
    for side in range(1, 5):
        left_over += spare[side] if gains[side] > 0 else 0.0
    price, lowest = 0.0, math.inf
    for side in range(1, 5 if left_over < 0 else 0):
        if gains[side] * spare[side] < 0:  # at some price, this side turns round
            trial = -gains[side] / spare[side]
            low, x0, y0, x1, y1 = _add(gains, trial, spare)
            highest = low + max(x0, 0.0) + max(y0, 0.0) + max(x1, 0.0) + max(y1, 0.0)
            if highest < lowest:
                price, lowest = trial, highest
    return price


@jitable
def _add(a: Plane, factor: float, b: Plane) -> Plane:
    return Plane(
        a.low + factor * b.low,
        a.x0 + factor * b.x0,
        a.y0 + factor * b.y0,
        a.x1 + factor * b.x1,
        a.y1 + factor * b.y1,
    )


@jitable
def _slope(rise: float, span: Range) -> float:
    return rise / max(span[1] - span[0], 1)
