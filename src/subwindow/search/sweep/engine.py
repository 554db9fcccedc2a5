"""The sweep as a search that can be paused, and taken up again for the next box."""

import math

import numpy as np

from subwindow._util.jit import read_only
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, least_area, transposed
from subwindow.search.rounding import ROUNDING, TOLERANCE
from subwindow.search.sweep.lanes import LANES, Array
from subwindow.search.sweep.room import scratch_for
from subwindow.search.sweep.scan import bound_by_scan, few_sizes
from subwindow.search.sweep.schedule import EXACT_BY_HEIGHT, POOLED_PEAKS, take_steps
from subwindow.search.sweep.state import PROGRESS

# With so few heights allowed, trying each costs less than the bounds would.
FEW_HEIGHTS = 4
SMALL_MAP = 10_000  # cells, with which a scan saves less than its call costs
_NO_SCAN = np.empty((0, 0))


class Sweep:
    """A `Search` for the box with the largest sum, plus a constant.

    Sums within ``tolerance`` of each other, as a share, are a tie. Advancing raises
    FloatingPointError if the map cannot be summed.
    """

    box: Box | None

    def __init__(
        self,
        scores: Array,
        constant: float,
        limits: Limits,
        floor: float,
        tolerance: float = TOLERANCE,
    ) -> None:
        self._constant, self._floor, self._tolerance = constant, floor, tolerance
        self._least_area, self._highest_peak = least_area(limits), 0.0
        # Work grows with the square of the rows, so a map that is far taller than wide is turned.
        rows, columns = scores.shape
        self._turned = rows > 2 * columns or (scores.flags.fnc and columns <= 2 * rows)
        if self._turned:
            scores, limits = scores.T, transposed(limits)
        self._scores = _kernel_layout(scores)
        self._masked: Array | None = None
        # Each argument of a kernel costs time, a NamedTuple most of all. Hence the stacked arrays.
        self._limits = tuple(limits)
        bands, width = -(-len(scores) // LANES), self._scores.shape[1]
        self._sums_and_peaks = np.empty((2, bands, width))
        self._pooled = np.empty((2, bands, 2 * -(-width // LANES) + 1))
        self._bounds_and_halves = np.empty((2, bands, bands))
        self._progress = np.zeros(1, PROGRESS)
        self._scratch = scratch_for(width)
        sizes = few_sizes(self._scores.shape, limits) if scores.size > SMALL_MAP else None
        by_height = sizes is not None or limits.max_height - limits.min_height < FEW_HEIGHTS
        self._first_stage = EXACT_BY_HEIGHT if by_height else POOLED_PEAKS
        self._scanned = _NO_SCAN if sizes is None else self._scan(sizes, limits)
        if len(self._scanned):
            self._sums_and_peaks[0, :, 0] = np.nan  # made only for the bands that are solved
            self._restart((0, 0))
        else:
            self._bounds_and_halves.fill(math.inf)
            self._restart((0, bands))
        self.first_slice = 1 + 4_000_000 // width

    def _scan(self, sizes: Array, limits: Limits) -> Array:
        bounds = self._bounds_and_halves[0]
        by_height = np.empty((len(bounds), limits.max_height - limits.min_height + 1))
        summable = bound_by_scan(self._scores, sizes, limits.min_height, bounds, by_height)
        return by_height if summable else _NO_SCAN

    @property
    def error(self) -> float:
        """How much rounding may have hidden from the search so far.

        Nothing is subtracted, so that is much only if the limits force a huge cell into a box with
        one that cancels it, or if the bounds date from before such a cell was forbidden.
        """
        total = self.score - self._constant
        if total == -math.inf or (self._least_area == 1 and total <= 0):  # no cell is positive
            return 0.0
        magnitude = ROUNDING * self._highest_peak * self._least_area + TOLERANCE * abs(total)
        # Halving the smallest floats rounds them too.
        underflow = self._scores.shape[1] * math.ulp(0.0) if total or self._highest_peak else 0.0
        return magnitude + underflow

    def forbid(self, box: Box) -> None:
        """Start again without the cells of a box. That lowers scores, so all bounds still hold."""
        if self._masked is None:
            self._masked = self._scores.copy()
            self._scores = read_only(self._masked)
        x0, y0, x1, y1 = self._turn(box)
        self._masked[y0:y1, x0:x1] = -np.inf
        self._restart((y0 // LANES, -(-y1 // LANES)))

    def _restart(self, changed_bands: Range) -> None:
        floor = self._floor - self._constant
        self._start = floor, self._tolerance, self._first_stage, changed_bands
        self._fresh = True
        self.box, self.score, self.ceiling, self.evaluations = None, self._floor, math.inf, 0

    def advance(self, evaluations: int) -> None:
        box, score, ceiling, self.evaluations, self._highest_peak = take_steps(
            self._scores,
            self._limits,
            self._sums_and_peaks,
            self._pooled,
            self._bounds_and_halves,
            self._scanned,
            self._progress,
            self._scratch,
            self._start,
            self._fresh,
            evaluations,
        )
        if math.isnan(ceiling):
            raise FloatingPointError
        self.ceiling, self._fresh = ceiling + self._constant, False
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
