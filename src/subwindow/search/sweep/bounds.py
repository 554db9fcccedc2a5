"""The sweep's bounds on pairs of bands, from the cheapest to the tightest."""

import math

from subwindow._util.jit import jitable
from subwindow.search.boxset import Range
from subwindow.search.sweep.bands import (
    add_row,
    clear_lane,
    copy_line,
    edge_strip,
    grow_strip,
    summarize,
)
from subwindow.search.sweep.lanes import LANES, Array
from subwindow.search.sweep.pairs import count_open, pair_widths
from subwindow.search.sweep.pooling import pool, pooled_edge_strip
from subwindow.search.sweep.runs import best_runs
from subwindow.search.sweep.state import Level, Work


@jitable
def bound_by_gains(
    work: Work, full: Level, pooled: Level, bands: Range, blank: Array, gains: Array
) -> bool:
    """Summarize some bands, and bound their pairs by all they can gain. False on NaN or +inf.

    From each of its bands, a box takes at most the peak of each of its columns. So it takes at
    most all the positive peaks or, if there are none, the highest.
    """
    bounds, progress = work.bounds, work.progress
    for band in range(*bands):
        highest = summarize(work.scores, band, full.sums, full.peaks, progress)
        if not pool(full.sums[band], 1.0, blank, pooled.sums[band]) < math.inf:
            return False
        gains[band] = pool(full.peaks[band], 1.0, blank, pooled.peaks[band]) or highest
        progress.gains += max(gains[band], 0.0)
        bound = 0.0
        for top in range(band, bands[0] - 1, -1):
            bound += gains[top]
            bounds[top, band] = min(bounds[top, band], bound)
    for apart in range(bands[1] - bands[0]):
        least, most = pair_widths(full.limits, (apart, apart))
        for top in range(len(bounds) - apart if least > most else 0):
            bounds[top, top + apart] = -math.inf
    return progress.gains < math.inf


@jitable
def bound_by_peaks(work: Work, level: Level, first: int) -> None:
    """Bound the pairs of sixteen top bands, one in each lane, with a pass for each bottom band.

    No column takes more than its peak from the top band, nor from the bottom band, and it takes
    its sum from those between. The best run of such columns is at least the best box.
    """
    sums, peaks, limits, columns, below_tops = level
    strip, bounds, bar, end = columns.strip, work.bounds, work.progress.bar, len(sums)
    strip.fill(0.0)
    below_tops.fill(0.0)
    while end > first and not count_open(bounds, bar, first, (end - 1, end)):
        end -= 1
    for bottom in range(first, end):
        apart = bottom - first
        widths = pair_widths(limits, (apart - LANES + 1, apart))
        if widths[0] <= widths[1] and count_open(bounds, bar, first, (bottom, bottom + 1)):
            if apart < LANES:
                clear_lane(strip, apart)
            copy_line(columns.core, below_tops)
            add_row(columns.core, peaks, bottom)
            best_runs(columns, work.progress, widths, 1.0, 0)
            for top in range(first, min(first + LANES, bottom + 1)):
                bounds[top, bottom] = min(bounds[top, bottom], columns.bests[0, top - first])
        if apart < LANES:
            grow_strip(strip, sums, bottom)
            for x in range(len(strip)):
                strip[x, apart] = peaks[bottom, x]
        else:  # below the last top band, all lanes grow alike
            add_row(below_tops, sums, bottom)


@jitable
def bound_by_halves(work: Work, full: Level, band: int, facing: int, middle: Range) -> None:
    """Bound a half of the open pairs with this band at the bottom (facing -1) or at the top (+1).

    A box is its top rows plus half of the bands between, and the other half plus its bottom rows.
    Letting each part choose its own columns can only raise the sum, and takes 16 + 16 runs.
    """
    other = _next_partner(work, full, band, band, facing, middle)
    if other != band:
        edge_strip(full.columns.strip, work.scores, band, facing, work.block)
    while other != band:
        widths = pair_widths(full.limits, (abs(other - band), abs(other - band)))
        _keep_half(work, band, other, best_runs(full.columns, work.progress, widths, 0.5, 0))
        other = _next_partner(work, full, band, other, facing, middle)


@jitable
def bound_by_pooled_halves(
    work: Work, full: Level, pooled: Level, band: int, facing: int, middle: Range
) -> None:
    """As `bound_by_halves`, in an eighth of the columns.

    A run takes the exact sum of each tile that it crosses. In the tiles where it ends, each column
    gives at most half of the bands between and its peak in this band, if that is positive.
    """
    columns, any_width = pooled.columns, (1, len(pooled.columns.core))
    other = _next_partner(work, full, band, band, facing, middle)
    if other != band:
        pooled_edge_strip(columns.strip, work.scores, band, facing)
    while other != band:
        pool(full.columns.core, 0.5, full.peaks[band], columns.core)
        _keep_half(work, band, other, best_runs(columns, work.progress, any_width, 1.0, 0))
        other = _next_partner(work, full, band, other, facing, middle)


@jitable
def _next_partner(work: Work, full: Level, band: int, last: int, facing: int, middle: Range) -> int:
    """The next band after ``last`` that makes an open pair with ``band``; if none, ``band``.

    The core grows to the sum of the bands between the two. The lead-in has the ``middle`` ones.
    """
    for other in range(last + facing, len(work.bounds) if facing > 0 else -1, facing):
        if work.bounds[min(band, other), max(band, other)] > work.progress.bar:
            if last == band:
                copy_line(full.columns.core, full.lead_in)
            for between in range(last, other, facing):
                if between != band and not middle[0] <= between < middle[1]:
                    add_row(full.columns.core, full.sums, between)
            return other
    return band


@jitable
def _keep_half(work: Work, band: int, other: int, half: float) -> None:
    """Bottom halves come first, and wait for their top halves."""
    if other < band:
        work.bottom_halves[other, band] = half
    else:
        whole = half + work.bottom_halves[band, other]
        work.bounds[band, other] = min(work.bounds[band, other], whole)
