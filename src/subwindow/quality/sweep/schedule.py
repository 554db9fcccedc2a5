"""The order in which the sweep takes its steps."""

import math

import numpy as np

from subwindow.jit import jitable, kernel
from subwindow.quality.sweep.bands import pool, sum_rows, summarize
from subwindow.quality.sweep.lanes import LANES, Array
from subwindow.quality.sweep.runs import Columns, best_runs
from subwindow.quality.sweep.steps import (
    END_ROW,
    EVALUATIONS,
    FIRST_ROW,
    GAINS,
    SCORE,
    STEP,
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
from subwindow.search.limits import Limits, allowed_widths


@kernel
def take_steps(
    scores: Array,
    numbers: tuple[int, ...],
    summaries: Array,
    pooled: Array,
    bounds: Array,
    tally: Array,
    changed: Range,
    by_height: bool,
    evaluations: int,
) -> tuple[Box, float, float, int]:
    """Go on for some evaluations. Returns the best box, its score, the ceiling and the count.

    ``numbers`` are the limits, and ``changed`` the bands that have yet to be summarized. The
    ceiling is NaN if the map cannot be summed.
    """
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
        return (0, 0, 0, 0), math.nan, math.nan, 0
    stop = tally[EVALUATIONS] + evaluations
    while tally[EVALUATIONS] < stop:
        solving = by_height or _lower_bounds(work, rough)
        if solving and not _solve_leader(work, by_height):
            break
        tally[STEP] += 1
    top, bottom = _leading_pair(bounds)
    ceiling = bounds[top, bottom] if is_open(work, bounds[top, bottom]) else -math.inf
    return _best_box(work), tally[SCORE], ceiling, int(tally[EVALUATIONS])


@jitable
def _summarize(work: Work, rough: Work, bands: Range) -> bool:
    """Summarize some bands, and bound their pairs by all they can gain. False on NaN or +inf."""
    gains = work.core  # free until the first step, and there are fewer bands than columns
    for band in range(*bands):
        highest = summarize(work.scores, band, work.sums, work.peaks)
        if not pool(work.sums, band, rough.sums)[0] < math.inf:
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
def _lower_bounds(work: Work, rough: Work) -> bool:
    """Take one step: by pooled columns, then by columns, then by halves. True to solve a pair next.

    Each better box closes more pairs, so one is solved after each cheaper kind of bound.
    """
    step, bands = int(work.tally[STEP]), len(work.sums)
    groups = -(-bands // LANES)
    narrowing, halving = step - groups - 1, step - 2 * groups - 1
    if halving >= 2 * bands or step == groups:
        return True
    if step < groups:
        if work.tally[GAINS] > 0:  # or the first bounds are exact
            bound_by_peaks(rough, step * LANES)
    elif narrowing < groups:
        first = narrowing * LANES
        if open_pairs(work, first, (first, bands)) > bands - first:  # more than it would cost
            bound_by_peaks(work, first)
            return True
    else:
        bound_by_halves(work, halving % bands, -1 if halving < bands else 1)
    return False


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
