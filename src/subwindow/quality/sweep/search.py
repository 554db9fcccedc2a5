"""The order of the sweep's steps, and the search that runs them in slices."""

import math

import numpy as np

from subwindow.jit import jitable, kernel
from subwindow.quality.maps import read_only, reject_non_finite
from subwindow.quality.sweep.bands import sum_rows, summarize
from subwindow.quality.sweep.lanes import LANES, Array, load, maximum, splat, store
from subwindow.quality.sweep.runs import runs_by_end
from subwindow.quality.sweep.steps import (
    END_ROW,
    EVALUATIONS,
    FIRST_ROW,
    SCORE,
    STEP,
    TOTAL,
    Work,
    bound_by_halves,
    bound_by_peaks,
    is_open,
    pair_widths,
    solve_heights,
    solve_pair,
)
from subwindow.search.boxset import Box
from subwindow.search.limits import Limits, allowed_widths, transposed

# With so few heights allowed, trying each costs less than the bounds would.
FEW_HEIGHTS = 4


class Sweep:
    """A `Search` for the box with the largest sum, plus a constant."""

    def __init__(self, scores: Array, constant: float, limits: Limits, floor: float) -> None:
        self._original, self._constant = scores, constant
        # Work grows with the square of the rows, so a map that is far taller than wide is turned.
        rows, columns = scores.shape
        self._turned = rows > 2 * columns or (scores.flags.fnc and columns <= 2 * rows)
        if self._turned:
            scores, limits = scores.T, transposed(limits)
        self._scores, self._limits = _kernel_layout(scores), limits
        bands, width = -(-len(scores) // LANES), self._scores.shape[1]
        self._summaries = np.empty((2, bands, width))
        self._bounds, self._halves = np.empty((bands, bands)), np.empty((bands, bands, LANES))
        self._tally = np.zeros(TOTAL + 1)
        self._tally[SCORE] = floor - constant
        self.box: Box | None = None
        self.score, self.ceiling, self.evaluations = floor, math.inf, 0
        self.first_slice = 1 + 4_000_000 // width

    @property
    def total(self) -> float:
        """The sum of the whole map, once the search has begun."""
        return float(self._tally[TOTAL])

    def advance(self, evaluations: int) -> None:
        state = self._summaries, self._bounds, self._halves, self._tally
        box, score, ceiling, self.evaluations = _advance(
            self._scores, self._limits, *state, evaluations
        )
        if math.isnan(ceiling):
            reject_non_finite(self._original)
        self.ceiling = ceiling + self._constant
        if box[3] > 0:
            self.box = (box[1], box[0], box[3], box[2]) if self._turned else box
            self.score = score + self._constant


def _kernel_layout(scores: Array) -> Array:
    """The map in C order, at least as wide as the lanes."""
    rows, columns = scores.shape
    if columns < LANES:
        narrow, scores = scores, np.full((rows, LANES), -np.inf, scores.dtype)
        scores[:, :columns] = narrow
    return read_only(np.ascontiguousarray(scores))


@kernel
def _advance(
    scores: Array,
    limits: Limits,
    summaries: Array,
    bounds: Array,
    halves: Array,
    tally: Array,
    evaluations: int,
) -> tuple[Box, float, float, int]:
    width = scores.shape[1]
    strip, scratch = np.empty((width, LANES)), np.empty((width, LANES))
    core, block = np.empty(width), np.empty((LANES, LANES))
    sums, peaks = summaries[0], summaries[1]
    work = Work(scores, limits, sums, peaks, bounds, halves, tally, strip, core, scratch, block)
    if tally[STEP] == 0 and not _begin(work):
        return (0, 0, 0, 0), math.nan, math.nan, 0
    stop = tally[EVALUATIONS] + evaluations
    while tally[EVALUATIONS] < stop and _take_step(work, int(tally[STEP])):
        tally[STEP] += 1
    top, bottom = _leading_pair(bounds)
    ceiling = bounds[top, bottom] if is_open(work, bounds[top, bottom]) else -math.inf
    return _best_box(work), tally[SCORE], ceiling, int(tally[EVALUATIONS])


@jitable
def _begin(work: Work) -> bool:
    """Summarize the map and open every pair that allows a box. False if a sum is NaN or +inf."""
    summarize(work.scores, work.sums, work.peaks)
    bands, width = work.sums.shape
    total = mass = 0.0
    zero = totals = masses = splat(0.0)
    for band in range(bands):
        for x in range(0, width - LANES + 1, LANES):
            totals = totals + load(work.sums, band, x)
            masses = masses + maximum(load(work.peaks, band, x), zero)
        for x in range(width - width % LANES, width):
            total += work.sums[band, x]
            mass += max(work.peaks[band, x], 0.0)
    store(work.block, 0, 0, totals)
    store(work.block, 1, 0, masses)
    for lane in range(LANES):
        total += work.block[0, lane]
        mass += work.block[1, lane]
    work.tally[TOTAL] = total
    work.bounds.fill(-math.inf)
    for apart in range(bands):
        least, most = pair_widths(work.limits, (apart, apart))
        for top in range(bands - apart if least <= most else 0):
            work.bounds[top, top + apart] = mass
    return total < math.inf and mass < math.inf


@jitable
def _take_step(work: Work, step: int) -> bool:
    """Bound all pairs cheaply, solve one, bound the rest tightly, then solve them best first."""
    bands = len(work.sums)
    if work.limits.max_height - work.limits.min_height < FEW_HEIGHTS:
        if step < bands:
            solve_heights(work, step)
        return step < bands
    groups = -(-bands // LANES)
    halving = step - groups - 1
    if step < groups:
        bound_by_peaks(work, step * LANES)
    elif 0 <= halving < 2 * bands:
        bound_by_halves(work, halving % bands, -1 if halving < bands else 1)
    else:
        top, bottom = _leading_pair(work.bounds)
        if not is_open(work, work.bounds[top, bottom]):
            return False
        solve_pair(work, top, bottom, halving >= 0)
    return True


@jitable
def _leading_pair(bounds: Array) -> tuple[int, int]:
    """The pair with the highest bound; of equals, the one with the fewest rows."""
    leader, highest = (0, 0), bounds[0, 0]
    for apart in range(len(bounds)):
        for top in range(len(bounds) - apart):
            if bounds[top, top + apart] > highest:
                leader, highest = (top, top + apart), bounds[top, top + apart]
    return leader


@jitable
def _best_box(work: Work) -> Box:
    """Recover the columns of the best rows so far; all zeros if there are none yet."""
    y0, y1 = int(work.tally[FIRST_ROW]), int(work.tally[END_ROW])
    if y1 == 0:
        return 0, 0, 0, 0
    least, most = allowed_widths(work.limits, (y1 - y0, y1 - y0))
    sum_rows(work.core, work.scores, work.sums, y0, y1)
    work.strip.fill(0.0)
    runs_by_end(work.strip, work.core, (least, most), work.scratch)
    x1 = least
    for end in range(least, len(work.core) + 1):
        if work.scratch[end - least, 0] > work.scratch[x1 - least, 0]:
            x1 = end
    x0, run, best = x1 - least, 0.0, 0.0
    for x in range(x0 - 1, max(x1 - most, 0) - 1, -1):
        run += work.core[x]
        if run > best:
            x0, best = x, run
    return x0, y0, x1, y1
