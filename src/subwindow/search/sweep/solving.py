"""Finding the best box of a pair of bands.

Each solver returns a bound on the pair, which still holds if cells are forbidden later. The pair is
then no longer open, unless a new price promises to close it for less.
"""

import math

from subwindow._util.jit import jitable
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, allowed_widths, caps_area
from subwindow.search.rounding import bar_above
from subwindow.search.sweep.bands import (
    add_lines,
    clear_line,
    edge_strip,
    grow_strip,
    sum_rows,
    summarize,
    window_strip,
)
from subwindow.search.sweep.bounds import best_halves
from subwindow.search.sweep.lanes import LANES, highest, load, minimum, splat, store
from subwindow.search.sweep.pairs import lane_widths, place_of_largest
from subwindow.search.sweep.pricing import bound_by_price, is_charge_due, learn_price
from subwindow.search.sweep.runs import best_runs, columns_of_best_run
from subwindow.search.sweep.state import Columns, Level, Progress, Rows, Work, halves_of


@jitable
def solve_pair(work: Work, full: Level, top: int, bottom: int) -> float:
    """Solve two different bands: all sixteen first rows at once, for each last row in turn.

    A last row is worth at most its own half plus the best top half, which rules out most.
    """
    scores, last_rows, progress = work.scores, work.last_rows, work.progress
    sums, columns, limits = full.sums, full.columns, work.limits
    inner = (top + 1) * LANES - 1
    sum_rows(columns.core, scores, sums, inner + 1, bottom * LANES)
    if progress.has_halves:
        edge_strip(columns.strip, scores, top, 1)
        store(last_rows, 0, load(halves_of(work, top, bottom), 0))
    else:
        edge_strip(columns.strip, scores, bottom, -1)
        bottom_halves = best_halves(columns, progress, limits, bottom - top)
        edge_strip(columns.strip, scores, top, 1)
        top_half = highest(best_halves(columns, progress, limits, bottom - top))
        store(last_rows, 0, bottom_halves + splat(top_half))
    leader, summed = place_of_largest(last_rows, LANES), bottom * LANES
    for turn in range(len(last_rows)):  # the most promising row first
        row = (leader + turn) % LANES
        if min(last_rows[row], work.bounds[bottom, top]) > progress.bar:
            end = bottom * LANES + row + 1
            if summed > end:
                sum_rows(columns.core, scores, sums, inner + 1, end)
            for y in range(summed, end):
                add_lines(columns.core, columns.core, scores[y])
            summed, heights = end, (end - inner, end - inner + LANES - 1)
            rows = Rows(LANES, first=inner, first_step=-1, end=end, end_step=0)
            last_rows[row] = _solve_lanes(columns, progress, limits, heights, rows)
            if is_charge_due(progress):
                return highest(load(last_rows, 0))
    return min(highest(load(last_rows, 0)), progress.score)


@jitable
def solve_band(work: Work, full: Level, band: int) -> float:
    """Solve a band with itself: its single rows, and then each last row in turn.

    A box is worth at most the best runs of its rows, so Kadane's on those bounds each last row.
    """
    scores, last_rows, progress = work.scores, work.last_rows, work.progress
    limits, columns = work.limits, full.columns
    y0, count = band * LANES, min(LANES, len(scores) - band * LANES)
    window_strip(columns.strip, scores, y0, 1, work.block)
    clear_line(columns.core)
    rows = Rows(count, first=y0, first_step=1, end=y0 + 1, end_step=1)
    bound = _solve_lanes(columns, progress, limits, (1, LANES), rows)
    chain, needed = 0.0, 0
    for row in range(count):
        chain = max(chain, 0.0) + columns.bests[0, row]
        last_rows[row] = min(chain, work.bounds[band, band])
        needed = row + 1 if last_rows[row] > progress.bar else needed
    for row in range(count):
        if row < needed:
            grow_strip(columns.strip, scores[y0 + row], row, scores[y0 + row])
        if row > 0 and last_rows[row] > progress.bar:
            rows = Rows(row, first=y0, first_step=1, end=y0 + row + 1, end_step=0)
            last_rows[row] = _solve_lanes(columns, progress, limits, (2, row + 1), rows)
        bound = max(bound, last_rows[row])
    return min(bound, progress.score)


