"""One integral image for each node where a pyramid's lines cross.

A cell's sum is the alternating sum of its integral image at its four corners. The cells that meet
at a node therefore merge into one image there, of the alternating sum of their weights.
"""

from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.quality.grid import Grid, grid_for
from subwindow.quality.points import Indices
from subwindow.quality.pyramid.bound import LINE_FIELDS, Nodes
from subwindow.quality.pyramid.cells import CellWeights
from subwindow.search.boxset import Size

Table = NDArray[np.float64]


def build_nodes(cells: CellWeights, size: Size) -> Nodes:
    x_lines, y_lines, nodes, corners = _layout(cells.grids)
    # A cell that ends on a shared line also holds the points one pixel further on.
    x = np.concatenate([cells.x, cells.x - cells.shared])
    y = np.concatenate([cells.y, cells.y - cells.shared])

    def table_bytes(grid: Grid) -> int:
        return 8 * len(nodes) * grid.rows * grid.columns * (2 * grid.stride + 2)

    grid = grid_for(x, y, size, table_bytes)
    columns, rows = np.searchsorted(np.unique(x), x), np.searchsorted(np.unique(y), y)
    x_ranks, y_ranks = (grid.columns - 1) * grid.stride + 1, (grid.rows - 1) * grid.stride + 1
    across = np.zeros((len(nodes), grid.rows, x_ranks))
    down = np.zeros((len(nodes), grid.columns, y_ranks))
    masses = np.zeros((len(nodes), grid.rows, grid.columns, 2))
    _fill(
        cells,
        corners,
        columns.reshape(2, -1),
        rows.reshape(2, -1),
        grid.stride,
        across,
        down,
        masses,
    )
    fractions = np.array([line.as_integer_ratio() for line in x_lines + y_lines])
    lines = np.zeros((len(fractions), LINE_FIELDS), np.int64)
    sums = np.zeros((len(fractions), max(x_ranks, y_ranks)))
    return Nodes(cells, grid, fractions, len(x_lines), nodes, across, down, masses, lines, sums)


def _layout(grids: Indices) -> tuple[list[Fraction], list[Fraction], Indices, Indices]:
    """The lines; the two lines of each node; and (node, cell, right, bottom) for each corner."""
    meeting = defaultdict(list)
    cells = [
        (r, c, rows, columns)
        for columns, rows in grids.tolist()
        for r in range(rows)
        for c in range(columns)
    ]
    for cell, (row, column, rows, columns) in enumerate(cells):
        for right, bottom in product((0, 1), repeat=2):
            node = Fraction(column + right, columns), Fraction(row + bottom, rows)
            meeting[node].append((cell, right, bottom))
    x_lines, y_lines = (sorted(set(axis)) for axis in zip(*meeting, strict=True))
    nodes = [(x_lines.index(x), len(x_lines) + y_lines.index(y)) for x, y in meeting]
    corners = [(node, *corner) for node, met in enumerate(meeting.values()) for corner in met]
    return x_lines, y_lines, np.array(nodes), np.array(corners)


@kernel
def _fill(
    cells: CellWeights,
    corners: Indices,
    columns: Indices,
    rows: Indices,
    stride: int,
    across: Table,
    down: Table,
    masses: Table,
) -> None:
    weights = np.zeros((len(across), 2, 2, cells.weights.shape[1]))
    for node, cell, right, bottom in corners:
        sign = 1.0 if right == bottom else -1.0
        for word in range(weights.shape[3]):
            weights[node, right * cells.shared, bottom * cells.shared, word] += (
                sign * cells.weights[cell, word]
            )
    for node in range(len(across)):
        for right in range(cells.shared + 1):
            for bottom in range(cells.shared + 1):
                for i, word in enumerate(cells.words):
                    x, y = columns[right, i], rows[bottom, i]
                    column, row, weight = (
                        x // stride + 1,
                        y // stride + 1,
                        weights[node, right, bottom, word],
                    )
                    across[node, row, x + 1] += weight
                    down[node, column, y + 1] += weight
                    masses[node, row, column, int(weight < 0)] += abs(weight)
        _integrate(across[node])
        _integrate(down[node])
        _integrate(masses[node, :, :, 0])
        _integrate(masses[node, :, :, 1])


@jitable
def _integrate(table: Table) -> None:
    for row in range(1, table.shape[0]):
        before = 0.0
        for column in range(1, table.shape[1]):
            before += table[row, column]
            table[row, column] = table[row - 1, column] + before
