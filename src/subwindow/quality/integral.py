"""Bounds on sums of cells, read from integral images."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.jit import jitable, kernel
from subwindow.quality.maps import read_only, reject_non_finite
from subwindow.search.boxset import Box, BoxSet, Range, lengths

Table = NDArray[np.float64]
Slopes = tuple[float, float, float, float]

# A negative cell this many powers of two beyond all the others is a mask.
MASK_GAP = 8


class Integrals(NamedTuple):
    """Integral images of a map. Masks would swamp the other cells, so they are only counted."""

    scores: NDArray[Any]
    signed: Table
    positive: Table
    masks: NDArray[np.int32]
    mask_value: float  # the highest of them; 0 if there are none
    highest: float
    constant: float
    tight: bool

    def score(self, box: Box, floor: float) -> float:
        value = box_sum(self.signed, box) + self.constant
        masked = box_sum(self.masks, box) if self.mask_value < 0 else 0
        if masked == 0:
            return value
        value += masked * self.mask_value
        return value if value <= floor else _cell_sum(self.scores, box) + self.constant

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """The textbook bound: all that the largest box can gain, less all the smallest must lose.

        Where that is not low enough, the tighter bound.
        """
        losses = box_sum(self.signed, boxes.smallest) - box_sum(self.positive, boxes.smallest)
        value = box_sum(self.positive, boxes.largest) + losses + _offset(self, boxes)
        if self.highest < 0:
            cells = lengths(boxes.x0, boxes.x1)[0] * lengths(boxes.y0, boxes.y1)[0]
            value = min(value, cells * self.highest + self.constant)
        if self.tight and value > floor:
            value = min(value, tight_bound(self, boxes, (0.0, 0.0, 0.0, 0.0)))
        return value


@jitable
def tight_bound(self: Integrals, boxes: BoxSet, slopes: Slopes) -> float:
    """Move each side of the largest box inwards on its own, as far as pays.

    That drops the corners twice. They are added back at their positive mass, the only slack.
    Each coordinate also earns its slope for every step above the low end of its range.
    """
    x0, y0, x1, y1 = boxes.largest
    value = (
        _best_difference(self.signed.T, boxes.x0, y0, y1, slopes[0])
        + _best_difference(self.signed, boxes.y0, x0, x1, slopes[1])
        + _best_difference(self.signed.T, boxes.x1, y1, y0, slopes[2])
        + _best_difference(self.signed, boxes.y1, x1, x0, slopes[3])
        - box_sum(self.signed, boxes.largest)
    )
    for xs in (boxes.x0, boxes.x1):
        for ys in (boxes.y0, boxes.y1):
            value += box_sum(self.positive, (xs[0], ys[0], xs[1], ys[1]))
    return value + _offset(self, boxes)


@jitable
def _best_difference(table: Table, rows: Range, plus: int, minus: int, slope: float) -> float:
    best = -math.inf
    for step in range(rows[1] - rows[0] + 1):
        row = rows[0] + step
        best = max(best, table[row, plus] - table[row, minus] + slope * step)
    return best


@jitable
def _offset(self: Integrals, boxes: BoxSet) -> float:
    """The constant, less the masks that every box of a set holds."""
    if self.mask_value == 0:
        return self.constant
    x0, y0, x1, y1 = boxes.largest
    unmasked = (x1 - x0) * (y1 - y0) - box_sum(self.masks, boxes.largest)
    masked = max(box_sum(self.masks, boxes.smallest), 1 - unmasked)
    return self.constant + masked * self.mask_value if masked > 0 else self.constant


@jitable
def box_sum(table: NDArray[Any], box: Box) -> float:
    x0, y0, x1, y1 = box
    value: float = (table[y1, x1] - table[y0, x1]) - (table[y1, x0] - table[y0, x0])
    return value


@jitable
def _cell_sum(scores: NDArray[Any], box: Box) -> float:
    total = 0.0
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            total += scores[y, x]
    return total


def integrate(scores: NDArray[Any], constant: float) -> Integrals:
    scores = read_only(np.ascontiguousarray(scores))
    highest = float(scores.max())
    if not highest * scores.size < math.inf:
        reject_non_finite(scores)
    shape = scores.shape[0] + 1, scores.shape[1] + 1
    signed, positive, masks = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32)
    mask_value = _accumulate(scores, _mask_limit(scores, highest), signed, positive, masks)
    return Integrals(scores, signed, positive, masks, mask_value, highest, constant, True)


def _mask_limit(scores: NDArray[Any], highest: float) -> float:
    """The value at and below which cells are masks."""
    seen = np.zeros(2100, np.bool_)
    _mark_negative_exponents(scores, seen)
    present = np.flatnonzero(seen)
    if highest > 0:
        present = np.append(top := _exponent(highest), present[present > top])
    gaps = np.flatnonzero(np.diff(present) > MASK_GAP)
    return -math.ldexp(0.5, int(present[gaps[0] + 1]) - 1074) if len(gaps) else -math.inf


@jitable
def _exponent(value: float) -> int:
    return math.frexp(value)[1] + 1074


@kernel
def _mark_negative_exponents(scores: NDArray[Any], seen: NDArray[np.bool_]) -> None:
    for value in scores.flat:
        if -math.inf < value < 0:
            seen[_exponent(value)] = True


@kernel
def _accumulate(
    scores: NDArray[Any], limit: float, signed: Table, positive: Table, masks: NDArray[np.int32]
) -> float:
    mask_value, any_masks = -math.inf, False
    for y in range(scores.shape[0]):
        total, gain, masked = 0.0, 0.0, 0
        for x in range(scores.shape[1]):
            value = scores[y, x]
            if value <= limit:
                masked, mask_value, any_masks = masked + 1, max(mask_value, value), True
            else:
                total, gain = total + value, gain + max(value, 0.0)
            signed[y + 1, x + 1] = signed[y, x + 1] + total
            positive[y + 1, x + 1] = positive[y, x + 1] + gain
            masks[y + 1, x + 1] = masks[y, x + 1] + masked
    return mask_value if any_masks else 0.0