@jitable
def solve_heights(work: Work, full: Level, pooled: Level, top: int) -> None:
    """Solve all pairs of a top band, one height at a time. A scan may have bounded each height."""
    scores, scanned, bounds, progress = work.scores, work.scanned, work.bounds, work.progress
    sums, columns, limits = full.sums, full.columns, work.limits
    y0, last_band = top * LANES, len(bounds) - 1
    heights = min(limits.max_height, len(scores) - y0) + 1 - limits.min_height
    leader = place_of_largest(scanned[top], scanned.width)
    for turn in range(heights):
        height = limits.min_height + (leader + turn) % heights
        least, most = allowed_widths(limits, (height, height))
        near = (y0 + height - 1) // LANES
        far = min(near + 1, last_band)
        bound = max(bounds[near, top], bounds[far, top])
        if scanned.width:
            bound = min(bound, scanned[top, height - limits.min_height])
        if least <= most and bound > progress.bar:
            for band in range(top, far + 1):
                if math.isnan(sums[band, 0]):  # a scan leaves the summaries until they are needed
                    summarize(work, full, pooled, band)
            window_strip(columns.strip, scores, y0, height, work.block)
            sum_rows(columns.core, scores, sums, y0 + LANES, y0 + height)
            count = min(LANES, len(scores) - height - y0 + 1)
            rows = Rows(count, first=y0, first_step=1, end=y0 + height, end_step=1)
            _solve_lanes(columns, progress, limits, (height, height), rows)
    for bottom in range(top, last_band + 1):
        bounds[bottom, top] = min(bounds[bottom, top], progress.score)


@jitable
def _solve_lanes(
    columns: Columns, progress: Progress, limits: Limits, heights: Range, rows: Rows
) -> float:
    """Keep the best box of a strip, and return a bound on all its boxes.

    One pass allows the widths of all the heights. A lane that leads then has a pass with its own,
    which also bounds the lanes that allow no others.
    """
    widths, leads = allowed_widths(limits, heights), columns.leads
    if widths[0] > widths[1]:
        return -math.inf
    store(leads, 0, splat(math.inf))
    if progress.price > 0 and rows.first_step != rows.end_step:  # or one pass is exact anyway
        bound = bound_by_price(columns, progress, limits, rows)
        if not bound > progress.bar:
            return bound
    best_runs(columns, progress, widths, 1.0, 0)
    store(leads, 0, minimum(load(leads, 0), load(columns.bests[0], 0)))
    while True:
        lane = place_of_largest(leads, rows.lanes)
        if not leads[lane] > progress.score:
            return leads[lane]
        least, most = lane_widths(limits, rows, lane)
        leads[lane] = columns.bests[0, lane] if least <= most else -math.inf
        if least <= most and (least != widths[0] or most != widths[1]):
            best_runs(columns, progress, (least, most), 1.0, 1)
            for other in range(rows.lanes):
                narrowest, widest = lane_widths(limits, rows, other)
                if least <= narrowest and widest <= most:
                    leads[other] = min(leads[other], columns.bests[1, other])
        if leads[lane] > progress.score:
            progress.score, progress.first_row = leads[lane], rows.first + lane * rows.first_step
            progress.end_row = rows.end + lane * rows.end_step
            progress.bar = bar_above(progress.score, progress.tolerance)
            if caps_area(limits):
                learn_price(columns, progress, limits, rows, lane)


@jitable
def recover_box(work: Work, full: Level) -> Box:
    """Find the columns of the best rows so far; all zeros if there are none yet."""
    y0, y1 = work.progress.first_row, work.progress.end_row
    if y1 == 0:
        return 0, 0, 0, 0
    sum_rows(full.columns.core, work.scores, full.sums, y0, y1)
    x0, x1 = columns_of_best_run(full.columns, allowed_widths(work.limits, (y1 - y0, y1 - y0)))
    return x0, y0, x1, y1
