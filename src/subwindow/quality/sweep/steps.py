"""The steps of the sweep. Each lowers the bounds of some pairs of bands.

The pair ``(top, bottom)`` is the set of boxes whose first row lies in one band and whose last
row lies in the other.
"""

import math
from typing import NamedTuple

from subwindow.jit import jitable
from subwindow.quality.sweep.bands import (
    add_row,
    edge_strip,
    grow_strip,
    sum_rows,
    summarize,
    window_strip,
)
from subwindow.quality.sweep.lanes import LANES, Array, store
from subwindow.quality.sweep.runs import Columns, best_runs
from subwindow.search.boxset import Range
from subwindow.search.budget import TOLERANCE
from subwindow.search.limits import Limits, allowed_widths

# What `Work.tally` holds.
SCORE, FIRST_ROW, END_ROW, EVALUATIONS, STEP, GAINS = range(6)


class Work(NamedTuple):
    scores: Array
    limits: Limits
    sums: Array  # (bands, width)
    peaks: Array  # (bands, width)
    bounds: Array  # (bands, bands), of the pairs; below the diagonal, notes on them
    tally: Array
    strip: Array
    core: Array
    scratch: Array
    block: Array  # (LANES, LANES)
    halves: Array  # (LANES,), a bound for each last row of the pair in hand


@jitable
def is_open(work: Work, bound: float) -> bool:
    """Whether a bound leaves room for a box that beats the best so far."""
    best = work.tally[SCORE]
    return bool(bound > best and bound - best >= TOLERANCE * abs(best))


@jitable
def pair_widths(limits: Limits, apart: Range) -> Range:
    """The widths allowed to pairs whose bands are this far apart."""
    return allowed_widths(limits, ((apart[0] - 1) * LANES + 2, (apart[1] + 1) * LANES))


@jitable
def _evaluate(work: Work, widths: Range, share: float, row: int) -> None:
    """Put the best run of each lane of the strip into a row of the block."""
    work.tally[EVALUATIONS] += 1
    columns = Columns(work.strip, work.core, share)
    store(work.block, row, 0, best_runs(columns, widths, work.scratch, False))


@jitable
def _copy_row(core: Array, rows: Array, y: int) -> None:
    for x in range(len(core)):
        core[x] = rows[y, x]


@jitable
def _clear_lane(strip: Array, lane: int) -> None:
    for x in range(len(strip)):
        strip[x, lane] = 0.0


@jitable
def open_pairs(work: Work, first: int, bottoms: Range) -> int:
    """How many pairs are open among sixteen top bands and a range of bottom bands."""
    count = 0
    for top in range(first, min(first + LANES, len(work.bounds))):
        for bottom in range(*bottoms):
            count += is_open(work, work.bounds[top, bottom])
    return count


@jitable
def bound_by_peaks(work: Work, first: int) -> None:
    """Bound the pairs of sixteen top bands, letting each column choose its own first and last row.

    No column can take more than its peak from the top band, or from the bottom band.
    """
    work.strip.fill(0.0)
    end = len(work.bounds)
    while end > first and not open_pairs(work, first, (end - 1, end)):
        end -= 1
    for bottom in range(first, end):
        apart = bottom - first
        widths = pair_widths(work.limits, (apart - LANES + 1, apart))
        if widths[0] <= widths[1] and open_pairs(work, first, (bottom, bottom + 1)):
            if apart < LANES:
                _clear_lane(work.strip, apart)
            _copy_row(work.core, work.peaks, bottom)
            _evaluate(work, widths, 1.0, 0)
            for top in range(first, min(first + LANES, bottom + 1)):
                work.bounds[top, bottom] = min(work.bounds[top, bottom], work.block[0, top - first])
        grow_strip(work.strip, work.sums, bottom)
        if apart < LANES:
            for x in range(len(work.strip)):
                work.strip[x, apart] = work.peaks[bottom, x]


@jitable
def bound_by_halves(work: Work, band: int, step: int) -> None:
    """Bound the open pairs that have this band at the bottom (step -1) or at the top (+1).

    A box is its rows in the top band plus half of the bands between, and the other half plus its
    rows in the bottom band. Letting each part choose its own columns can only raise the sum, and
    takes 16 + 16 runs where the pair has 16 × 16. Bottoms come first; tops complete the bound.
    """
    summed = band
    for other in range(band + step, len(work.sums) if step > 0 else -1, step):
        top, bottom = min(band, other), max(band, other)
        if not is_open(work, work.bounds[top, bottom]):
            continue
        if summed == band:
            _load_edge(work, band, step)
            work.core.fill(0.0)
            summed += step
        for between in range(summed, other, step):
            add_row(work.core, work.sums, between)
        summed = other
        half = _best_half(work, bottom - top)
        if step < 0:
            work.bounds[bottom, top] = half
        else:
            work.bounds[top, bottom] = min(
                work.bounds[top, bottom], half + work.bounds[bottom, top]
            )


@jitable
def _load_edge(work: Work, band: int, step: int) -> None:
    """Fill the strip with a band's rows, counted from the side that faces the pair's other band."""
    inner_row = band * LANES + (LANES - 1 if step > 0 else 0)
    edge_strip(work.strip, work.scores, inner_row, -step, work.block)


@jitable
def _best_half(work: Work, apart: int) -> float:
    _evaluate(work, pair_widths(work.limits, (apart, apart)), 0.5, 0)
    return largest(work.block[0])


