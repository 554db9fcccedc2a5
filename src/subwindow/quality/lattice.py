"""Where the tables over a set of points have their rows and columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from subwindow._util.jit import jitable
from subwindow.quality.points import Indices
from subwindow.search.boxset import Size

MAX_TABLE_BYTES = 400 * 2**20


class Lattice(NamedTuple):
    """Scores change only where there are points, so a line's *rank* stands for the line.

    Where a table of every rank would be too large, it has every ``stride``-th. Bounds then round
    outwards to the table's lines, and single boxes need the points as well.
    """

    x_rank: Indices  # for each x in 0..width, how many distinct x of points are less
    y_rank: Indices
    stride: int
    columns: int  # lines in the table
    rows: int


def lattice_for(
    x: Indices, y: Indices, size: Size, table_bytes: Callable[[Lattice], float]
) -> Lattice:
    """The finest lattice whose tables fit."""
    x_rank, y_rank = _ranks(x, size[0]), _ranks(y, size[1])
    counts = int(x_rank[-1]), int(y_rank[-1])
    for stride in range(1, max(1, *counts) + 1):
        lattice = Lattice(
            x_rank, y_rank, stride, *(line_after(count, stride) + 1 for count in counts)
        )
        if table_bytes(lattice) <= MAX_TABLE_BYTES:
            return lattice
    raise ValueError(f"these points need tables past the limit of {MAX_TABLE_BYTES:,} bytes")


def _ranks(coordinates: Indices, side: int) -> Indices:
    is_taken = np.zeros(side + 1, np.int64)
    is_taken[coordinates + 1] = 1
    return is_taken.cumsum()


@jitable
def lines_around(low: int, high: int, stride: int) -> tuple[int, int, int]:
    """The table's lines before, amid and after a range of ranks."""
    before, after = line_before(low, stride), line_after(high, stride)
    return before, (before + after) >> 1, after


@jitable
def line_before(rank: int, stride: int) -> int:
    """``rank // stride``, by a multiplication, as loops can hoist the division."""
    return int((rank + 0.5) * (1 / stride))


@jitable
def line_after(rank: int, stride: int) -> int:
    return line_before(rank + stride - 1, stride)
