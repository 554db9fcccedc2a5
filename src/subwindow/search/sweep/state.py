"""What the sweep knows, and what it works on.

The map is cut into *bands* of sixteen rows. The *pair* ``(top, bottom)`` is the set of boxes whose
first row lies in the one band and whose last row lies in the other.
"""

from typing import NamedTuple, Protocol

import numpy as np

from subwindow.search.limits import Limits
from subwindow.search.sweep.lanes import Array


class Progress(Protocol):
    """The numbers that last from one slice of a search to the next: a NumPy record."""

    score: float  # of the best box so far
    first_row: int  # its rows; its columns are found again at the end
    end_row: int
    bar: float  # what a bound has to exceed for its pair to be *open*
    tolerance: float  # the share of the score by which the bar is higher
    evaluations: int  # passes over the columns
    stage: int
    step: int  # within the stage
    solve_next: bool  # whether the leading pair is solved before that step
    gains: float  # the sum of all positive peaks
    highest_peak: float


PROGRESS = np.dtype(list(Progress.__annotations__.items()), align=True)


class Columns(NamedTuple):
    """Sixteen ranges of rows, summed down each column, and room for a pass over them.

    In lane ``i``, column ``x`` is worth ``strip[x, i] + core[x]``.
    """

    strip: Array  # (width, LANES): the rows that differ between the lanes
    core: Array  # (width,): the rows that they have in common
    runs: Array  # (width, LANES): room for the best run at each column
    bests: Array  # (2, LANES): where a pass leaves each lane's best run


class Level(NamedTuple):
    """The bands, on the map's own columns or on pooled ones."""

    sums: Array  # (bands, width)
    peaks: Array  # (bands, width): each column's best non-empty run of rows within the band
    limits: Limits
    columns: Columns
    lead_in: Array  # (width,): room for a sum of bands that several passes share


class Work(NamedTuple):
    scores: Array
    bounds: Array  # [top, bottom]: of each pair
    bottom_halves: Array  # [top, bottom]: half of a bound by halves, until the other is known
    last_rows: Array  # (1, LANES): a bound for each last row of the pair that is being solved
    block: Array  # (LANES, LANES): room to turn rows into lanes
    progress: Progress