@jitable
def solve_pair(work: Work, top: int, bottom: int) -> None:
    """Find the best box of a pair of different bands, trying the most promising last row first."""
    sum_rows(work.core, work.scores, work.sums, (top + 1) * LANES, bottom * LANES)
    _load_edge(work, bottom, -1)
    _best_half(work, bottom - top)
    _copy_row(work.halves, work.block, 0)
    _load_edge(work, top, 1)
    top_half, leader = _best_half(work, bottom - top), 0
    for row in range(LANES):
        work.halves[row] += top_half
        leader = row if work.halves[row] > work.halves[leader] else leader
    _solve_last_rows(work, top, bottom, (leader, leader + 1))
    _solve_last_rows(work, top, bottom, (0, LANES))
    _close(work, top, bottom, largest(work.halves))


@jitable
def _solve_last_rows(work: Work, top: int, bottom: int, rows: Range) -> None:
    inner, summed = (top + 1) * LANES - 1, 0
    for row in range(*rows):
        if not is_open(work, min(work.halves[row], work.bounds[top, bottom])):
            continue
        end = bottom * LANES + row + 1
        if summed == 0:
            sum_rows(work.core, work.scores, work.sums, inner + 1, end)
        for y in range(summed or end, end):
            add_row(work.core, work.scores, y)
        summed, heights = end, (end - inner, end - inner + LANES - 1)
        work.halves[row] = _solve_lanes(work, heights, LANES, (inner, -1), (end, 0))


@jitable
def solve_band(work: Work, band: int) -> None:
    """Find the best box within a band. A box is worth no more than the best runs of its rows."""
    y0, halves = band * LANES, work.halves
    count = min(LANES, len(work.scores) - y0)
    window_strip(work.strip, work.scores, y0, 1, work.block)
    work.core.fill(0.0)
    single = _solve_lanes(work, (1, LANES), count, (y0, 1), (y0 + 1, 1))
    halves.fill(-math.inf)
    chain, needed = 0.0, 0
    for row in range(count):
        chain = max(chain, 0.0) + work.block[0, row]
        halves[row] = min(chain, work.bounds[band, band])
        needed = row + 1 if is_open(work, halves[row]) else needed
    for row in range(needed):
        _clear_lane(work.strip, row)
        grow_strip(work.strip, work.scores, y0 + row)
        if row > 0 and is_open(work, halves[row]):
            halves[row] = _solve_lanes(work, (2, row + 1), row, (y0, 1), (y0 + row + 1, 0))
    _close(work, band, band, max(single, largest(halves)))


@jitable
def solve_heights(work: Work, top: int) -> None:
    """Find the best box that starts in a band, one height at a time."""
    y0, rows, last_band = top * LANES, len(work.scores), len(work.bounds) - 1
    for height in range(work.limits.min_height, min(work.limits.max_height, rows - y0) + 1):
        least, most = allowed_widths(work.limits, (height, height))
        near = (y0 + height - 1) // LANES
        bound = max(work.bounds[top, near], work.bounds[top, min(near + 1, last_band)])
        if least <= most and is_open(work, bound):
            for band in range(top, min(near + 1, last_band) + 1):
                if math.isnan(work.sums[band, 0]):  # a scan leaves the summaries until needed
                    summarize(work.scores, band, work.sums, work.peaks)
            window_strip(work.strip, work.scores, y0, height, work.block)
            sum_rows(work.core, work.scores, work.sums, y0 + LANES, y0 + height)
            count = min(LANES, rows - height - y0 + 1)
            _solve_lanes(work, (height, height), count, (y0, 1), (y0 + height, 1))
    for bottom in range(top, last_band + 1):
        _close(work, top, bottom, math.inf)


@jitable
def _close(work: Work, top: int, bottom: int, bound: float) -> None:
    """Leave a solved pair with a bound that still holds when cells are forbidden later."""
    work.bounds[top, bottom] = min(work.bounds[top, bottom], bound, work.tally[SCORE])


@jitable
def _solve_lanes(
    work: Work, heights: Range, count: int, first: tuple[int, int], end: tuple[int, int]
) -> float:
    """Keep the best box of the strip, and return a bound on its boxes that is no longer open.

    ``first`` and ``end`` give the boxes' rows as (row in lane 0, step from lane to lane).
    """
    widths = allowed_widths(work.limits, heights)
    if widths[0] > widths[1]:
        return -math.inf
    _evaluate(work, widths, 1.0, 0)
    for lane in range(count):
        score = work.block[0, lane]
        if score > work.tally[SCORE]:
            y0, y1 = first[0] + lane * first[1], end[0] + lane * end[1]
            own = allowed_widths(work.limits, (y1 - y0, y1 - y0))
            if own[0] > own[1]:
                continue
            if own[0] != widths[0] or own[1] != widths[1]:
                _evaluate(work, own, 1.0, 1)
                score = work.block[1, lane]
            if score > work.tally[SCORE]:
                work.tally[SCORE], work.tally[FIRST_ROW], work.tally[END_ROW] = score, y0, y1
    return float(min(largest(work.block[0, :count]), work.tally[SCORE]))


@jitable
def largest(values: Array) -> float:
    largest = -math.inf
    for value in values:
        largest = max(largest, value)
    return largest
