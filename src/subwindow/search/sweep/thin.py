"""Maps of few rows, where sixteen ranges of rows would leave the lanes idle.

Every range of rows is searched. The lanes are sixteen *segments* of a chunk of columns. A pass
finds four numbers for each, from which Kadane's algorithm goes on over segments, not columns.
"""

import math

import numpy as np

from subwindow._util.jit import jitable, lean_kernel
from subwindow.search.boxset import Range
from subwindow.search.sweep.lanes import (
    LANES,
    add_aside,
    highest,
    load,
    maximum,
    splat,
    store,
    total,
)
from subwindow.search.sweep.room import Array, Grid, room_in, take_grid
from subwindow.search.sweep.schedule import Standing

SEGMENT = 16  # columns
CHUNK = SEGMENT * LANES
# A segment's sum, and its best runs: from its start, up to its end, and of all.
NET, FIRST, LAST, BEST = range(4)


def room_for_thin(rows: int) -> int:
    """The floats that `solve_thin` takes."""
    return (rows + 2) * CHUNK + 2 * rows * rows


@lean_kernel
def solve_thin(scores: Array, heights: Range, floor: float, buffer: Array) -> Standing:
    """The best box of any width above a floor. The map may have any strides, and is not copied."""
    rows, columns = scores.shape
    chunk, room = take_grid(room_in(buffer), rows * SEGMENT, LANES)
    strip, room = take_grid(room, SEGMENT, LANES)
    segments, room = take_grid(room, 4, LANES)
    # For each range of rows, the best run up to the chunk, and the segment in which that begins.
    runs, room = take_grid(room, rows, rows)
    starts, room = take_grid(room, rows, rows)
    score, leader, peak = floor, (0, 0, 0, 0, 0.0), -math.inf
    for left in range(0, columns, CHUNK):
        peak = max(_fold(scores, left, chunk), peak)
        for y0 in range(rows - heights[0] + 1):
            for y in range(y0, min(y0 + heights[1], rows)):
                if not _pass(chunk, y, y > y0, strip, segments) < math.inf:
                    return (0, 0, 0, 0), math.nan, math.nan, 0, math.nan
                run, start = (runs[y0, y], starts[y0, y]) if left else (0.0, 0.0)
                for lane in range(segments.width if y - y0 + 1 >= heights[0] else 0):
                    x = left + lane * SEGMENT
                    best = max(run + segments[FIRST, lane], segments[BEST, lane])
                    if best > score:
                        score, leader = best, (int(start), y0, x, y + 1, run)
                    through = run + segments[NET, lane]
                    start = start if through > segments[LAST, lane] else float(x)
                    run = max(through, segments[LAST, lane])
                runs[y0, y], starts[y0, y] = run, start
    if not score < math.inf:
        return (0, 0, 0, 0), math.nan, math.nan, 0, math.nan
    first, y0, last, y1, run = leader
    x0, x1, _ = _walk(scores, y0, y1, last, run)
    if x0 < 0:
        x0 = _walk(scores, y0, y1, first, 0.0)[2]
    return (x0, y0, x1, y1), score, -math.inf, rows * (rows + 1) // 2, rows * max(peak, 0.0)


@jitable
def _fold(scores: Array, left: int, chunk: Grid) -> float:
    """Copy a chunk, with a segment in each lane and -inf past the map. Returns its highest cell."""
    count, best = min(CHUNK, scores.shape[1] - left), splat(-math.inf)
    for row in range(len(chunk) if count < CHUNK else 0):
        store(chunk[row], 0, best)
    for y in range(len(scores)):
        for lane in range(count // SEGMENT):
            for step in range(SEGMENT):  # unsigned, or Numba would check for wrapping around
                chunk[y * SEGMENT + step, lane] = scores[y, np.uintp(left + lane * SEGMENT + step)]
        for x in range(count - count % SEGMENT, count):
            chunk[y * SEGMENT + x % SEGMENT, x // SEGMENT] = scores[y, left + x]
    for row in range(len(chunk)):
        best = maximum(best, load(chunk[row], 0))
    return highest(best)


@jitable
def _pass(chunk: Grid, y: int, grows: bool, strip: Grid, segments: Grid) -> float:
    """Add a row to the strip, or begin it anew, and measure its segments. Returns their sum."""
    net = run = zero = splat(0.0)
    first = best = splat(-math.inf)
    for step in range(len(strip)):
        column = load(chunk[y * SEGMENT + step], 0)
        column = add_aside(column, load(strip[step], 0)) if grows else column
        store(strip[step], 0, column)
        net, run = add_aside(column, net), maximum(run, zero) + column
        first, best = maximum(first, net), maximum(best, run)
    store(segments[NET], 0, net)
    store(segments[FIRST], 0, first)
    store(segments[LAST], 0, run)
    store(segments[BEST], 0, best)
    return total(net)


@jitable
def _walk(scores: Array, y0: int, y1: int, left: int, run: float) -> tuple[int, int, int]:
    """Kadane's algorithm on one segment, after a run that began at -1.

    Returns the start and the end of the best run, and the start of the last.
    """
    x0, x1, start, best = 0, 0, -1, -math.inf
    for x in range(left, min(left + SEGMENT, scores.shape[1])):
        column = 0.0
        for y in range(y0, y1):
            column += scores[y, x]
        start, run = (start, run + column) if run > 0 else (x, column)
        if run > best:
            x0, x1, best = start, x + 1, run
    return x0, x1, start
