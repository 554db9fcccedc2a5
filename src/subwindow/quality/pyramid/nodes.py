"""One integral image for each node where a pyramid's lines cross.

A cell's sum is the alternating sum of its integral image at its four corners. The cells that meet
at a node therefore merge into one image there, of the alternating sum of their weights.

A cell that ends on a shared line also holds the points one pixel further on. So a point then leaves
four *marks*, one for each corner of a cell, at its own *place* and those just before it.
"""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, lean_kernel
from subwindow.quality.lattice import Lattice, lattice_for, line_before
from subwindow.quality.maps import finest_of
from subwindow.quality.points import Indices
from subwindow.quality.pyramid.bound import KIND, LINE_FIELDS, MARK_FIELDS, NEXT, Nodes, X, Y
from subwindow.quality.pyramid.cells import CellWeights
from subwindow.quality.tables import Table
from subwindow.search.boxset import Size
from subwindow.search.rounding import ROUNDING, Rounding
from subwindow.search.sweep.lanes import LANES

# A negative weight this many times beyond the others would swamp the tables. They get a milder one.
MASK_FACTOR = 2**20
POINTS_PER_STRIDE = 4  # on each line, or many boxes tie, and coarse tables would leave them open


class _Layout(NamedTuple):
    """The first four are fields of `Nodes`."""

    fractions: NDArray[np.float64]
    vertical: int
    nodes: Indices
    crossings: Indices
    corners: list[tuple[int, int, int, int]]  # node, cell, and whether at its right and bottom


def tabulate(cells: CellWeights, size: Size) -> Nodes:
    layout = _layout(tuple(map(tuple, cells.grids.tolist())))
    count, mild = len(layout.nodes), _without_masks(cells.weights)
    x, y = (each - np.arange(cells.shared + 1)[:, None] for each in (cells.x, cells.y))
    lattice = _lattice(x, y, size, count)
    by_place = _node_weights(mild, layout, cells.shared)
    nodes = Nodes(
        cells=cells,
        lattice=lattice,
        rounding=Rounding(),
        exact=mild is cells.weights,
        fractions=layout.fractions,
        vertical=layout.vertical,
        nodes=layout.nodes,
        crossings=layout.crossings,
        profiles=np.empty((count, _profile_cells(lattice))),
        masses=np.empty((count, lattice.rows, lattice.columns, 2)),
        weights=by_place.reshape(count, -1),
        marks=_marks(x, y, cells, lattice),
        first_marks=np.zeros((lattice.rows, lattice.columns), np.uint32),
        lines=np.zeros((len(layout.fractions), LINE_FIELDS), np.int64),
    )
    sides = int(lattice.x_rank[-1]) + 1, int(lattice.y_rank[-1]) + 1
    tables = nodes.profiles, nodes.masses.reshape(count, -1)
    used = np.asarray(by_place.any(axis=2))
    _fill(nodes.marks, nodes.first_marks, nodes.weights, used, lattice.stride, sides, *tables)
    mass = float(nodes.masses[:, -1, -1].sum())
    return nodes._replace(rounding=Rounding(ROUNDING * mass, finest_of(cells.weights)))


def _marks(x: Indices, y: Indices, cells: CellWeights, lattice: Lattice) -> NDArray[np.uint32]:
    """After a row that stands for no mark, those of each place in turn."""
    places = len(x) * len(y)
    marks = np.zeros((1 + places * len(cells.words), MARK_FIELDS), np.uint32)
    by_place = marks[1:].reshape(len(x), len(y), -1, MARK_FIELDS)
    # The rank after a coordinate is one more than its own, which is also true of -1.
    by_place[..., X] = lattice.x_rank[x + 1][:, None] - 1
    by_place[..., Y] = lattice.y_rank[y + 1] - 1
    first_kinds = np.arange(places).reshape(len(x), len(y), 1) * cells.weights.shape[1]
    by_place[..., KIND] = first_kinds + cells.words
    return marks


def _node_weights(weights: Table, layout: _Layout, shared: int) -> Table:
    """[node, place, word]: the alternating sum of the cells that meet."""
    merged = np.zeros((len(layout.nodes), (shared + 1) ** 2, weights.shape[1]))
    for node, cell, right, bottom in layout.corners:
        merged[node, (2 * right + bottom) * shared] += weights[cell] * (-1) ** (right + bottom)
    return merged


