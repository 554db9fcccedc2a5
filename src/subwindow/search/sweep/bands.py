"""Sums down the columns of a map.

A *strip* has a row for each column of the map, and in it a lane for each of sixteen ranges of
rows. The map is at least sixteen columns wide; its last chunk of columns overlaps the one before.
"""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.sweep.lanes import (
    LANES,
    Lanes,
    add_aside,
    highest,
    load,
    maximum,
    splat,
    store,
    store_turned,
    total,
)
from subwindow.search.sweep.room import Grid, Line
from subwindow.search.sweep.state import MASS, SUM, Level, Work


@jitable
def summarize(work: Work, full: Level, pooled: Level, band: int) -> float:
    """Find each column's sum and peak in a band.

    Returns all the positive peaks or, if there are none, the highest. NaN if a sum is too high.
    """
    scores, gain, best = work.scores, 0.0, splat(-math.inf)
    for tile in range(0, len(pooled.lead_in), 2):
        x = min(tile * (LANES // 2), scores.width - LANES)
        net, peak = sums_and_peaks(scores, band, x, 0.0)
        store(full.sums[band], x, net)
        store(full.peaks[band], x, peak)
        best = maximum(best, peak)
        mass = _pool(pooled.peaks[band], tile, peak)
        _pool(pooled.sums[band], tile, net)
        gain += mass if total(net) < math.inf else math.nan
    work.progress.highest_peak = max(work.progress.highest_peak, highest(best))
    return gain or highest(best)


@jitable
def sums_and_peaks(scores: Grid, band: int, x: int, price: float) -> tuple[Lanes, Lanes]:
    """Of sixteen columns, less a price for each cell. A *peak* is a best non-empty run of rows."""
    net = run = zero = splat(0.0)
    peak = splat(-math.inf)
    for y in range(band * LANES, min((band + 1) * LANES, len(scores))):
        cells = load(scores[y], x) - splat(price)
        net, run = add_aside(cells, net), add_aside(cells, maximum(run, zero))
        peak = maximum(peak, run)
    return net, peak


@jitable
def _pool(pooled: Line, tile: int, columns: Lanes) -> float:
    pooled[tile + SUM] = total(columns)
    pooled[tile + MASS] = total(maximum(columns, splat(0.0)))
    return pooled[tile + MASS]


@outlined
def add_lines(line: Line, first: Line, second: Line) -> None:
    """Set a line to the sum of two, of which it may be one."""
    last = max(len(line) - LANES, 0)
    last_chunk = load(first, last) + load(second, last)
    for x in range(0, last, LANES):
        store(line, x, load(first, x) + load(second, x))
    store(line, last, last_chunk)


@jitable
def clear_line(line: Line) -> None:
    for x in range(len(line)):
        line[x] = 0.0


@outlined
def sum_rows(core: Line, scores: Grid, sums: Grid, y0: int, y1: int) -> None:
    """Set ``core`` to the sum of the rows ``y0:y1``."""
    clear_line(core)
    while y0 < y1:
        if y0 % LANES == 0 and y0 + LANES <= y1:
            add_lines(core, core, sums[y0 // LANES])
            y0 += LANES
        else:
            add_lines(core, core, scores[y0])
            y0 += 1


@jitable
def edge_row(band: int, facing: int, lane: int) -> int:
    return band * LANES + (LANES - 1 - lane if facing > 0 else lane)


@jitable
def edge_strip(strip: Grid, scores: Grid, band: int, facing: int) -> None:
    """Fill lane ``i`` with the ``i + 1`` lowest (facing +1) or highest (-1) rows of a band."""
    for chunk in range(0, len(strip), LANES):
        x = min(chunk, len(strip) - LANES)
        d = splat(0.0)
        for lane in range(0, strip.width, 4):
            a = d + cells_at(scores, edge_row(band, facing, lane), x)
            b = a + cells_at(scores, edge_row(band, facing, lane + 1), x)
            c = b + cells_at(scores, edge_row(band, facing, lane + 2), x)
            d = c + cells_at(scores, edge_row(band, facing, lane + 3), x)
            store_turned(strip, x, lane, (a, b, c, d))


@outlined
def window_strip(strip: Grid, scores: Grid, y: int, height: int, block: Grid) -> None:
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
                    store(block[lane], 0, above)
            for lane in range(first + 1, min(first + height, LANES)):
                below = below + cells_at(scores, y + lane + height - 1, x)
                store(block[lane], 0, load(block[lane], 0) + below)
        for lane in range(0, len(block), 4):
            a, b = load(block[lane], 0), load(block[lane + 1], 0)
            store_turned(strip, x, lane, (a, b, load(block[lane + 2], 0), load(block[lane + 3], 0)))


@outlined
def clear_strip(strip: Grid) -> None:
    for x in range(len(strip)):
        store(strip[x], 0, splat(0.0))


@outlined
def grow_strip(strip: Grid, row: Line, lane: int, start: Line) -> None:
    """Add a row to every lane but one, which starts again from another line."""
    for x in range(len(strip)):
        store(strip[x], 0, load(strip[x], 0) + splat(row[x]))
        strip[x, lane] = start[x]


@jitable
def cells_at(scores: Grid, y: int, x: int) -> Lanes:
    return load(scores[y], x) if y < len(scores) else splat(-math.inf)
