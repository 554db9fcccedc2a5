"""The order of the sweep's steps, and the search that runs them in slices."""

import math

import numpy as np

from subwindow.jit import jitable, kernel
from subwindow.quality.maps import read_only, reject_non_finite
from subwindow.quality.sweep.bands import any_negative, pool, sum_rows, summarize
from subwindow.quality.sweep.lanes import LANES, Array
from subwindow.quality.sweep.runs import Columns, best_runs
from subwindow.quality.sweep.scan import bound_by_scan, few_sizes
from subwindow.quality.sweep.steps import (
    END_ROW,
    EVALUATIONS,
    FIRST_ROW,
    GAINS,
    SCORE,
    STEP,
    TOTAL,
    Work,
    bound_by_halves,
    bound_by_peaks,
    is_open,
    open_pairs,
    pair_widths,
    solve_band,
    solve_heights,
    solve_pair,
)
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, allowed_widths, transposed

# With so few heights allowed, trying each costs less than the bounds would.
FEW_HEIGHTS = 4
SMALL_MAP = 10_000  # cells, with which a scan saves less than its call costs


class Sweep:
    """A `Search` for the box with the largest sum, plus a constant."""

    box: Box | None
    unsigned = False
    """Whether the map turned out to have positive values, and no negative one."""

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
        if sizes is not None and bound_by_scan(self._scores, sizes, self._bounds):
            self._summaries[0, :, 0] = np.nan
            self._restart((0, 0))
        else:
            self._bounds.fill(math.inf)
            self._restart((0, bands))
        self._by_height = sizes is not None or limits.max_height - limits.min_height < FEW_HEIGHTS
        self.first_slice = 1 + 4_000_000 // width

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
        state = self._summaries, self._pooled, self._bounds, self._tally
        box, score, ceiling, self.evaluations, self.unsigned = _advance(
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


@kernel
def _advance(
    scores: Array,
    numbers: tuple[int, ...],
    summaries: Array,
    pooled: Array,
    bounds: Array,
    tally: Array,
    changed: Range,
    by_height: bool,
    evaluations: int,
) -> tuple[Box, float, float, int, bool]:
    limits, width = Limits(*numbers), scores.shape[1]
    strip, scratch = np.empty((width, LANES)), np.empty((width, LANES))
    core, block, halves = np.empty(width), np.empty((LANES, LANES)), np.empty(LANES)
    sums, peaks = summaries[0], summaries[1]
    work = Work(scores, limits, sums, peaks, bounds, tally, strip, core, scratch, block, halves)
    # The same work on pooled columns, to which no limit on the width applies.
    n = pooled.shape[2]
    free = Limits(1, limits.min_height, n, limits.max_height, 0, 1, n, 1, 0, n * len(scores))
    sums, peaks, strip, core = pooled[0], pooled[1], strip[:n], core[:n]
    rough = Work(scores, free, sums, peaks, bounds, tally, strip, core, scratch, block, halves)
    if not _summarize(work, rough, changed):
        return (0, 0, 0, 0), math.nan, math.nan, 0, False
    stop = tally[EVALUATIONS] + evaluations
    while tally[EVALUATIONS] < stop and _take_step(work, rough, by_height):
        tally[STEP] += 1
    top, bottom = _leading_pair(bounds)
    ceiling = bounds[top, bottom] if is_open(work, bounds[top, bottom]) else -math.inf
    # Only a map whose best box is worth no more than the whole needs a look at its signs.
    unsigned = 0 < tally[SCORE] <= tally[TOTAL] * (1 + 1e-9) and not any_negative(scores)
    return _best_box(work), tally[SCORE], ceiling, int(tally[EVALUATIONS]), unsigned


@jitable
def _summarize(work: Work, rough: Work, bands: Range) -> bool:
    """Summarize some bands, and bound their pairs by all they can gain. False on NaN or +inf."""
    gains = work.core  # free until the first step, and there are fewer bands than columns
    for band in range(*bands):
        highest = summarize(work.scores, band, work.sums, work.peaks)
        work.tally[TOTAL] += pool(work.sums, band, rough.sums)[0]
        if not work.tally[TOTAL] < math.inf:
            return False
        gains[band] = pool(work.peaks, band, rough.peaks)[1] or highest
        work.tally[GAINS] += max(gains[band], 0.0)
        bound = 0.0
        for top in range(band, bands[0] - 1, -1):
            bound += gains[top]
            work.bounds[top, band] = min(work.bounds[top, band], bound)
    for apart in range(bands[1] - bands[0]):
        least, most = pair_widths(work.limits, (apart, apart))
        for top in range(len(work.sums) - apart if least > most else 0):
            work.bounds[top, top + apart] = -math.inf
    return bool(work.tally[GAINS] < math.inf)


@jitable
def _take_step(work: Work, rough: Work, by_height: bool) -> bool:
    """Bound all pairs roughly and solve one, bound the rest ever tighter, then solve best first."""
    step, bands = int(work.tally[STEP]), len(work.sums)
    groups = -(-bands // LANES)
    narrowing, halving = step - groups - 1, step - 2 * groups - 1
    if by_height or halving >= 2 * bands or step == groups:
        return _solve_leader(work, by_height)
    if step < groups:
        if work.tally[GAINS] > 0:  # or the first bounds are exact
            bound_by_peaks(rough, step * LANES)
    elif narrowing < groups:
        first = narrowing * LANES
        if open_pairs(work, first, (first, bands)) > bands - first:  # more than it would cost
            bound_by_peaks(work, first)
            return _solve_leader(work, by_height)
    else:
        bound_by_halves(work, halving % bands, -1 if halving < bands else 1)
    return True


@jitable
def _solve_leader(work: Work, by_height: bool) -> bool:
    """Solve the pair with the highest bound. False if no pair is open."""
    top, bottom = _leading_pair(work.bounds)
    if not is_open(work, work.bounds[top, bottom]):
        return False
    if by_height:
        solve_heights(work, top)
    elif top == bottom:
        solve_band(work, top)
    else:
        solve_pair(work, top, bottom)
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
    best_runs(Columns(work.strip, work.core, 1.0), (least, most), work.scratch, True)
    x1, best = least, -math.inf
    for x in range(len(work.core) - least + 1):
        if work.scratch[x, 0] > best:
            x1, best = x + least, work.scratch[x, 0]
    x0, run, best = x1 - least, 0.0, 0.0
    for x in range(x0 - 1, max(x1 - most, 0) - 1, -1):
        run += work.core[x]
        if run > best:
            x0, best = x, run
    return x0, y0, x1, y1