def _lattice(x: Indices, y: Indices, size: Size, nodes: int) -> Lattice:
    """Finer tables would take longer to fill than they save, once their squares hold one point."""

    def table_bytes(lattice: Lattice) -> float:
        columns, rows, points = lattice.x_rank[-1], lattice.y_rank[-1], max(1, x.shape[1])
        if lattice.stride < round(math.sqrt(columns * rows / points)) and (
            POINTS_PER_STRIDE * (lattice.stride + 1) * max(columns, rows) <= points
        ):
            return math.inf
        return 8 * nodes * (_profile_cells(lattice) + 2 * lattice.rows * lattice.columns)

    return lattice_for(x.ravel(), y.ravel(), size, table_bytes)


def _profile_cells(lattice: Lattice) -> int:
    x_rank, y_rank, _, columns, rows = lattice
    return int(rows * (x_rank[-1] + 1) + columns * (y_rank[-1] + 1)) + LANES


def _without_masks(weights: Table) -> Table:
    """Weights that are nowhere lower, and so bound the score; the same array if none is raised."""
    if weights.min() >= -MASK_FACTOR * max(weights.max(), finest_of(weights)):
        return weights
    scale = max(weights.max(), np.quantile(abs(weights[weights != 0]), 0.5, method="lower"))
    return weights.clip(min=float(-MASK_FACTOR * scale))


@cache
def _layout(grids: tuple[tuple[int, int], ...]) -> _Layout:
    meeting = defaultdict(list)
    cells = [(r, c, rows, columns) for columns, rows in grids for r, c in np.ndindex(rows, columns)]
    for cell, (row, column, rows, columns) in enumerate(cells):
        for right, bottom in product((0, 1), repeat=2):
            node = Fraction(column + right, columns), Fraction(row + bottom, rows)
            meeting[node].append((cell, right, bottom))
    x_lines, y_lines = (sorted(set(axis)) for axis in zip(*meeting, strict=True))
    fractions = np.array(x_lines + y_lines, np.float64)
    nodes = np.array([(x_lines.index(x), len(x_lines) + y_lines.index(y)) for x, y in meeting])
    crossings = np.full((len(fractions), max(len(x_lines), len(y_lines)), 2), -1)
    for line in range(len(fractions)):
        on_it, axis = np.nonzero(nodes == line)
        crossings[line, : len(on_it)] = np.column_stack([on_it, nodes[on_it, 1 - axis]])
    corners = [(node, *corner) for node, met in enumerate(meeting.values()) for corner in met]
    return _Layout(fractions, len(x_lines), nodes, crossings, corners)


@lean_kernel
def _fill(
    marks: NDArray[np.uint32],
    first_marks: NDArray[np.uint32],
    weights: Table,
    used: NDArray[np.bool_],
    stride: int,
    sides: Size,
    profiles: Table,
    masses: Table,
) -> None:
    (rows, columns), (width, height) = first_marks.shape, sides
    points = (len(marks) - 1) // used.shape[1]
    for mark in range(1, len(marks)):
        square = line_before(marks[mark, Y], stride), line_before(marks[mark, X], stride)
        marks[mark, NEXT], first_marks[square] = first_marks[square], mark
    for node in range(len(profiles)):
        _clear(profiles[node])
        _clear(masses[node])
        for place in range(used.shape[1]):
            for mark in range(1 + place * points, 1 + (place + used[node, place]) * points):
                fields = marks[np.uintp(mark)]
                x, y, weight = fields[X], fields[Y], weights[node, fields[KIND]]
                column, row = line_before(x, stride) + 1, line_before(y, stride) + 1
                profiles[node, np.uintp(row * width + x + 1)] += weight
                profiles[node, np.uintp(rows * width + column * height + y + 1)] += weight
                masses[node, np.uintp(2 * (row * columns + column) + (weight < 0))] += abs(weight)
        _integrate(profiles[node], 0, rows, width, 1)
        _integrate(profiles[node], rows * width, columns, height, 1)
        for sign in range(2):
            _integrate(masses[node], sign, rows, columns, 2)


@jitable
def _clear(table: Table) -> None:
    for i in range(len(table)):
        table[i] = 0.0


@jitable
def _integrate(table: Table, start: int, rows: int, columns: int, step: int) -> None:
    """Turn an image that is stored flat, and whose first row is blank, into its integral."""
    for row in range(1, rows):
        before = 0.0
        for column in range(columns):
            here = start + (row * columns + column) * step
            before += table[np.uintp(here)]
            table[np.uintp(here)] = table[np.uintp(here - columns * step)] + before
