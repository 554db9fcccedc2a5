"""The steps of the sweep. Each lowers the bounds of some pairs of bands.

The pair ``(top, bottom)`` is the set of boxes whose first row lies in one band and whose last
row lies in the other.
"""

import math
from typing import NamedTuple

from subwindow.jit import jitable
from subwindow.quality.sweep.bands import add_row, edge_strip, grow_strip, sum_rows, window_strip
from subwindow.quality.sweep.lanes import LANES, Array, store
from subwindow.quality.sweep.runs import best_runs
from subwindow.search.boxset import Range
from subwindow.search.budget import TOLERANCE
from subwindow.search.limits import Limits, allowed_widths

# What `Work.tally` holds.
SCORE, FIRST_ROW, END_ROW, EVALUATIONS, STEP, TOTAL = range(6)


class Work(NamedTuple):
    scores: Array
    limits: Limits
    sums: Array  # (bands, width)
    peaks: Array  # (bands, width)
    bounds: Array  # (bands, bands), of the pairs
    halves: Array  # (bands, bands, LANES), of each last row of each pair
    tally: Array
    strip: Array
    core: Array
    scratch: Array
    block: Array  # (LANES, LANES)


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
def _evaluate(work: Work, widths: Range, row: int) -> None:
    """Put the best run of each lane of the strip into a row of the block."""
    work.tally[EVALUATIONS] += 1
    store(work.block, row, 0, best_runs(work.strip, work.core, widths, work.scratch))


@jitable
def _copy_row(core: Array, rows: Array, y: int) -> None:
    for x in range(len(core)):
        core[x] = rows[y, x]


@jitable
def bound_by_peaks(work: Work, first: int) -> None:
    """Bound the pairs of sixteen top bands, letting each column choose its own first and last row.

    No column can take more than its peak from the top band, or from the bottom band.
    """
    work.strip.fill(0.0)
    for bottom in range(first, len(work.sums)):
        apart = bottom - first
        if (apart - LANES) * LANES >= work.limits.max_height:
            return
        widths = pair_widths(work.limits, (apart - LANES + 1, apart))
        if widths[0] <= widths[1]:
            _copy_row(work.core, work.peaks, bottom)
            _evaluate(work, widths, 0)
            for top in range(first, min(first + LANES, bottom + 1)):
                work.bounds[top, bottom] = min(work.bounds[top, bottom], work.block[0, top - first])
        if apart < LANES:
            grow_strip(work.strip, apart, work.sums, work.peaks, bottom)
        else:
            for x in range(len(work.core)):
                for lane in range(LANES):
                    work.strip[x, lane] += work.sums[bottom, x]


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
            inner_row = band * LANES + (LANES - 1 if step > 0 else 0)
            edge_strip(work.strip, work.scores, inner_row, -step, work.block)
            work.core.fill(0.0)
            summed += step
        for between in range(summed, other, step):
            add_row(work.core, work.sums, between, 0.5)
        summed = other
        _evaluate(work, pair_widths(work.limits, (bottom - top, bottom - top)), 0)
        halves = work.halves[top, bottom]
        if step < 0:
            for lane in range(LANES):
                halves[lane] = work.block[0, lane]
        else:
            best_top = _largest(work.block[0])
            for lane in range(LANES):
                halves[lane] += best_top
            work.bounds[top, bottom] = min(work.bounds[top, bottom], _largest(halves))


@jitable
def solve_pair(work: Work, top: int, bottom: int, halved: bool) -> None:
    """Find the best box of a pair, one last row at a time."""
    work.bounds[top, bottom] = -math.inf
    y0, start = top * LANES, bottom * LANES
    if top == bottom:
        work.strip.fill(0.0)
    else:
        edge_strip(work.strip, work.scores, y0 + LANES - 1, -1, work.block)
        sum_rows(work.core, work.scores, work.sums, y0 + LANES, start)
    for y in range(start, min(start + LANES, len(work.scores))):
        if top == bottom:
            _copy_row(work.core, work.scores, y)
            _solve_lanes(work, y - y0 + 1, (y0, 1), (y + 1, 0))
            grow_strip(work.strip, y - y0, work.scores, work.scores, y)
        else:
            add_row(work.core, work.scores, y, 1.0)
            if not halved or is_open(work, work.halves[top, bottom, y - start]):
                _solve_lanes(work, LANES, (y0 + LANES - 1, -1), (y + 1, 0))


@jitable
def solve_heights(work: Work, top: int) -> None:
    """Find the best box that starts in a band, one height at a time."""
    y0, rows = top * LANES, len(work.scores)
    for height in range(work.limits.min_height, min(work.limits.max_height, rows - y0) + 1):
        window_strip(work.strip, work.scores, y0, height, work.block)
        sum_rows(work.core, work.scores, work.sums, y0 + LANES, y0 + height)
        _solve_lanes(work, min(LANES, rows - height - y0 + 1), (y0, 1), (y0 + height, 1))
    work.bounds[top].fill(-math.inf)


@jitable
def _solve_lanes(work: Work, count: int, first: tuple[int, int], end: tuple[int, int]) -> None:
    """Keep the best box of the strip, whose first and end rows are (in lane 0, step per lane)."""
    near = end[0] - first[0]
    far = near + (count - 1) * (end[1] - first[1])
    widths = allowed_widths(work.limits, (min(near, far), max(near, far)))
    if widths[0] > widths[1]:
        return
    _evaluate(work, widths, 0)
    for lane in range(count):
        score = work.block[0, lane]
        if score > work.tally[SCORE]:
            y0, y1 = first[0] + lane * first[1], end[0] + lane * end[1]
            own = allowed_widths(work.limits, (y1 - y0, y1 - y0))
            if own[0] > own[1]:
                continue
            if own[0] != widths[0] or own[1] != widths[1]:
                _evaluate(work, own, 1)
                score = work.block[1, lane]
            if score > work.tally[SCORE]:
                work.tally[SCORE], work.tally[FIRST_ROW], work.tally[END_ROW] = score, y0, y1


@jitable
def _largest(values: Array) -> float:
    largest = -math.inf
    for value in values:
        largest = max(largest, value)
    return largest
