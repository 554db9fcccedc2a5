"""The sweep as a search that can be paused, and taken up again for the next box."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, caps_area, least_area, transposed
from subwindow.search.rounding import ROUNDING, TOLERANCE
from subwindow.search.sweep.lanes import LANES, padded
from subwindow.search.sweep.room import Array
from subwindow.search.sweep.scan import bound_by_scan, few_sizes, room_to_scan
from subwindow.search.sweep.schedule import take_steps
from subwindow.search.sweep.state import room_to_sweep
from subwindow.search.sweep.thin import Folding, folding_for, solve_thin

# With so few heights allowed, trying each costs less than the bounds would.
FEW_HEIGHTS = 4
SMALL_MAP = 10_000  # cells, with which a scan saves less than its call costs
_BYTE = np.dtype(np.uint8)


class _Plan(NamedTuple):
    """All that a search derives from the map's shape and the limits."""

    limits: Limits
    limit_fields: tuple[int, ...]  # a kernel takes a plain tuple far quicker than a named one
    heights: Range
    least_area: int
    folding: Folding | None  # of a thin map
    sizes: Array | None  # to scan
    by_height: bool
    bands: int
    room: int  # floats


@lru_cache(maxsize=256)
def _plan(rows: int, columns: int, limits: Limits, turned: bool) -> _Plan:
    limits = transposed(limits) if turned else limits
    heights, bands = (limits.min_height, limits.max_height), padded(rows) // LANES
    folding, width = folding_for(rows, columns, limits), max(columns, LANES)
    is_small = folding or rows * columns <= SMALL_MAP
    sizes = None if is_small else few_sizes((rows, width), limits)
    room = folding.room(rows) if folding else room_to_sweep(bands, width, caps_area(limits))
    if sizes is not None:
        room = max(room, room_to_scan(width, sizes)) + bands * (heights[1] - heights[0] + 1) + LANES
    by_height = sizes is not None or heights[1] - heights[0] < FEW_HEIGHTS
    return _Plan(
        limits, tuple(limits), heights, least_area(limits), folding, sizes, by_height, bands, room
    )


class Sweep:
    """A `Search` for the box with the largest sum, plus a constant.

    The map has float32, float64 or single bytes. Sums within ``tolerance`` of each other, as a
    share, are a tie. Advancing raises FloatingPointError if the map cannot be summed.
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
        # Work grows with the square of the rows, so a map that is far taller than wide is turned.
        (rows, columns), flags = scores.shape, scores.flags
        self._turned = rows > 2 * columns or (flags.fnc and columns <= 2 * rows)
        if self._turned:
            scores, rows, columns = scores.T, columns, rows
        self._plan = plan = _plan(rows, columns, limits, self._turned)
        self._scores, self._is_copy = scores, False
        self._taken: list[Box] = []
        is_in_order = flags.f_contiguous if self._turned else flags.c_contiguous
        if not (plan.folding or (is_in_order and columns >= LANES and scores.itemsize > 1)):
            self._copy()
        self._buffer, self._highest_peak = np.empty(plan.room), 0.0
        self._scanned_heights = 0 if plan.by_height else None
        if plan.sizes is not None and bound_by_scan(
            self._bytes(), self._scores.itemsize, plan.sizes, plan.heights, self._buffer
        ):
            self._scanned_heights = plan.heights[1] - plan.heights[0] + 1
        self._restart((0, 0 if self._scanned_heights else plan.bands), True)
        self.first_slice = 1 + 4_000_000 // columns

    @property
    def error(self) -> float:
        """How much rounding may have hidden from the search so far.

        Nothing is subtracted, so that is much only if the limits force a huge cell into a box with
        one that cancels it, or if the bounds date from before such a cell was forbidden.
        """
        total = self.score - self._constant
        if total == -math.inf or (self._plan.least_area == 1 and total <= 0):  # no cell is positive
            return 0.0
        magnitude = ROUNDING * self._highest_peak * self._plan.least_area + TOLERANCE * abs(total)
        # Halving the smallest floats rounds them too.
        underflow = self._scores.shape[1] * math.ulp(0.0) if total or self._highest_peak else 0.0
        return magnitude + underflow

    def forbid(self, box: Box) -> None:
        """Start again without the cells of a box. That lowers scores, so all bounds still hold."""
        x0, y0, x1, y1 = box = self._turn(box)
        self._taken.append(box)
        if not self._plan.folding:
            if not self._is_copy:
                self._copy()
            self._scores[y0:y1, x0:x1] = -np.inf
        self._restart((y0 // LANES, -(-y1 // LANES)), False)

    def _restart(self, changed_bands: Range, is_first: bool) -> None:
        floor = self._floor - self._constant
        self._start = floor, self._tolerance, changed_bands, is_first
        self._fresh = True
        self.box, self.score, self.ceiling, self.evaluations = None, self._floor, math.inf, 0

    def advance(self, evaluations: int) -> None:
        plan, scores, buffer = self._plan, self._scores, self._buffer
        if plan.folding:
            floor = self._start[0]
            standing = solve_thin(scores, self._taken, plan.limits, plan.folding, floor, buffer)
        else:
            standing = take_steps(
                self._bytes(),
                scores.itemsize,
                plan.limit_fields,
                buffer,
                self._scanned_heights,
                self._start,
                self._fresh,
                evaluations,
            )
        box, score, ceiling, self.evaluations, self._highest_peak = standing
        if math.isnan(ceiling):
            raise FloatingPointError
        self.ceiling, self._fresh = ceiling + self._constant, False
        if box[3] > 0:
            self.box, self.score = self._turn(box), score + self._constant

    def _copy(self) -> None:
        """Go on with a map of our own: of floats, in C order, and at least as wide as the lanes."""
        scores, (rows, columns) = self._scores, self._scores.shape
        floats = np.promote_types(scores.dtype, np.float32)
        self._scores, self._is_copy = np.empty((rows, max(columns, LANES)), floats), True
        self._scores[:, :columns], self._scores[:, columns:] = scores, -np.inf

    def _bytes(self) -> Array:
        """Read-only, as some maps are, so that all share one compilation."""
        view = self._scores.view(_BYTE)
        view.setflags(write=False)
        return view

    def _turn(self, box: Box) -> Box:
        return (box[1], box[0], box[3], box[2]) if self._turned else box
