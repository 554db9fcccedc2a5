"""Closing the pairs that only repeat shorter ones, as on a map full of ties.

A stretch of rows is *dead* if none of its columns has a positive sum. A box that begins with one
is no better than the rest of that box. No bound can tell that, as the two may tie.
"""

import math

from subwindow._util.jit import jitable, outlined
from subwindow.search.sweep.lanes import LANES, highest, load, maximum, multiply_add, padded, splat
from subwindow.search.sweep.room import Grid, Line
from subwindow.search.sweep.state import Level, Work

MAX_ROWS = 8 * LANES  # longer stretches cost more to find than bounds do
_ROUNDING = 1e-3  # the share of a tie, in a column's peak, up to which its sum is 0


@outlined
def close_beyond_dead_rows(work: Work, full: Level, top: int) -> None:
    """If each row of a band begins a dead stretch, close its pairs that reach past them all."""
    cut, noise = 0, _ROUNDING * work.progress.tolerance
    for y in range(top * LANES, (top + 1) * LANES):
        work.progress.evaluations += 1
        cut = max(cut, _end_of_dead_rows(work.scores, y, full.peaks[top], noise))
        if cut >= len(work.scores):
            return
    for bottom in range(padded(cut + work.limits.min_height - 1) // LANES, len(work.bounds)):
        work.bounds[bottom, top] = -math.inf


@jitable
def _end_of_dead_rows(scores: Grid, first: int, peaks: Line, noise: float) -> int:
    """Where the shortest dead stretch from this row ends; without one, the map's end."""
    chunks, end, last_end = padded(scores.width) // LANES, first + 1, first + MAX_ROWS
    chunk = agreeing = 0
    while agreeing < chunks:  # a chunk with a positive column takes more rows, and all start again
        x, y = min(chunk % chunks * LANES, scores.width - LANES), first
        sums = multiply_add(splat(-noise), maximum(load(peaks, x), splat(0.0)), splat(0.0))
        while y < end or highest(sums) > 0:
            if y >= min(last_end, len(scores)):
                return len(scores)
            sums, y = sums + load(scores[y], x), y + 1
        chunk, agreeing, end = chunk + 1, agreeing + 1 if y == end else 1, y
    return end
