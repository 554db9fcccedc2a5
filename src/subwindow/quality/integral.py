"""Bounds on sums of cells, read from integral images."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, read_only
from subwindow.quality.maps import reject_non_finite
from subwindow.quality.outliers import Outliers, mask_bound, spike_bound, split_off_outliers
from subwindow.quality.tables import Table, add_carefully, box_sum, integral, is_precise
from subwindow.search.boxset import Box, BoxSet, Range, lengths, middle
from subwindow.search.rounding import ROUNDING, Rounding

Slopes = tuple[float, float, float, float]
LEVEL = (0.0, 0.0, 0.0, 0.0)


class Integrals(NamedTuple):
    """Integral images of a map. Outliers would swamp the other cells, so are kept apart."""

    scores: NDArray[Any]
    signed: Table
    positive: Table
    masks: Outliers
    spikes: Outliers
    rounding: Rounding
    highest: float
    constant: float
    tight: bool

    def score(self, box: Box, floor: float) -> float:
        masked, spiked = mask_bound(self.masks, box, box), spike_bound(self.spikes, box)
        ordinary, error = box_sum(self.signed, box), self.rounding.error
        at_most = ordinary + error + masked + spiked + self.constant
        if at_most <= floor:
            return at_most
        if masked == 0 and spiked == 0 and is_precise(ordinary, self.constant, error):
            return ordinary + self.constant
        return _cell_sum(self.scores, box, self.constant)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """The textbook bound and, where that is not low enough, the tighter one."""
        value = textbook_bound(self, boxes)
        if self.tight and value > floor:
            value = min(value, by_sides(self, boxes, LEVEL) + by_corners(self, boxes))
        return value


@jitable
def textbook_bound(self: Integrals, boxes: BoxSet) -> float:
    """All that the largest box can gain, less all that the smallest must lose."""
    losses = box_sum(self.signed, boxes.smallest) - box_sum(self.positive, boxes.smallest)
    value = box_sum(self.positive, boxes.largest) + losses + _offset(self, boxes)
    if self.highest <= 0:
        cells = lengths(boxes.x0, boxes.x1)[0] * lengths(boxes.y0, boxes.y1)[0]
        value = min(value, cells * self.highest + self.constant)
    return value


@jitable
def by_sides(self: Integrals, boxes: BoxSet, slopes: Slopes) -> float:
    """Move each side of the middle box on its own, as far as pays. `by_corners` bounds the rest.

    Each coordinate also earns its slope for every step above the low end of its range.
    """
    x0, y0, x1, y1 = middle(boxes)
    return (
        _best_difference(self.signed.T, boxes.x0, y0, y1, slopes[0])
        + _best_difference(self.signed, boxes.y0, x0, x1, slopes[1])
        + _best_difference(self.signed.T, boxes.x1, y1, y0, slopes[2])
        + _best_difference(self.signed, boxes.y1, x1, x0, slopes[3])
        - box_sum(self.signed, (x0, y0, x1, y1))
    )


@jitable
def by_corners(self: Integrals, boxes: BoxSet) -> float:
    """Sides that move apart miss a rectangle at each corner, whose mass is the only slack."""
    x0, y0, x1, y1 = middle(boxes)
    return (
        _corner_bound(self, boxes.x0, boxes.y0, x0, y0, 1.0)
        + _corner_bound(self, boxes.x1, boxes.y0, x1, y0, -1.0)
        + _corner_bound(self, boxes.x0, boxes.y1, x0, y1, -1.0)
        + _corner_bound(self, boxes.x1, boxes.y1, x1, y1, 1.0)
        + _offset(self, boxes)
    )


@jitable
def _corner_bound(self: Integrals, xs: Range, ys: Range, x: int, y: int, sign: float) -> float:
    """The rectangle lies in a quarter of the ranges, and gains its positive or negative cells.

    Which of the two is told by the sign of the quarter's positive mass, taken from the middle out.
    """
    best = 0.0
    if xs[0] < xs[1] and ys[0] < ys[1]:
        for quarter in range(4):
            box = x, y, xs[quarter & 1], ys[quarter >> 1]
            positive = sign * box_sum(self.positive, box)
            best = max(best, max(positive, sign * box_sum(self.signed, box) - positive))
    return best


@jitable
def _best_difference(table: Table, rows: Range, plus: int, minus: int, slope: float) -> float:
    best, gains, losses = -math.inf, table[:, np.uintp(plus)], table[:, np.uintp(minus)]
    for step in range(rows[1] - rows[0] + 1):
        row = np.uintp(rows[0] + step)
        best = max(best, gains[row] - losses[row] + slope * step)
    return best


@jitable
def _offset(self: Integrals, boxes: BoxSet) -> float:
    """The most that all but the ordinary cells add: rounding, outliers and the constant."""
    masked = mask_bound(self.masks, boxes.smallest, boxes.largest)
    return self.rounding.error + masked + spike_bound(self.spikes, boxes.largest) + self.constant


@jitable
def _cell_sum(scores: NDArray[Any], box: Box, constant: float) -> float:
    total, lost = constant, 0.0
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            total, lost = add_carefully(total, lost, scores[y, x])
    return total + lost if total > -math.inf else -math.inf


def integrate(scores: NDArray[Any], constant: float) -> Integrals:
    scores = read_only(np.ascontiguousarray(scores, np.float64))  # one type, so one compilation
    highest = float(scores.max())
    if not highest * scores.size < math.inf:
        reject_non_finite(scores)
    masks, spikes, low, high, finest = split_off_outliers(scores)
    signed, positive = integral(scores, low, high), integral(scores, 0.0, high)
    mass = float(2 * positive[-1, -1] - signed[-1, -1])
    rounding = Rounding(ROUNDING * mass, finest)
    return Integrals(scores, signed, positive, masks, spikes, rounding, highest, constant, True)
