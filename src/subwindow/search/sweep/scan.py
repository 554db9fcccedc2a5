"""First bounds for a search that allows few sizes: every box, roughly, in float32."""

import math

import numpy as np

from subwindow._util.jit import jitable, lean_kernel
from subwindow.search.boxset import Range
from subwindow.search.limits import Limits, allowed_sizes, caps_area
from subwindow.search.sweep.lanes import (
    LANES,
    Lanes,
    highest,
    load_float32,
    magnitude,
    maximum,
    padded,
    splat,
    store,
    total,
)
from subwindow.search.sweep.room import (
    Array,
    Grid,
    Line,
    cells_of,
    room_in,
    take_float32_grid,
    take_grid,
)

MAX_BOXES = 3e9  # a third of a second, as a scan cannot be interrupted
MAX_BOXES_PER_CELL = 150  # beyond this, the sweep's own bounds are quicker even on noise
EPSILON, TINY = float(np.finfo(np.float32).eps), float(np.finfo(np.float32).tiny)
ZERO = LANES - 1  # where the integral keeps column 0, so that the stores to its right are aligned


def few_sizes(shape: tuple[int, int], limits: Limits) -> Array | None:
    """The allowed ``(width, height)``, shortest first; or None if there are too many to scan."""
    rows, columns = shape
    per_cell = MAX_BOXES_PER_CELL / 2 if caps_area(limits) else MAX_BOXES_PER_CELL
    boxes_left = min(MAX_BOXES, per_cell * rows * columns)
    sizes = []
    for width, height in allowed_sizes(limits):
        sizes.append((width, height))
        boxes_left -= (columns - width + 4 * LANES) * (rows - height + 1)
        if boxes_left < 0:
            return None
    return np.array(sizes)


def room_to_scan(width: int, sizes: Array) -> int:
    """The floats that `bound_by_scan` needs beside its result."""
    return ((int(sizes[-1, 1]) + 3) * (width + 2 * LANES) + len(sizes) * LANES) // 2 + 5 * LANES


@lean_kernel
def bound_by_scan(
    rows_of_bytes: Array, itemsize: int, sizes: Array, heights: Range, buffer: Array
) -> bool:
    """Bound each top band and height by its best rough sum, plus all that rounding may have taken.

    The bounds begin the buffer. False if the map holds what float32 cannot sum, such as ``-inf``.
    """
    scores = cells_of(rows_of_bytes, itemsize)
    rows, columns = len(scores), scores.width
    kept = sizes[-1, 1] + 1  # rows of the integral image, in a ring
    width = (columns // LANES + 2) * LANES
    bands = padded(rows) // LANES
    by_height, room = take_grid(room_in(buffer), bands, heights[1] - heights[0] + 1)
    integral, room = take_float32_grid(room, kept, width)
    lines, room = take_float32_grid(room, 2, width)
    bests, room = take_float32_grid(room, len(sizes), LANES)
    for x in range(width):
        integral[0, x] = lines[0, x] = lines[1, x] = 0.0
    for band in range(bands):
        for height in range(by_height.width):
            by_height[band, height] = -math.inf
    heaviest = mass = 0.0
    for y1 in range(1, rows + 1):
        bottom = y1 % kept
        above = integral[(y1 - 1) % kept]
        row_mass = _integrate_row(scores[y1 - 1], lines, above, integral[bottom])
        heaviest, mass = max(heaviest, row_mass), mass + row_mass
        if not mass < 1e37:
            return False
        # Each row of a box is rounded along the row, at both ends, and again into the integral.
        row_error = EPSILON * (mass + (columns // LANES + 6) * heaviest) + columns * TINY
        for size in range(len(sizes)):
            width, height = sizes[size, 0], sizes[size, 1]
            if height > y1:
                break
            top = bottom - height + (kept if height > bottom else 0)
            y0 = y1 - height
            best = _best_windows(integral[top], integral[bottom], width, columns - width + 1)
            if y0 % LANES:
                best = maximum(best, load_float32(bests[size], 0))
            store(bests[size], 0, best)
            if y0 % LANES == LANES - 1 or y1 == rows:  # the last first row of a band
                entry = y0 // LANES, height - heights[0]
                by_height[entry] = max(by_height[entry], highest(best) + (height + 4) * row_error)
    return True


@jitable
def _integrate_row(cells: Line, lines: Grid, above: Line, row: Line) -> float:
    """Fill a row of the integral from the one above. Returns the mass of its cells.

    Each lane adds up every sixteenth sum of sixteen cells, which is a sum of four sums of four.
    """
    sums = masses = splat(np.float32(0.0))
    for chunk in range(0, len(cells), LANES):
        x = min(chunk, len(cells) - LANES)
        rough = load_float32(cells, x)
        store(lines[0], x + LANES, rough)
        masses = masses + magnitude(rough)
    for x in range(LANES, len(cells) + LANES, LANES):
        store(lines[1], x, _sum_of_four(lines[0], x, 1))
    row[ZERO] = 0.0
    for x in range(LANES, len(cells) + LANES, LANES):
        sums = sums + _sum_of_four(lines[1], x, 4)
        store(row, x, load_float32(above, x) + sums)
    return total(masses)


@jitable
def _sum_of_four(line: Line, x: int, step: int) -> Lanes:
    near = load_float32(line, x) + load_float32(line, x - step)
    return near + (load_float32(line, x - 2 * step) + load_float32(line, x - 3 * step))


@jitable
def _best_windows(top: Line, bottom: Line, width: int, count: int) -> Lanes:
    best = -math.inf
    if count < LANES:
        for x in range(ZERO, ZERO + count):
            best = max(best, (bottom[x + width] - top[x + width]) - (bottom[x] - top[x]))
        return splat(np.float32(best))
    bests = _windows(top, bottom, ZERO, width)
    for x in range(LANES, ZERO + count - LANES, LANES):
        bests = maximum(bests, _windows(top, bottom, x, width))
    return maximum(bests, _windows(top, bottom, ZERO + count - LANES, width))


@jitable
def _windows(top: Line, bottom: Line, x: int, width: int) -> Lanes:
    lefts = load_float32(bottom, x) - load_float32(top, x)
    return load_float32(bottom, x + width) - load_float32(top, x + width) - lefts
