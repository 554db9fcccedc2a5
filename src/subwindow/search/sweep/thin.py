"""Maps of few rows, where sixteen ranges of rows would leave the lanes idle.

Every range of rows is searched. The lanes are sixteen *segments* of a chunk of columns. A pass
finds four numbers for each, from which Kadane's algorithm goes on over segments, not columns.

Under a limit on the width, a lane also holds the columns that follow its segment: enough for the
widest run that begins there or, if only the least width is limited, for the narrowest.
"""

import math
from typing import NamedTuple

import numpy as np

from subwindow._util.jit import jitable, lean_kernel
from subwindow.search.boxset import Box, Range
from subwindow.search.limits import Limits, allowed_widths
from subwindow.search.sweep.bands import clear_line
from subwindow.search.sweep.lanes import (
    LANES,
    add_aside,
    highest,
    load,
    maximum,
    padded,
    splat,
    store,
    store_turned,
    total,
)
from subwindow.search.sweep.room import Array, Grid, cells_of, room_in, take_grid
from subwindow.search.sweep.runs import columns_of_best_run, limited_runs
from subwindow.search.sweep.schedule import Standing
from subwindow.search.sweep.state import take_level

# A segment's sum, and its best runs: from its start, up to its end, and of all.
NET, FIRST, LAST, BEST = range(4)
CACHED = 128  # steps of all rows together, up to which a chunk stays in the nearest cache
STRETCH = 2**15  # the most cells that are converted at a time, unless one chunk has more

# The best score; its rows; the segments in which its run begins and ends; and the highest cell.
Leader = tuple[float, int, int, int, int, float]


class Folding(NamedTuple):
    """How a map's columns are cut up."""

    columns: int
    segment: int
    length: int  # of a lane
    stretch: int  # a number of chunks' columns, which Python hands over in float64

    def room(self, rows: int) -> int:
        return (rows + 3) * self.length * LANES + 2 * rows * (rows + 1) + 20 * LANES


