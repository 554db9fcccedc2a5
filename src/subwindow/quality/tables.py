"""Integral images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.search.boxset import Box
from subwindow.search.rounding import TOLERANCE

Table = NDArray[np.float64]


def integral(cells: NDArray[Any], above: float, up_to: float) -> Table:
    """The integral image of the cells whose values lie in a range."""
    table = np.zeros((cells.shape[0] + 1, cells.shape[1] + 1))
    _accumulate(cells, above, up_to, table)
    return table


@kernel
def _accumulate(cells: NDArray[Any], above: float, up_to: float, table: Table) -> None:
    for y in range(cells.shape[0]):
        before = 0.0
        for x in range(cells.shape[1]):
            before += cells[y, x] if above < cells[y, x] <= up_to else 0.0
            table[y + 1, x + 1] = table[y, x + 1] + before


@jitable
def box_sum(table: Table, box: Box) -> float:
    # Unsigned, or Numba would check each for wrapping around.
    x0, y0, x1, y1 = np.uintp(box[0]), np.uintp(box[1]), np.uintp(box[2]), np.uintp(box[3])
    value: float = (table[y1, x1] - table[y0, x1]) - (table[y1, x0] - table[y0, x0])
    return value


@jitable
def is_precise(total: float, constant: float, error: float) -> bool:
    """Whether a sum from tables is as good as one from the data, with a constant and without."""
    return error <= TOLERANCE * min(abs(total), abs(total + constant))


@jitable
def add_carefully(total: float, lost: float, term: float) -> tuple[float, float]:
    """Add a term, and keep what rounding takes in ``lost``, for when huge terms cancel."""
    new = total + term
    part = new - total
    return new, lost + ((total - (new - part)) + (term - part))
