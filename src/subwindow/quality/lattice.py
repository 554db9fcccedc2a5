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
    outwards to the table's lines, and single boxes are scored from the points.
    """

    x_rank: Indices  # for each x in 0..width, how many distinct x of points are less
    y_rank: Indices
    stride: int
    columns: int  # lines in the table
    rows: int


def lattice_for(
    x: Indices, y: Indices, size: Size, table_bytes: Callable[[Lattice], int]
) -> Lattice:
    """The finest lattice whose tables fit."""
    x_rank = np.searchsorted(np.unique(x), np.arange(size[0] + 1))
    y_rank = np.searchsorted(np.unique(y), np.arange(size[1] + 1))
    counts = int(x_rank[-1]), int(y_rank[-1])
    for stride in range(1, max(1, *counts) + 1):
        lattice = Lattice(
            x_rank, y_rank, stride, *(line_after(count, stride) + 1 for count in counts)
        )
        if table_bytes(lattice) <= MAX_TABLE_BYTES:
            return lattice
    raise ValueError(f"these points need tables past the limit of {MAX_TABLE_BYTES:,} bytes")


@jitable
def line_before(rank: int, stride: int) -> int:
    return rank if stride == 1 else rank // stride


@jitable
def line_after(rank: int, stride: int) -> int:
    return rank if stride == 1 else -(-rank // stride)
