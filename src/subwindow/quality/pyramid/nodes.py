"""One integral image for each node where a pyramid's lines cross.

A cell's sum is the alternating sum of its integral image at its four corners. The cells that meet
at a node therefore merge into one image there, of the alternating sum of their weights.
"""

from collections import defaultdict
from fractions import Fraction
from itertools import product

import numpy as np

from subwindow._util.jit import jitable, kernel
from subwindow.quality.lattice import Lattice, lattice_for
from subwindow.quality.maps import finest_of
from subwindow.quality.points import Indices
from subwindow.quality.pyramid.bound import LINE_FIELDS, Nodes
from subwindow.quality.pyramid.cells import CellWeights
from subwindow.quality.tables import Table
from subwindow.search.boxset import Size
from subwindow.search.rounding import ROUNDING, TOLERANCE, Rounding

# A negative weight this many times beyond the others would swamp the tables. They get a milder one.
MASK_FACTOR = 2**20


class NodeTables:
    """The tables of a pyramid, from which points can be deleted."""

    def __init__(self, cells: CellWeights, size: Size) -> None:
        x_lines, y_lines, nodes, corners = _layout(cells.grids)

        def table_bytes(lattice: Lattice) -> int:
            return 8 * len(nodes) * lattice.rows * lattice.columns * (2 * lattice.stride + 2)

        x, y = _places(cells.x, cells).ravel(), _places(cells.y, cells).ravel()
        lattice = lattice_for(x, y, size, table_bytes)
        _, _, stride, columns, rows = lattice
        x_ranks, y_ranks = (columns - 1) * stride + 1, (rows - 1) * stride + 1
        fractions = np.array([line.as_integer_ratio() for line in x_lines + y_lines])
        weights = _without_masks(cells.weights)
        self._weights = _node_weights(weights, corners, len(nodes), cells.shared)
        self._nodes = Nodes(
            cells=cells,
            lattice=lattice,
            rounding=Rounding(),
            exact=stride == 1 and weights is cells.weights,
            fractions=fractions,
            vertical=len(x_lines),
            nodes=nodes,
            across=np.zeros((len(nodes), rows, x_ranks)),
            down=np.zeros((len(nodes), columns, y_ranks)),
            masses=np.zeros((len(nodes), rows, columns, 2)),
            lines=np.zeros((len(fractions), LINE_FIELDS), np.int64),
            sums=np.zeros((len(fractions), max(x_ranks, y_ranks))),
        )
        self._add(cells, 1.0)
        self._nodes = self._nodes._replace(
            rounding=Rounding(ROUNDING * self._mass(), finest_of(cells.weights))
        )

    def for_search(self) -> Nodes:
        """With working space of its own."""
        return self._nodes._replace(lines=self._nodes.lines.copy(), sums=self._nodes.sums.copy())

    def delete(self, deleted: CellWeights, kept: CellWeights) -> bool:
        """Take some points out. False if their rounding, which stays, would drown the others."""
        self._add(deleted, -1.0)
        self._nodes = self._nodes._replace(cells=kept)
        return self._nodes.rounding.error <= TOLERANCE * self._mass()

    def _mass(self) -> float:
        return float(self._nodes.masses[:, -1, -1].sum())

    def _add(self, points: CellWeights, sign: float) -> None:
        nodes, lattice = self._nodes, self._nodes.lattice
        # The rank after a place is one more than its own, which is also true of the place -1.
        columns = lattice.x_rank[_places(points.x, points) + 1] - 1
        rows = lattice.y_rank[_places(points.y, points) + 1] - 1
        tables = nodes.across, nodes.down, nodes.masses
        _add_points(self._weights, points.words, columns, rows, lattice.stride, sign, *tables)


def _places(coordinates: Indices, cells: CellWeights) -> Indices:
    """A cell that ends on a shared line also holds the points one pixel further on."""
    return coordinates - np.arange(cells.shared + 1)[:, None]


def _without_masks(weights: Table) -> Table:
    """Weights that are nowhere lower, and so bound the score; the same array if none is raised."""
    if weights.min() >= -MASK_FACTOR * max(weights.max(), finest_of(weights)):
        return weights
    scale = max(weights.max(), np.quantile(abs(weights[weights != 0]), 0.5, method="lower"))
    return weights.clip(min=float(-MASK_FACTOR * scale))


def _node_weights(weights: Table, corners: Indices, nodes: int, shared: int) -> Table:
    """[node, place along x, place along y, word]: the alternating sum of the cells that meet."""
    merged = np.zeros((nodes, shared + 1, shared + 1, weights.shape[1]))
    for node, cell, right, bottom in corners.tolist():
        merged[node, right * shared, bottom * shared] += weights[cell] * (-1) ** (right + bottom)
    return merged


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
def _add_points(
    weights: Table,
    words: Indices,
    columns: Indices,
    rows: Indices,
    stride: int,
    sign: float,
    across: Table,
    down: Table,
    masses: Table,
) -> None:
    new_across, new_down = np.zeros(across.shape[1:]), np.zeros(down.shape[1:])
    new_masses = np.zeros(masses.shape[1:])
    for node in range(len(across)):
        for right in range(len(columns)):
            for bottom in range(len(rows)):
                for i, word in enumerate(words):
                    x, y, weight = (
                        columns[right, i],
                        rows[bottom, i],
                        weights[node, right, bottom, word],
                    )
                    column, row = x // stride + 1, y // stride + 1
                    new_across[row, x + 1] += sign * weight
                    new_down[column, y + 1] += sign * weight
                    new_masses[row, column, int(weight < 0)] += sign * abs(weight)
        _integrate_into(across[node], new_across)
        _integrate_into(down[node], new_down)
        _integrate_into(masses[node, :, :, 0], new_masses[:, :, 0])
        _integrate_into(masses[node, :, :, 1], new_masses[:, :, 1])


@jitable
def _integrate_into(table: Table, new: Table) -> None:
    """Add the integral of ``new``, and leave that blank. Its empty first row holds the sums."""
    for row in range(1, table.shape[0]):
        before = 0.0
        for column in range(1, table.shape[1]):
            before += new[row, column]
            total = new[0, column] + before
            new[0, column], new[row, column] = total, 0.0
            table[row, column] += total
    for column in range(table.shape[1]):
        new[0, column] = 0.0
