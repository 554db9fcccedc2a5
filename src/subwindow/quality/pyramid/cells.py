"""The cells of a pyramid, and its score by definition."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.quality.points import Indices
from subwindow.quality.tables import add_carefully
from subwindow.search.boxset import Box, Range

Levels = int | tuple[int, int]
MAX_LEVELS = 10
MAX_GRID_CELLS = 385  # as many as the deepest pyramid has
_NUDGE = 1e-6  # more than a fraction of a side is rounded by, and less than any such fraction


class CellWeights(NamedTuple):
    x: Indices
    y: Indices
    words: Indices
    weights: NDArray[np.float64]  # (cells, vocabulary)
    grids: Indices  # columns and rows of each level
    shared: int  # 1 if neighbouring cells share a line
    constant: float


def grids_of(levels: Any) -> Indices:
    """The columns and rows of each level."""
    given = np.asarray(levels)
    if given.dtype.kind in "iu" and given.shape == ():
        return grids_up_to(int(given), "levels")
    if (
        given.dtype.kind in "iu"
        and given.shape == (2,)
        and given.min() > 0
        and given.prod(dtype=float) <= MAX_GRID_CELLS
    ):
        return given.astype(np.int64).reshape(1, 2)
    raise ValueError(
        f"levels must be 1 to {MAX_LEVELS}, or one grid (columns, rows) of at most "
        f"{MAX_GRID_CELLS} cells, but got {levels!r}"
    )


def grids_up_to(levels: int, name: str) -> Indices:
    if not 1 <= levels <= MAX_LEVELS:
        raise ValueError(f"{name} must be 1 to {MAX_LEVELS}, but got {levels}")
    return np.arange(1, levels + 1).repeat(2).reshape(-1, 2)


def cell_count(grids: Indices) -> int:
    return int(grids.prod(axis=1).sum())


@jitable
def line_at(start: int, end: int, fraction: float, shared: int) -> int:
    """Where the cells of a side meet. It never falls when ``start`` or ``end`` rises."""
    return start + int(fraction * (end - start - shared) + _NUDGE)


@jitable
def _cell_at(offset: Any, span: int, count: int) -> Any:
    """The last cell along a side that starts at or before an offset, or at each of many."""
    return ((offset + 1) * count - 1) // span


@jitable
def _cells_at(offset: int, length: int, count: int, shared: int) -> Range:
    """The half-open range of the cells along a side that hold the pixel at an offset."""
    span = length - shared
    if span == 0:
        return 0, count
    last = min(_cell_at(offset, span, count), count - 1)
    return (max(0, _cell_at(offset - 1, span, count)) if shared else last), last + 1


@jitable
def weigh_points(cells: CellWeights, box: Box) -> float:
    x0, y0, x1, y1 = box
    total, lost = cells.constant, 0.0
    for i in range(len(cells.x)):
        if x0 <= cells.x[i] < x1 and y0 <= cells.y[i] < y1:
            first = 0
            for level in range(len(cells.grids)):
                columns, rows = cells.grids[level, 0], cells.grids[level, 1]
                for row in range(*_cells_at(cells.y[i] - y0, y1 - y0, rows, cells.shared)):
                    for column in range(
                        *_cells_at(cells.x[i] - x0, x1 - x0, columns, cells.shared)
                    ):
                        weight = cells.weights[first + row * columns + column, cells.words[i]]
                        total, lost = add_carefully(total, lost, weight)
                first += columns * rows
    return total + lost


@kernel
def weigh(cells: CellWeights, box: Box) -> float:
    return weigh_points(cells, box)


def count_words(
    x: Indices, y: Indices, words: Indices, vocabulary: int, grids: Indices, box: Box
) -> Indices:
    x0, y0, x1, y1 = box
    inside = (x >= x0) & (x < x1) & (y >= y0) & (y < y1)
    x, y, words = x[inside], y[inside], words[inside]
    counts = []
    for columns, rows in grids:
        column, row = _cell_at(x - x0, x1 - x0, columns), _cell_at(y - y0, y1 - y0, rows)
        bins = (row * columns + column) * vocabulary + words
        counts.append(np.bincount(bins, minlength=columns * rows * vocabulary))
    return np.concatenate(counts)
