"""Sums down the columns of a map.

A *strip* has a row for each column of the map, and in it a lane for each of sixteen ranges of
rows. The map is at least sixteen columns wide; its last chunk of columns overlaps the one before.
"""

import math

import numpy as np

from subwindow._util.jit import jitable
from subwindow.search.sweep.lanes import (
    LANES,
    Array,
    Lanes,
    highest,
    load,
    maximum,
    splat,
    store,
    transpose,
)
from subwindow.search.sweep.state import Progress


@jitable
def summarize(scores: Array, band: int, sums: Array, peaks: Array, progress: Progress) -> float:
    """Find each column's sum in a band, and its peak: its best non-empty run of rows.

    Returns the highest peak.
    """
    height, width = scores.shape
    zero, best = splat(0.0), splat(-math.inf)
    for chunk in range(0, width, LANES):
        x = min(chunk, width - LANES)
        net = run = zero
        peak = splat(-math.inf)
        for y in range(band * LANES, min((band + 1) * LANES, height)):
            cells = load(scores, y, x)
            net, run = net + cells, maximum(run, zero) + cells
            peak = maximum(peak, run)
        store(sums, band, x, net)
        store(peaks, band, x, peak)
        best = maximum(best, peak)
    progress.highest_peak = max(progress.highest_peak, highest(best))
    return highest(best)


@jitable
def add_row(core: Array, rows: Array, y: int) -> None:
    for x in range(len(core)):
        core[x] += rows[y, x]


@jitable
def copy_line(core: Array, line: Array) -> None:
    for x in range(len(core)):
        core[x] = line[x]


@jitable
def sum_rows(core: Array, scores: Array, sums: Array, y0: int, y1: int) -> None:
    """Set ``core`` to the sum of the rows ``y0:y1``."""
    core.fill(0.0)
    while y0 < y1:
        if y0 % LANES == 0 and y0 + LANES <= y1:
            add_row(core, sums, y0 // LANES)
            y0 += LANES
        else:
            add_row(core, scores, y0)
            y0 += 1


@jitable
def edge_row(band: int, facing: int, lane: int) -> int:
    return band * LANES + (LANES - 1 - lane if facing > 0 else lane)


@jitable
def edge_strip(strip: Array, scores: Array, band: int, facing: int, block: Array) -> None:
    """Fill lane ``i`` with the ``i + 1`` lowest (facing +1) or highest (-1) rows of a band."""
    for chunk in range(0, len(strip), LANES):
        x = min(chunk, len(strip) - LANES)
        rows = splat(0.0)
        for lane in range(LANES):
            rows = rows + cells_at(scores, edge_row(band, facing, lane), x)
            store(block, lane, 0, rows)
        transpose(block, strip, x)


@jitable
def window_strip(strip: Array, scores: Array, y: int, height: int, block: Array) -> None:
    """Fill lane ``i`` with ``height`` rows from ``y + i``, less rows ``y + 16 : y + height``."""
    for chunk in range(0, len(strip), LANES):
        x = min(chunk, len(strip) - LANES)
        # Windows that start less than their height apart share a line to sum outwards from.
        for first in range(0, LANES, height):
            line = y + first + min(height, LANES)
            above = below = splat(0.0)
            for lane in range(line - y - 1, first - 1, -1):
                above = above + cells_at(scores, y + lane, x)
                if lane < LANES:
                    store(block, lane, 0, above)
            for lane in range(first + 1, min(first + height, LANES)):
                below = below + cells_at(scores, y + lane + height - 1, x)
                store(block, lane, 0, load(block, lane, 0) + below)
        transpose(block, strip, x)


@jitable
def grow_strip(strip: Array, rows: Array, y: int) -> None:
    """Add a row to every lane."""
    for x in range(len(strip)):
        store(strip, x, 0, load(strip, x, 0) + splat(np.float64(rows[y, x])))


@jitable
def clear_lane(strip: Array, lane: int) -> None:
    for x in range(len(strip)):
        strip[x, lane] = 0.0


@jitable
def cells_at(scores: Array, y: int, x: int) -> Lanes:
    return load(scores, y, x) if y < len(scores) else splat(-math.inf)
