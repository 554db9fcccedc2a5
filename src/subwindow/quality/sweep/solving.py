"""Finding the best box of a pair of bands.

Each solver returns a bound on the pair that is no longer open, and still holds if cells are
forbidden later.
"""

import math

from subwindow._util.jit import jitable
from subwindow.quality.sweep.bands import (
    add_row,
    clear_lane,
    edge_strip,
    grow_strip,
    sum_rows,
    summarize,
    window_strip,
)
from subwindow.quality.sweep.lanes import LANES, Array, highest, load, splat, store
from subwindow.quality.sweep.runs import (
    END_ROW,
    FIRST_ROW,
    SCORE,
    Columns,
    Passes,
    evaluate,
    limited_runs,
)
from subwindow.quality.sweep.work import Work, is_open, pair_widths
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, allowed_widths


@jitable
def solve_pair(work: Work, top: int, bottom: int, last_rows: Array) -> float:
    """Solve two different bands. ``last_rows[0]`` is room for a bound on each last row."""
    scores, limits, sums, _, bounds, passes = work
    strip, core, block = passes.strip, passes.core, passes.block
    inner, widths = (top + 1) * LANES - 1, pair_widths(limits, (bottom - top, bottom - top))
    sum_rows(core, scores, sums, inner + 1, bottom * LANES)
    edge_strip(strip, scores, bottom, -1, block)
    evaluate(passes, widths, 0.5, 0)
    bottom_halves = load(block, 0, 0)
    edge_strip(strip, scores, top, 1, block)
    store(last_rows, 0, 0, bottom_halves + splat(evaluate(passes, widths, 0.5, 0)))
    leader, summed = _place_of_largest(last_rows[0]), bottom * LANES
    for turn in range(LANES):  # the most promising row first
        row = (leader + turn) % LANES
        if is_open(min(last_rows[0, row], bounds[top, bottom]), passes.tally[SCORE]):
            end = bottom * LANES + row + 1
            if summed > end:
                sum_rows(core, scores, sums, inner + 1, end)
            for y in range(summed, end):
                add_row(core, scores, y)
            summed, heights = end, (end - inner, end - inner + LANES - 1)
            last_rows[0, row] = _solve_lanes(passes, limits, heights, LANES, (inner, -1), (end, 0))
    return highest(load(last_rows, 0, 0))


@jitable
def solve_band(work: Work, band: int, last_rows: Array) -> float:
    """Solve a band with itself. A box is worth no more than the best runs of its rows."""
    scores, limits, _, _, bounds, passes = work
    y0, count = band * LANES, min(LANES, len(scores) - band * LANES)
    window_strip(passes.strip, scores, y0, 1, passes.block)
    passes.core.fill(0.0)
    bound = _solve_lanes(passes, limits, (1, LANES), count, (y0, 1), (y0 + 1, 1))
    chain, needed = 0.0, 0
    for row in range(count):
        chain = max(chain, 0.0) + passes.block[0, row]
        last_rows[0, row] = min(chain, bounds[band, band])
        needed = row + 1 if is_open(last_rows[0, row], passes.tally[SCORE]) else needed
    for row in range(count):
        if row < needed:
            clear_lane(passes.strip, row)
            grow_strip(passes.strip, scores, y0 + row)
        if row > 0 and is_open(last_rows[0, row], passes.tally[SCORE]):
            end = y0 + row + 1
            last_rows[0, row] = _solve_lanes(passes, limits, (2, row + 1), row, (y0, 1), (end, 0))
        bound = max(bound, last_rows[0, row])
    return bound


@jitable
def solve_heights(work: Work, top: int, scanned: Array) -> None:
    """Solve all pairs of a top band, one height at a time. ``scanned`` may bound each height."""
    scores, limits, sums, peaks, bounds, passes = work
    y0, last_band = top * LANES, len(bounds) - 1
    heights = min(limits.max_height, len(scores) - y0) + 1 - limits.min_height
    leader = _place_of_largest(scanned[top]) if len(scanned) else 0
    for turn in range(heights):
        height = limits.min_height + (leader + turn) % heights
        least, most = allowed_widths(limits, (height, height))
        near = (y0 + height - 1) // LANES
        far = min(near + 1, last_band)
        bound = max(bounds[top, near], bounds[top, far])
        if len(scanned):
            bound = min(bound, scanned[top, height - limits.min_height])
        if least <= most and is_open(bound, passes.tally[SCORE]):
            for band in range(top, far + 1):
                if math.isnan(sums[band, 0]):  # a scan leaves the summaries until they are needed
                    summarize(scores, band, sums, peaks)
            window_strip(passes.strip, scores, y0, height, passes.block)
            sum_rows(passes.core, scores, sums, y0 + LANES, y0 + height)
            count = min(LANES, len(scores) - height - y0 + 1)
            _solve_lanes(passes, limits, (height, height), count, (y0, 1), (y0 + height, 1))
    for bottom in range(top, last_band + 1):
        bounds[top, bottom] = min(bounds[top, bottom], passes.tally[SCORE])


@jitable
def _solve_lanes(
    passes: Passes, limits: Limits, heights: Range, count: int, first: Range, end: Range
) -> float:
    """Keep the best box of the strip's first lanes, and return a bound on them.

    ``first`` and ``end`` give the boxes' rows as (row in lane 0, step from lane to lane).
    """
    widths, tally, bound = allowed_widths(limits, heights), passes.tally, -math.inf
    if widths[0] > widths[1]:
        return bound
    evaluate(passes, widths, 1.0, 0)
    for lane in range(count):
        score = passes.block[0, lane]
        if score > tally[SCORE]:
            y0, y1 = first[0] + lane * first[1], end[0] + lane * end[1]
            own = allowed_widths(limits, (y1 - y0, y1 - y0))
            if own[0] > own[1]:
                continue
            if own[0] != widths[0] or own[1] != widths[1]:
                evaluate(passes, own, 1.0, 1)
                score = passes.block[1, lane]
            if score > tally[SCORE]:
                tally[SCORE], tally[FIRST_ROW], tally[END_ROW] = score, y0, y1
        bound = max(bound, score)
    return bound


@jitable
def recover_box(work: Work) -> Box:
    """Find the columns of the best rows so far; all zeros if there are none yet."""
    scores, limits, sums, _, _, (strip, core, runs, _, tally) = work
    y0, y1 = int(tally[FIRST_ROW]), int(tally[END_ROW])
    if y1 == 0:
        return 0, 0, 0, 0
    least, most = allowed_widths(limits, (y1 - y0, y1 - y0))
    sum_rows(core, scores, sums, y0, y1)
    x1, run, best = least, 0.0, -math.inf
    limited = least > 1 or most < len(core)
    if limited:
        strip.fill(0.0)
        limited_runs(Columns(strip, core, 1.0), (least, most), runs, True)
    for x in range(len(core) - least + 1):
        run = runs[x, 0] if limited else max(run, 0.0) + core[x]
        if run > best:
            x1, best = x + least, run
    x0, run, best = x1 - least, 0.0, 0.0
    for x in range(x0 - 1, max(x1 - most, 0) - 1, -1):
        run += core[x]
        if run > best:
            x0, best = x, run
    return x0, y0, x1, y1


@jitable
def _place_of_largest(values: Array) -> int:
    place = 0
    for i in range(len(values)):
        place = i if values[i] > values[place] else place
    return place
