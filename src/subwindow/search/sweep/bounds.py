"""The sweep's bounds on pairs of bands, from the cheapest to the tightest."""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.boxset import Range
from subwindow.search.limits import Limits
from subwindow.search.sweep.bands import (
    add_lines,
    clear_line,
    clear_strip,
    edge_strip,
    grow_strip,
    summarize,
)
from subwindow.search.sweep.lanes import LANES, Lanes, highest, load, minimum, splat, store
from subwindow.search.sweep.pairs import pair_widths, place_of_largest
from subwindow.search.sweep.pooling import best_pooled_runs, pool_half, pooled_edge_strip
from subwindow.search.sweep.pricing import priced_runs
from subwindow.search.sweep.runs import best_runs
from subwindow.search.sweep.state import POOLED_HALVES, Columns, Level, Progress, Work, halves_of


@outlined
def open_all_pairs(work: Work, full: Level) -> None:
    """Begin with no summary, and with no bound but that of a scan."""
    bounds, scanned = work.bounds, work.scanned
    work.progress.gains = work.progress.highest_peak = 0.0
    for bottom in range(len(bounds)):
        full.sums[bottom, 0], work.is_probed[bottom] = math.nan, 0.0
        for top in range(bounds.width):
            bounds[bottom, top] = bounds[top, top] if top < bottom else -math.inf
        best = scanned[bottom, place_of_largest(scanned[bottom], scanned.width)]
        bounds[bottom, bottom] = best if scanned.width else math.inf


@jitable
def bound_by_gains(work: Work, full: Level, pooled: Level, bands: Range) -> bool:
    """Summarize some bands, and bound their pairs by all they can gain. False on NaN or +inf.

    From each of its bands, a box takes at most the peak of each of its columns. So it takes at
    most all the positive peaks or, if there are none, the highest.
    """
    bounds, gains, progress = work.bounds, work.gains, work.progress
    for band in range(bands[0], bands[1]):
        gains[band] = summarize(work, full, pooled, band)
        if not gains[band] < math.inf:
            return False
        progress.gains += max(gains[band], 0.0)
        bound = 0.0
        for top in range(band, bands[0] - 1, -1):
            bound += gains[top]
            bounds[band, top] = min(bounds[band, top], bound)
    for apart in range(bands[1] - bands[0]):
        least, most = pair_widths(work.limits, apart, apart)
        for top in range(len(bounds) - apart if least > most else 0):
            bounds[top + apart, top] = -math.inf
    return progress.gains < math.inf


@outlined
def bound_by_peaks(work: Work, level: Level, first: int, refund: float) -> None:
    """Bound the pairs of sixteen top bands, one in each lane, with a pass for each bottom band.

    No column takes more than its peak from the top band, nor from the bottom band, and it takes
    its sum from those between. The best run of such columns is at least the best box, once
    any price in the level is refunded.
    """
    sums, peaks, columns, below_tops = level
    strip, bounds, bar, end = columns.strip, work.bounds, work.progress.bar, len(sums)
    clear_strip(strip)
    clear_line(below_tops)
    while end > first and not highest(load(bounds[end - 1], first)) > bar:
        end -= 1
    for bottom in range(first, end):
        apart, before = bottom - first, load(bounds[bottom], first)
        widths = pair_widths(work.limits, apart - LANES + 1, apart)
        if widths[0] <= widths[1] and highest(before) > bar:
            for x in range(len(strip) if apart < LANES else 0):
                strip[x, apart] = 0.0  # the band with itself has only its peaks
            add_lines(columns.core, below_tops, peaks[bottom])
            if len(strip) < work.scores.width:  # so the columns are pooled
                bests = best_pooled_runs(columns, work.progress)
            else:
                best_runs(columns, work.progress, widths, 1.0, 0)
                bests = load(columns.bests[0], 0)
            store(bounds[bottom], first, minimum(before, bests + splat(refund)))
        if apart < LANES:
            grow_strip(strip, sums[bottom], apart, peaks[bottom])
        else:  # below the last top band, all lanes grow alike
            add_lines(below_tops, below_tops, sums[bottom])


@jitable
def bound_by_halves(
    work: Work, full: Level, pooled: Level, band: int, facing: int, middle: Range
) -> None:
    """Bound a half of the open pairs with this band at the bottom (facing -1) or at the top (+1).

    A box is its top rows plus half of the bands between, and the other half plus its bottom rows.
    Letting each part choose its own columns can only raise the sum, and takes 16 + 16 runs. The
    columns are pooled in the first such stage, and priced in the second if cells have a price.
    """
    scores, progress, columns = work.scores, work.progress, full.columns
    other = _next_partner(work, full, band, band, facing, middle)
    if other != band and progress.stage == POOLED_HALVES:
        pooled_edge_strip(pooled.columns.strip, scores, band, facing)
    elif other != band:
        edge_strip(columns.strip, scores, band, facing)
    while other != band:
        if progress.stage == POOLED_HALVES:
            pool_half(pooled.columns.core, columns.core, full.peaks[band])
            half = best_pooled_runs(pooled.columns, progress)
        else:
            half = best_halves(columns, progress, work.limits, abs(other - band))
        halves = halves_of(work, min(band, other), max(band, other))
        if other < band:  # bottom halves come first, and wait for their top halves
            store(halves, 0, half)
        else:
            store(halves, 0, load(halves, 0) + splat(highest(half)))
            work.bounds[other, band] = min(work.bounds[other, band], highest(load(halves, 0)))
        other = _next_partner(work, full, band, other, facing, middle)


@outlined
def best_halves(columns: Columns, progress: Progress, limits: Limits, apart: int) -> Lanes:
    """A bound on each lane's rows of an end band, plus half of the bands between."""
    if progress.price > 0:
        progress.evaluations += 1
        cost = progress.price * (1 + (apart - 1) * LANES / 2)  # of lane 0's share of the rows
        refund = splat(progress.price * limits.max_area / 2)
        return priced_runs(columns, 0.5, cost, progress.price) + refund
    best_runs(columns, progress, pair_widths(limits, apart, apart), 0.5, 0)
    return load(columns.bests[0], 0)


@jitable
def _next_partner(work: Work, full: Level, band: int, last: int, facing: int, middle: Range) -> int:
    """The next band after ``last`` that makes an open pair with ``band``; if none, ``band``.

    The core grows to the sum of the bands between the two. The lead-in has the ``middle`` ones.
    """
    core = full.columns.core
    for other in range(last + facing, len(work.bounds) if facing > 0 else -1, facing):
        if work.bounds[max(band, other), min(band, other)] > work.progress.bar:
            if last == band:
                clear_line(core)
                add_lines(core, core, full.lead_in)
            for between in range(last, other, facing):
                if between != band and not middle[0] <= between < middle[1]:
                    add_lines(core, core, full.sums[between])
            return other
    return band