def folding_for(rows: int, columns: int, limits: Limits) -> Folding | None:
    """None unless the map is so thin that this takes fewer steps than the sweep's passes."""
    if rows >= 2 * LANES or columns < LANES * LANES:
        return None
    widths = [allowed_widths(limits, (height, height)) for height in range(1, rows + 1)]
    overlap = max(most if most < columns else least for least, most in widths if least <= most) - 1
    if rows * (columns // LANES + overlap) > 2 * columns:
        return None
    length = padded(min(max(4 * overlap, CACHED // rows), columns // LANES) + overlap)
    chunk = (length - overlap) * LANES
    chunks = max(1, min(STRETCH // rows, columns // 8) // chunk)
    return Folding(columns, length - overlap, length, chunks * chunk)


def solve_thin(
    scores: Array, taken: list[Box], limits: Limits, folding: Folding, floor: float, buffer: Array
) -> Standing:
    """The best box above a floor that avoids those taken. The map is never copied as a whole."""
    rows, boxes = len(scores), np.reshape(taken, (-1, 4))
    columns, segment, length, stretch = folding
    cells = np.empty((rows, stretch + length - segment))

    def read(left: int, width: int) -> Array:
        part, known = cells[:, :width], min(width, columns - left)
        part[:, :known], part[:, known:] = scores[:, left : left + known], -np.inf
        if taken:
            for x0, y0, x1, y1 in boxes[(boxes[:, 0] < left + width) & (left < boxes[:, 2])]:
                part[y0:y1, max(x0 - left, 0) : x1 - left] = -np.inf
        return part

    leader: Leader = (floor, 0, 0, 0, 0, 0.0)
    fields = cells.view(np.uint8), tuple(limits), tuple(folding), buffer
    for left in range(0, columns, stretch):
        read(left, cells.shape[1])
        leader = _search_stretch(*fields, left, leader)
        if not leader[0] < math.inf:
            return (0, 0, 0, 0), math.nan, math.nan, 0, math.nan
    score, y0, y1, first, last, peak = leader
    x0 = x1 = 0
    if y1:
        least, most = allowed_widths(limits, (y1 - y0, y1 - y0))
        with np.errstate(over="ignore"):  # to -inf, of cells that are meant as masks
            line = read(last, length)[y0:y1].sum(axis=0)
            if first == last:
                x0, x1 = _columns_in_lane(line, (least, min(most, length)), buffer)
            else:
                x0 = segment - 1 - read(first, segment)[y0:y1, ::-1].sum(axis=0).cumsum().argmax()
                x1 = least + line.cumsum()[least - 1 :].argmax()
    box = int(first + x0), y0, int(last + x1), y1
    return box, score, -math.inf, rows * (rows + 1) // 2, rows * peak


@lean_kernel
def _search_stretch(
    rows_of_bytes: Array,
    limit_fields: tuple[int, ...],
    folding_fields: tuple[int, ...],
    buffer: Array,
    left: int,
    leader: Leader,
) -> Leader:
    """Go on through the stretch that begins at this column. The score is NaN if a sum is."""
    cells, limits = cells_of(rows_of_bytes, 8), Limits(*limit_fields)
    rows, (columns, segment, length, stretch) = len(cells), folding_fields
    level, room = take_level(room_in(buffer), 0, length)
    chunk, room = take_grid(room, rows * length, LANES)
    segments, room = take_grid(room, 4, LANES)
    # For each range of rows, the best run up to the chunk, and the segment in which that begins.
    runs, room = take_grid(room, rows, rows)
    starts, room = take_grid(room, rows, rows)
    widths, room = take_grid(room, rows, 2)
    for y in range(rows):
        widths[y, 0], widths[y, 1] = allowed_widths(limits, (y + 1, y + 1))
    clear_line(level.columns.core)
    score, top, end, first, last, peak = leader
    for x in range(left, min(left + stretch, columns), segment * LANES):
        peak = max(_fold(cells, x - left, segment, length, chunk), peak)
        for y0 in range(rows - limits.min_height + 1):
            for y in range(y0, min(y0 + limits.max_height, rows)):
                least, most = int(widths[y - y0, 0]), int(widths[y - y0, 1])
                net = _pass(chunk, y, y > y0, segment, least, level.columns.strip, segments)
                if not net < math.inf:
                    return math.nan, 0, 0, 0, 0, math.nan
                if least > most:
                    continue
                if (least > 1 or most < length) and highest(load(segments[BEST], 0)) > score:
                    bests = limited_runs(level.columns, (least, min(most, length)), 1.0, False)
                    store(segments[BEST], 0, bests)
                run, start = (runs[y0, y], starts[y0, y]) if x else (-math.inf, 0.0)
                for lane in range(segments.width):
                    here, own = x + lane * segment, segments[BEST, lane]
                    best = max(run + segments[FIRST, lane], own) if most == columns else own
                    if best > score:
                        score, top, end, last = best, y0, y + 1, here
                        first = here if best == own else int(start)
                    through = run + segments[NET, lane]
                    start = start if through > segments[LAST, lane] else float(here)
                    run = max(through, segments[LAST, lane])
                runs[y0, y], starts[y0, y] = run, start
    return score, top, end, first, last, peak


@jitable
def _fold(cells: Grid, left: int, segment: int, length: int, chunk: Grid) -> float:
    """Copy a chunk, with a segment in each lane. Returns its highest cell."""
    best = splat(-math.inf)
    for y in range(len(cells)):
        for step in range(0, length, LANES):
            for lane in range(0, chunk.width, 4):
                x = left + lane * segment + step
                a, b = load(cells[y], x), load(cells[y], x + segment)
                c, d = load(cells[y], x + 2 * segment), load(cells[y], x + 3 * segment)
                best = maximum(maximum(maximum(a, b), maximum(c, d)), best)
                store_turned(chunk, y * length + step, lane, (a, b, c, d))
    return highest(best)


@jitable
def _pass(
    chunk: Grid, y: int, grows: bool, segment: int, least: int, strip: Grid, segments: Grid
) -> float:
    """Add a row to the strip, or begin it anew, and measure its segments. Returns the strip's sum.

    Of the runs, only those from the start keep to the least width.
    """
    net = run = zero = splat(0.0)
    first = best = splat(-math.inf)
    for step in range(len(strip)):
        column = load(chunk[y * len(strip) + step], 0)
        column = add_aside(column, load(strip[step], 0)) if grows else column
        store(strip[step], 0, column)
        net, run = add_aside(column, net), maximum(run, zero) + column
        first, best = maximum(first, net) if step >= least else net, maximum(best, run)
        if step == segment - 1:
            store(segments[NET], 0, net)
            store(segments[LAST], 0, run)
    store(segments[FIRST], 0, first)
    store(segments[BEST], 0, best)
    return total(net)


@lean_kernel
def _columns_in_lane(line: Array, widths: Range, buffer: Array) -> Range:
    columns = take_level(room_in(buffer), 0, len(line))[0].columns
    for x in range(len(line)):
        columns.core[x] = line[x]
    return columns_of_best_run(columns, widths)
