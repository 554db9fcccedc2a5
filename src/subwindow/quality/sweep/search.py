"""The sweep as a search that can be paused, and taken up again for the next box."""

import math

import numpy as np

from subwindow.quality.maps import read_only, reject_non_finite
from subwindow.quality.sweep.lanes import LANES, Array
from subwindow.quality.sweep.runs import (
    GAINS,
    SCORE,
)
from subwindow.quality.sweep.scan import bound_by_scan, few_sizes
from subwindow.quality.sweep.schedule import take_steps
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, transposed

# With so few heights allowed, trying each costs less than the bounds would.
FEW_HEIGHTS = 4
SMALL_MAP = 10_000  # cells, with which a scan saves less than its call costs
_NO_SCAN = np.empty((0, 0))


class Sweep:
    """A `Search` for the box with the largest sum, plus a constant."""

    box: Box | None

    def __init__(self, scores: Array, constant: float, limits: Limits, floor: float) -> None:
        self._original, self._constant, self._floor = scores, constant, floor
        # Work grows with the square of the rows, so a map that is far taller than wide is turned.
        rows, columns = scores.shape
        self._turned = rows > 2 * columns or (scores.flags.fnc and columns <= 2 * rows)
        if self._turned:
            scores, limits = scores.T, transposed(limits)
        self._scores, self._limits = _kernel_layout(scores), tuple(limits)  # quicker to pass
        self._masked: Array | None = None
        bands, width = -(-len(scores) // LANES), self._scores.shape[1]
        self._summaries = np.empty((2, bands, width))
        self._pooled = np.empty((2, bands, 2 * -(-width // LANES) + 1))
        self._bounds, self._tally = np.empty((bands, bands)), np.zeros(GAINS + 1)
        sizes = few_sizes(self._scores.shape, limits) if scores.size > SMALL_MAP else None
        self._by_height = sizes is not None or limits.max_height - limits.min_height < FEW_HEIGHTS
        self._scanned = _NO_SCAN if sizes is None else self._scan(sizes, limits)
        if len(self._scanned):
            self._summaries[0, :, 0] = np.nan  # made only for the bands that are solved
            self._restart((0, 0))
        else:
            self._bounds.fill(math.inf)
            self._restart((0, bands))
        self.first_slice = 1 + 4_000_000 // width

    def _scan(self, sizes: Array, limits: Limits) -> Array:
        by_height = np.empty((len(self._bounds), limits.max_height - limits.min_height + 1))
        summable = bound_by_scan(self._scores, sizes, limits.min_height, self._bounds, by_height)
        return by_height if summable else _NO_SCAN

    def forbid(self, box: Box) -> None:
        """Start again without the cells of a box. That lowers scores, so all bounds still hold."""
        if self._masked is None:
            self._masked = self._scores.copy()
            self._scores = read_only(self._masked)
        x0, y0, x1, y1 = self._turn(box)
        self._masked[y0:y1, x0:x1] = -np.inf
        self._tally[:GAINS] = 0
        self._restart((y0 // LANES, -(-y1 // LANES)))

    def _restart(self, changed_bands: Range) -> None:
        self._changed, self._tally[SCORE] = changed_bands, self._floor - self._constant
        self.box, self.score, self.ceiling, self.evaluations = None, self._floor, math.inf, 0

    def advance(self, evaluations: int) -> None:
        state = self._summaries, self._pooled, self._bounds, self._scanned, self._tally
        box, score, ceiling, self.evaluations = take_steps(
            self._scores, self._limits, *state, self._changed, self._by_height, evaluations
        )
        if math.isnan(ceiling):
            reject_non_finite(self._original)
        self.ceiling, self._changed = ceiling + self._constant, (0, 0)
        if box[3] > 0:
            self.box, self.score = self._turn(box), score + self._constant

    def _turn(self, box: Box) -> Box:
        return (box[1], box[0], box[3], box[2]) if self._turned else box


def _kernel_layout(scores: Array) -> Array:
    """The map in C order, at least as wide as the lanes."""
    rows, columns = scores.shape
    if columns < LANES:
        narrow, scores = scores, np.full((rows, LANES), -np.inf, scores.dtype)
        scores[:, :columns] = narrow
    return read_only(np.ascontiguousarray(scores))
