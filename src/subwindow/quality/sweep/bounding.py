"""The sweep's bounds on pairs of bands, from the cheapest to the tightest."""

import math

from subwindow._util.jit import jitable
from subwindow.quality.sweep.bands import (
    add_row,
    clear_lane,
    copy_row,
    edge_strip,
    grow_strip,
    summarize,
)
from subwindow.quality.sweep.lanes import LANES, Array
from subwindow.quality.sweep.pooling import pool, pooled_edge_strip
from subwindow.quality.sweep.runs import GAINS, SCORE, Passes, evaluate
from subwindow.quality.sweep.work import Work, is_open, open_pairs, pair_widths
from subwindow.search.boxset import Range


@jitable
def bound_by_gains(work: Work, pooled: Array, bands: Range) -> bool:
    """Summarize some bands, and bound their pairs by all they can gain. False on NaN or +inf."""
    scores, limits, sums, peaks, bounds, passes = work
    gains = passes.core  # free until the first pass, and there are fewer bands than columns
    for band in range(*bands):
        highest = summarize(scores, band, sums, peaks)
        if not pool(sums, band, 1.0, sums, -1, pooled[0, band]) < math.inf:
            return False
        gains[band] = pool(peaks, band, 1.0, peaks, -1, pooled[1, band]) or highest
        passes.tally[GAINS] += max(gains[band], 0.0)
        bound = 0.0
        for top in range(band, bands[0] - 1, -1):
            bound += gains[top]
            bounds[top, band] = min(bounds[top, band], bound)
    for apart in range(bands[1] - bands[0]):
        least, most = pair_widths(limits, (apart, apart))
        for top in range(len(sums) - apart if least > most else 0):
            bounds[top, top + apart] = -math.inf
    return bool(passes.tally[GAINS] < math.inf)


@jitable
def bound_by_peaks(work: Work, first: int, spare: Array) -> None:
    """Bound the pairs of sixteen top bands, letting each column choose its own first and last row.

    No column can take more than its peak from the top band, or from the bottom band.
    """
    _, limits, sums, peaks, bounds, passes = work
    strip, best, end = passes.strip, passes.tally[SCORE], len(bounds)
    strip.fill(0.0)
    spare[0].fill(0.0)
    while end > first and not open_pairs(bounds, best, first, (end - 1, end)):
        end -= 1
    for bottom in range(first, end):
        apart = bottom - first
        widths = pair_widths(limits, (apart - LANES + 1, apart))
        if widths[0] <= widths[1] and open_pairs(bounds, best, first, (bottom, bottom + 1)):
            if apart < LANES:
                clear_lane(strip, apart)
            copy_row(passes.core, peaks, bottom)
            add_row(passes.core, spare, 0)
            evaluate(passes, widths, 1.0, 0)
            for top in range(first, min(first + LANES, bottom + 1)):
                bounds[top, bottom] = min(bounds[top, bottom], passes.block[0, top - first])
        if apart < LANES:
            grow_strip(strip, sums, bottom)
            for x in range(len(strip)):
                strip[x, apart] = peaks[bottom, x]
        else:  # below the last top band, all lanes grow alike
            add_row(spare[0, : len(strip)], sums, bottom)


@jitable
def bound_by_halves(
    work: Work, band: int, step: int, middle: Range, spare: Array, pooled: Passes, pooling: bool
) -> None:
    """Bound the open pairs that have this band at the bottom (step -1) or at the top (+1).

    A box is its rows in the top band plus half of the bands between, and the other half plus its
    rows in the bottom band. Letting each part choose its own columns can only raise the sum, and
    takes 16 + 16 runs where the pair has 16 × 16. Bottoms come first; tops complete the bound.
    ``spare[0]`` is the sum of the ``middle`` bands, which lie within every open pair.
    """
    scores, limits, sums, peaks, bounds, passes = work
    summed = band
    for other in range(band + step, len(sums) if step > 0 else -1, step):
        top, bottom = min(band, other), max(band, other)
        if not is_open(bounds[top, bottom], passes.tally[SCORE]):
            continue
        if summed == band:
            if pooling:
                pooled_edge_strip(pooled.strip, scores, band, step)
            else:
                edge_strip(passes.strip, scores, band, step, passes.block)
            copy_row(passes.core, spare, 0)
            summed += step
        for between in range(summed, other, step):
            if not middle[0] <= between < middle[1]:
                add_row(passes.core, sums, between)
        summed = other
        if pooling:
            pool(spare, 1, 0.5, peaks, band, pooled.core)  # the core is spare[1]
            half = evaluate(pooled, (1, len(pooled.core)), 1.0, 0)
        else:
            half = evaluate(passes, pair_widths(limits, (bottom - top, bottom - top)), 0.5, 0)
        if step < 0:
            bounds[bottom, top] = half
        else:
            bounds[top, bottom] = min(bounds[top, bottom], half + bounds[bottom, top])
