"""What the sweep knows, and what it works on.

The map is cut into *bands* of sixteen rows. The *pair* ``(top, bottom)`` is the set of boxes whose
first row lies in the one band and whose last row lies in the other.
"""

from typing import NamedTuple, Protocol

import numpy as np

from subwindow._util.jit import inlined, jitable
from subwindow.search.limits import Limits
from subwindow.search.sweep.lanes import LANES, padded
from subwindow.search.sweep.room import Grid, Line, record_taker, take_grid, take_line

# The stages, in order.
POOLED_PEAKS, POOLED_HALVES, PEAKS, DEAD_ROWS, HALVES, EXACT = range(6)
MASS, SUM = range(2)  # the two columns that stand for a tile in a pooled line


class Progress(Protocol):
    """The numbers that last from one slice of a search to the next: a NumPy record."""

    score: float  # of the best box so far
    first_row: int  # its rows; its columns are found again at the end
    end_row: int
    bar: float  # what a bound has to exceed for its pair to be *open*
    tolerance: float  # the share of the score by which the bar is higher
    price: float  # the usual one of a cell, where the area is limited
    latest_price: float  # that which suited the rows that last asked for one
    band_price: float  # that which the bands were last charged
    next_charge: int  # the evaluations before which they are not charged again
    evaluations: int  # passes over the columns
    stage: int
    step: int  # within the stage
    solve_next: bool  # whether the leading pair is solved before that step
    has_halves: bool  # whether all open pairs are bounded by halves on the map's own columns
    gains: float  # the sum of all positive peaks
    highest_peak: float


_take_progress = record_taker(np.dtype(list(Progress.__annotations__.items()), align=True))


class Columns(NamedTuple):
    """Sixteen ranges of rows, summed down each column, and room for a pass over them.

    In lane ``i``, column ``x`` is worth ``strip[x, i] + core[x]``.
    """

    strip: Grid  # (width, LANES): the rows that differ between the lanes
    core: Line  # the rows that they have in common
    runs: Grid  # (width, LANES): room for the best run at each column
    bests: Grid  # (3, LANES): where a pass leaves each lane's best run
    leads: Line  # room for a number for each lane


class Rows(NamedTuple):
    """Lane ``i`` of a strip has the rows ``first + i * first_step : end + i * end_step``."""

    lanes: int
    first: int
    first_step: int
    end: int
    end_step: int


class Level(NamedTuple):
    """The bands: on the map's own columns, on pooled ones, or with a price on each cell."""

    sums: Grid  # [band, x]
    peaks: Grid  # [band, x]: each column's best non-empty run of rows within the band
    columns: Columns
    lead_in: Line  # room for a sum of bands that several passes share


class Work(NamedTuple):
    scores: Grid
    limits: Limits
    scanned: Grid  # [top, height - least height]: bounds from a scan; of no width without one
    bounds: Grid  # [bottom, top]: of each pair, with -inf beyond the last
    halves: Grid  # [pair, last row]: a bound by halves, or its bottom half until the top is known
    gains: Line  # room for the most that a box takes from each band
    is_probed: Line  # for each band, 1 once dead rows have been looked for
    last_rows: Line  # a bound for each last row of the pair that is being solved
    block: Grid  # (LANES, LANES): room to turn rows into lanes
    progress: Progress


@inlined  # as no function can return a record in a tuple
def take_work(room: int, scores: Grid, limits: Limits, scanned_heights: int) -> tuple[Work, int]:
    bands = padded(len(scores)) // LANES
    scanned, room = take_grid(room, bands, scanned_heights)
    bounds, room = take_grid(room, bands, padded(bands))
    halves, room = take_grid(room, bands * (bands + 1) // 2, LANES)
    gains, room = take_line(room, bands)
    is_probed, room = take_line(room, bands)
    last_rows, room = take_line(room, LANES)
    block, room = take_grid(room, LANES, LANES)
    progress, room = _take_progress(room)
    return Work(
        scores, limits, scanned, bounds, halves, gains, is_probed, last_rows, block, progress
    ), room


@jitable
def take_level(room: int, bands: int, width: int) -> tuple[Level, int]:
    sums, room = take_grid(room, bands, padded(width))
    peaks, room = take_grid(room, bands, padded(width))
    strip, room = take_grid(room, width, LANES)
    runs, room = take_grid(room, width, LANES)
    bests, room = take_grid(room, 3, LANES)
    leads, room = take_line(room, LANES)
    core, room = take_line(room, width)
    lead_in, room = take_line(room, width)
    return Level(sums, peaks, Columns(strip, core, runs, bests, leads), lead_in), room


@jitable
def halves_of(work: Work, top: int, bottom: int) -> Line:
    return work.halves[bottom * (bottom + 1) // 2 + top]


@jitable
def pooled_width(width: int) -> int:
    return 2 * (padded(width) // LANES)


def room_to_sweep(bands: int, width: int, is_priced: bool) -> int:
    """The floats that a `Work`, without a scan's bounds, and the levels that it uses take."""
    widths = padded(width) * (1 + is_priced) + padded(pooled_width(width))
    levels = (2 * bands + 2 * LANES + 2) * widths
    return levels + bands * (padded(bands) + (bands + 1) * LANES // 2 + 2) + 48 * LANES
