"""Sums down the columns of a map, which is cut into bands of sixteen rows.

A *strip* has a row for each column of the map, and in it a lane for each of sixteen ranges of
rows. The map is at least sixteen columns wide; its last chunk of columns overlaps the one before.
"""

import math

from subwindow.jit import jitable
from subwindow.quality.sweep.lanes import (
    LANES,
    Array,
    Lanes,
    load,
    load_column,
    maximum,
    splat,
    store,
)


@jitable
def summarize(scores: Array, sums: Array, peaks: Array) -> None:
    """For each band and column, find the sum, and the peak: the best non-empty run of rows."""
    height, width = scores.shape
    zero = splat(0.0)
    for band in range(len(sums)):
        for chunk in range(0, width, LANES):
            x = min(chunk, width - LANES)
            total = run = zero
            peak = splat(-math.inf)
            for y in range(band * LANES, min((band + 1) * LANES, height)):
                cells = load(scores, y, x)
                total, run = total + cells, maximum(run, zero) + cells
                peak = maximum(peak, run)
            store(sums, band, x, total)
            store(peaks, band, x, peak)


@jitable
def add_row(core: Array, rows: Array, y: int, factor: float) -> None:
    for x in range(len(core)):
        core[x] += factor * rows[y, x]


@jitable
def sum_rows(core: Array, scores: Array, sums: Array, y0: int, y1: int) -> None:
    """Set ``core`` to the sum of the rows ``y0:y1``."""
    core.fill(0.0)
    while y0 < y1:
        if y0 % LANES == 0 and y0 + LANES <= y1:
            add_row(core, sums, y0 // LANES, 1.0)
            y0 += LANES
        else:
            add_row(core, scores, y0, 1.0)
            y0 += 1


@jitable
def edge_strip(strip: Array, scores: Array, y: int, step: int, block: Array) -> None:
    """Fill lane ``i`` with the ``i + 1`` rows from ``y`` on, going down (+1) or up (-1)."""
    for chunk in range(0, len(strip), LANES):
        x = min(chunk, len(strip) - LANES)
        total = splat(0.0)
        for lane in range(LANES):
            total = total + _cells(scores, y + step * lane, x)
            store(block, lane, 0, total)
        _transpose(strip, x, block)


@jitable
def window_strip(strip: Array, scores: Array, y: int, height: int, block: Array) -> None:
    """Fill lane ``i`` with ``height`` rows from ``y + i``, less the rows ``y + 16 : y + height``."""
    for chunk in range(0, len(strip), LANES):
        x = min(chunk, len(strip) - LANES)
        # Windows that start less than their height apart share a line to sum outwards from.
        for first in range(0, LANES, height):
            line = y + first + min(height, LANES)
            above = below = splat(0.0)
            for lane in range(line - y - 1, first - 1, -1):
                above = above + _cells(scores, y + lane, x)
                if lane < LANES:
                    store(block, lane, 0, above)
            for lane in range(first + 1, min(first + height, LANES)):
                below = below + _cells(scores, y + lane + height - 1, x)
                store(block, lane, 0, load(block, lane, 0) + below)
        _transpose(strip, x, block)


@jitable
def grow_strip(strip: Array, lane: int, rows: Array, openers: Array, y: int) -> None:
    """Add a row to the lanes before ``lane``, open that lane with a row, and clear the next."""
    for x in range(len(strip)):
        store(strip, x, 0, load(strip, x, 0) + splat(rows[y, x]))
        strip[x, lane] = openers[y, x]
        if lane + 1 < LANES:
            strip[x, lane + 1] = 0.0


@jitable
def _cells(scores: Array, y: int, x: int) -> Lanes:
    return load(scores, y, x) if y < len(scores) else splat(-math.inf)


@jitable
def _transpose(strip: Array, x: int, block: Array) -> None:
    for column in range(LANES):
        store(strip, x + column, 0, load_column(block, column))
