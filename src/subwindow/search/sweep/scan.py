"""First bounds for a search that allows few sizes: every box, roughly, in float32."""

import math
from functools import lru_cache

import numpy as np

from subwindow._util.jit import jitable, kernel
from subwindow.search.limits import Limits, allowed_sizes
from subwindow.search.sweep.lanes import (
    LANES,
    Array,
    Lanes,
    highest,
    load_float32,
    magnitude,
    maximum,
    splat,
    store,
    total,
)

MAX_BOXES = 3e9  # a third of a second, as a scan cannot be interrupted
MAX_BOXES_PER_CELL = 150  # beyond this, the sweep's own bounds are quicker even on noise
EPSILON, TINY = float(np.finfo(np.float32).eps), float(np.finfo(np.float32).tiny)
ZERO = LANES - 1  # where the integral keeps column 0, so that the stores to its right are aligned


@lru_cache(maxsize=256)
def few_sizes(shape: tuple[int, int], limits: Limits) -> Array | None:
    """The allowed ``(width, height)``, shortest first; or None if there are too many to scan."""
    rows, columns = shape
    boxes_left = min(MAX_BOXES, MAX_BOXES_PER_CELL * rows * columns)
    sizes = []
    for width, height in allowed_sizes(limits):
        sizes.append((width, height))
        boxes_left -= (columns - width + 4 * LANES) * (rows - height + 1)
        if boxes_left < 0:
            return None
    return np.array(sizes)


@kernel
def bound_by_scan(
    scores: Array, sizes: Array, least_height: int, bounds: Array, by_height: Array
) -> bool:
    """Bound each pair of bands by its best rough sum, plus all that rounding may have taken.

    ``by_height`` gets the same for each top band and height. False if the map holds what float32
    cannot sum, such as ``-inf``.
    """
    rows, columns = scores.shape
    kept = sizes[-1, 1] + 1  # rows of the integral image, in a ring
    padded = (columns // LANES + 2) * LANES
    integral, lines = np.empty((kept, padded), np.float32), np.empty((2, padded), np.float32)
    bests = np.empty((len(sizes), LANES), np.float32)
    integral[0].fill(0.0)
    integral[:, ZERO].fill(0.0)
    lines.fill(0.0)
    bounds.fill(-math.inf)
    by_height.fill(-math.inf)
    heaviest = mass = 0.0
    for y1 in range(1, rows + 1):
        bottom = y1 % kept
        row_mass = _integrate_row(scores, y1 - 1, lines, integral, (y1 - 1) % kept, bottom)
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
            best = _best_windows(integral, top, bottom, width, columns - width + 1)
            if y0 % LANES:
                best = maximum(best, load_float32(bests, size, 0))
            store(bests, size, 0, best)
            if y0 % LANES == LANES - 1 or y1 == rows:  # the last first row of a band
                band, bound = y0 // LANES, highest(best) + (height + 4) * row_error
                entry = band, height - least_height
                by_height[entry] = max(by_height[entry], bound)
                for last in range((band * LANES + height - 1) // LANES, (y1 - 1) // LANES + 1):
                    bounds[band, last] = max(bounds[band, last], bound)
    return True


@jitable
def _integrate_row(
    scores: Array, y: int, lines: Array, integral: Array, above: int, row: int
) -> float:
    """Fill a row of the integral from the one above. Returns the mass of its cells.

    Each lane adds up every sixteenth sum of sixteen cells, which is a sum of four sums of four.
    """
    columns = scores.shape[1]
    sums = masses = splat(np.float32(0.0))
    for chunk in range(0, columns, LANES):
        x = min(chunk, columns - LANES)
        cells = load_float32(scores, y, x)
        store(lines, 0, x + LANES, cells)
        masses = masses + magnitude(cells)
    for x in range(LANES, columns + LANES, LANES):
        store(lines, 1, x, _sum_of_four(lines, 0, x, 1))
    for x in range(LANES, columns + LANES, LANES):
        sums = sums + _sum_of_four(lines, 1, x, 4)
        store(integral, row, x, load_float32(integral, above, x) + sums)
    return total(masses)


@jitable
def _sum_of_four(lines: Array, line: int, x: int, step: int) -> Lanes:
    near = load_float32(lines, line, x) + load_float32(lines, line, x - step)
    return near + (
        load_float32(lines, line, x - 2 * step) + load_float32(lines, line, x - 3 * step)
    )


@jitable
def _best_windows(integral: Array, top: int, bottom: int, width: int, count: int) -> Lanes:
    best = -math.inf
    if count < LANES:
        for x in range(ZERO, ZERO + count):
            right = integral[bottom, x + width] - integral[top, x + width]
            best = max(best, right - (integral[bottom, x] - integral[top, x]))
        return splat(np.float32(best))
    bests = _windows(integral, top, bottom, ZERO, width)
    for x in range(LANES, ZERO + count - LANES, LANES):
        bests = maximum(bests, _windows(integral, top, bottom, x, width))
    return maximum(bests, _windows(integral, top, bottom, ZERO + count - LANES, width))


@jitable
def _windows(integral: Array, top: int, bottom: int, x: int, width: int) -> Lanes:
    lefts = load_float32(integral, bottom, x) - load_float32(integral, top, x)
    return (
        load_float32(integral, bottom, x + width) - load_float32(integral, top, x + width) - lefts
    )
