"""The bound of a pyramid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.quality.lattice import Lattice, lines_around
from subwindow.quality.points import Indices
from subwindow.quality.pyramid.cells import CellWeights, line_at, weigh_points
from subwindow.quality.tables import Table, is_precise
from subwindow.search.boxset import Box, BoxSet, singleton
from subwindow.search.rounding import Rounding
from subwindow.search.sweep.lanes import LANES, highest, load, maximum, splat
from subwindow.search.sweep.room import line_of

# Where a line of the pyramid can be: its ranks; the table's lines before, amid and after them;
# and where a node's profile along the one amid them starts.
LOW, HIGH, BEFORE, ANCHOR, AFTER, PROFILE, LINE_FIELDS = range(7)
# A mark's ranks, its column of weights, and the next mark between the same lines, or 0.
X, Y, KIND, NEXT, MARK_FIELDS = range(5)
_PAST_THE_END = np.repeat([0.0, -math.inf], LANES)


class Nodes(NamedTuple):
    """The score as a sum over nodes of an integral image, each read where two lines cross.

    A *profile* is such an image along one line of the table, at every rank.
    """

    cells: CellWeights
    lattice: Lattice
    rounding: Rounding
    exact: bool  # whether the tables give the score of a single box, and not just a bound
    fractions: NDArray[np.float64]  # of each line's way across the box, the vertical lines first
    vertical: int  # how many those are
    nodes: Indices  # the vertical and the horizontal line of each
    crossings: Indices  # [line, i]: a node and its other line; after the last, -1
    profiles: Table  # [node]: those of the table's rows, then those of its columns
    masses: Table  # [node, table row, table column, positive or negative]
    weights: Table  # [node, kind of mark]
    marks: NDArray[np.uint32]
    first_marks: NDArray[np.uint32]  # [table row, table column]
    lines: Indices  # working space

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
        i, j = np.uintp(self.nodes[node, 0]), np.uintp(self.nodes[node, 1])
        anchor = lines[j, PROFILE] + lines[i, ANCHOR] * self.lattice.stride
        value -= self.profiles[node, np.uintp(anchor)]
        if lines[i, BEFORE] < lines[i, AFTER] and lines[j, BEFORE] < lines[j, AFTER]:
            if lines[i, LOW] == lines[i, HIGH] and lines[j, LOW] == lines[j, HIGH]:
                value += _corner_by_marks(self, node, i, j)
            else:
                value += _corner_by_masses(self, node, i, j)
    for line in range(len(lines)):
        value += _best_place(self, line)
    return value + self.cells.constant


@jitable
def _place_lines(self: Nodes, boxes: BoxSet) -> None:
    x_rank, y_rank, stride, _, rows = self.lattice
    width, height = self.lattice.x_rank[-1] + 1, self.lattice.y_rank[-1] + 1
    for line in range(len(self.lines)):
        is_vertical = line < self.vertical
        starts, ends = (boxes.x0, boxes.x1) if is_vertical else (boxes.y0, boxes.y1)
        ranks = x_rank if is_vertical else y_rank
        fraction, shared = self.fractions[line], self.cells.shared
        low = ranks[np.uintp(line_at(starts[0], ends[0], fraction, shared))]
        high = ranks[np.uintp(line_at(starts[1], ends[1], fraction, shared))]
        before, anchor, after = lines_around(low, high, stride)
        profile = rows * width + anchor * height if is_vertical else anchor * width
        place = low, high, before, anchor, after, profile
        for field in range(LINE_FIELDS):
            self.lines[line, field] = place[field]


@jitable
def _best_place(self: Nodes, line: int) -> float:
    """The nodes of a line are summed before its maximum is taken, so that neighbours cancel."""
    best, end = splat(-math.inf), self.lines[line, HIGH] + 1
    for rank in range(self.lines[line, LOW], end, LANES):
        total = load(line_of(_PAST_THE_END), max(0, rank + LANES - end))
        for i in range(self.crossings.shape[1]):
            node, other = self.crossings[line, i, 0], np.uintp(self.crossings[line, i, 1])
            if node < 0:
                break
            total = total + load(line_of(self.profiles[node]), self.lines[other, PROFILE] + rank)
        best = maximum(best, total)
    return highest(best)


@jitable
def _corner_by_masses(self: Nodes, node: int, vertical: np.uintp, horizontal: np.uintp) -> float:
    """The most that the rectangle from the anchor adds, in whichever quarter it lies."""
    lines, masses, most = self.lines, self.masses, 0.0
    for i in range(2):
        x0, x1 = np.uintp(lines[vertical, BEFORE + i]), np.uintp(lines[vertical, ANCHOR + i])
        for j in range(2):
            y0, y1 = (
                np.uintp(lines[horizontal, BEFORE + j]),
                np.uintp(lines[horizontal, ANCHOR + j]),
            )
            # Going back along one axis, but not the other, subtracts the rectangle.
            sign = i ^ j
            right = masses[node, y1, x1, sign] - masses[node, y0, x1, sign]
            most = max(most, right - (masses[node, y1, x0, sign] - masses[node, y0, x0, sign]))
    return most


@jitable
def _corner_by_marks(self: Nodes, node: int, vertical: np.uintp, horizontal: np.uintp) -> float:
    """What that rectangle adds for a node in one place, which lies just past its anchor."""
    lines, marks, total = self.lines, self.marks, 0.0
    mark = self.first_marks[lines[horizontal, ANCHOR], lines[vertical, ANCHOR]]
    while mark:
        if (marks[mark, X] < lines[vertical, LOW]) & (marks[mark, Y] < lines[horizontal, LOW]):
            total += self.weights[node, marks[mark, KIND]]
        mark = marks[mark, NEXT]
    return total
