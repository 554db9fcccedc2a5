"""The bound of a pyramid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.quality.lattice import Lattice, line_after, line_before
from subwindow.quality.points import Indices
from subwindow.quality.pyramid.cells import CellWeights, line_at, weigh_points
from subwindow.quality.tables import is_precise
from subwindow.search.boxset import Box, BoxSet, singleton
from subwindow.search.rounding import Rounding

# Where a line of the pyramid can be: its ranks, and the table's lines before, amid and after them.
LOW, HIGH, BEFORE, ANCHOR, AFTER, LINE_FIELDS = range(6)


class Nodes(NamedTuple):
    """The score as a sum over nodes of an integral image, each read where two lines cross."""

    cells: CellWeights
    lattice: Lattice
    rounding: Rounding
    exact: bool  # whether the tables give the score of a single box, and not just a bound
    fractions: Indices  # of each line's way across the box, the vertical lines first
    vertical: int  # how many those are
    nodes: Indices  # the vertical and the horizontal line of each
    across: NDArray[np.float64]  # [node, table row, x rank]
    down: NDArray[np.float64]  # [node, table column, y rank]
    masses: NDArray[np.float64]  # [node, table row, table column, positive or negative]
    lines: Indices  # working space
    sums: NDArray[np.float64]  # working space

    def score(self, box: Box, floor: float) -> float:
        value = _bound(self, singleton(box))
        if value <= floor:
            return value
        constant, error = self.cells.constant, self.rounding.error
        if self.exact and is_precise(value - constant, constant, error):
            return value - error
        return weigh_points(self.cells, box)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """Fix an anchor on each line, and move each line from it on its own, as far as pays.

        That misses only the rectangle between a node and its anchor, which adds at most its mass.
        """
        return _bound(self, boxes)


@jitable
def _bound(self: Nodes, boxes: BoxSet) -> float:
    _place_lines(self, boxes)
    lines, value = self.lines, self.rounding.error
    for node in range(len(self.nodes)):
        vertical, horizontal = self.nodes[node, 0], self.nodes[node, 1]
        x, y = lines[vertical, ANCHOR], lines[horizontal, ANCHOR]
        # The nodes of a line are summed before its maximum is taken, so that neighbours cancel.
        _add(
            self.sums[vertical],
            self.across[node, y, lines[vertical, LOW] : lines[vertical, HIGH] + 1],
        )
        _add(
            self.sums[horizontal],
            self.down[node, x, lines[horizontal, LOW] : lines[horizontal, HIGH] + 1],
        )
        value -= self.across[node, y, x * self.lattice.stride]
        xs = lines[vertical, BEFORE], x, lines[vertical, AFTER]
        ys = lines[horizontal, BEFORE], y, lines[horizontal, AFTER]
        if xs[0] < xs[2] and ys[0] < ys[2]:
            value += _corner(self.masses[node], xs, ys)
    for line in range(len(lines)):
        best = -math.inf
        for i in range(lines[line, HIGH] - lines[line, LOW] + 1):
            best, self.sums[line, i] = max(best, self.sums[line, i]), 0.0
        value += best
    return value + self.cells.constant


@jitable
def _place_lines(self: Nodes, boxes: BoxSet) -> None:
    stride = self.lattice.stride
    for line in range(len(self.lines)):
        is_vertical = line < self.vertical
        starts, ends = (boxes.x0, boxes.x1) if is_vertical else (boxes.y0, boxes.y1)
        ranks = self.lattice.x_rank if is_vertical else self.lattice.y_rank
        numerator, denominator = self.fractions[line, 0], self.fractions[line, 1]
        low = ranks[line_at(starts[0], ends[0], numerator, denominator, self.cells.shared)]
        high = ranks[line_at(starts[1], ends[1], numerator, denominator, self.cells.shared)]
        before, after = line_before(low, stride), line_after(high, stride)
        place = low, high, before, (before + after) // 2, after
        for field in range(LINE_FIELDS):
            self.lines[line, field] = place[field]


@jitable
def _add(sums: NDArray[np.float64], values: NDArray[np.float64]) -> None:
    for i in range(len(values)):
        sums[i] += values[i]


@jitable
def _corner(
    masses: NDArray[np.float64], xs: tuple[int, int, int], ys: tuple[int, int, int]
) -> float:
    """The most that the rectangle from the anchor adds, in whichever quarter it lies."""
    most = 0.0
    for i in range(2):
        for j in range(2):
            # Going back along one axis, but not the other, subtracts the rectangle.
            x0, x1, y0, y1 = (
                np.uintp(xs[i]),
                np.uintp(xs[i + 1]),
                np.uintp(ys[j]),
                np.uintp(ys[j + 1]),
            )
            sign = i ^ j
            right = masses[y1, x1, sign] - masses[y0, x1, sign]
            most = max(most, right - (masses[y1, x0, sign] - masses[y0, x0, sign]))
    return most
