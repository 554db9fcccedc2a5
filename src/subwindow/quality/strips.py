"""A bound on a sum of words' weights, from an integral histogram that knows no weights."""

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, reordering
from subwindow.quality.lattice import Lattice, lines_around
from subwindow.search.boxset import Box, BoxSet

Counts = NDArray[np.int32]
STRIPS = 4  # on each side of an anchor; more would tighten the bound by less than they cost


@jitable
def bound_by_strips(
    lattice: Lattice, table: Counts, weights: NDArray[np.float64], boxes: BoxSet
) -> float:
    """Move each side of the middle box on its own, strip by strip, as far as pays.

    That misses only a rectangle at each corner, which adds at most its mass. The set's smallest box
    must not be empty.
    """
    x, y, stride = lattice.x_rank, lattice.y_rank, lattice.stride
    sides = (
        lines_around(x[boxes.x0[0]], x[boxes.x0[1]], stride),
        lines_around(y[boxes.y0[0]], y[boxes.y0[1]], stride),
        lines_around(x[boxes.x1[0]], x[boxes.x1[1]], stride),
        lines_around(y[boxes.y1[0]], y[boxes.y1[1]], stride),
    )
    x0, y0, x1, y1 = sides[0][1], sides[1][1], sides[2][1], sides[3][1]
    total = _net_and_gains(table, weights, (x0, y0, x1, y1))[0]
    for side in range(4):
        anchor, best = sides[side][1], 0.0
        for end in (sides[side][0], sides[side][2]):
            moved, near = 0.0, anchor
            for strip in range(1, STRIPS + 1):
                far = anchor + (end - anchor) * strip // STRIPS
                # From near to far at the right or the bottom, and the other way at the others.
                start, stop = (far, near) if side < 2 else (near, far)
                box = (x0, start, x1, stop) if side % 2 else (start, y0, stop, y1)
                net, gains = _net_and_gains(table, weights, box)
                is_one_line = abs(far - near) * stride == 1  # so a side cannot stop within it
                best = max(best, moved + (net if is_one_line else gains))
                moved, near = moved + net, far
        total += best
    for corner in range(4):
        vertical, horizontal, best = sides[corner & 2], sides[1 + 2 * (corner & 1)], 0.0
        for end_x in (vertical[0], vertical[2]):
            for end_y in (horizontal[0], horizontal[2]):
                left, right = (vertical[1], end_x) if corner & 2 else (end_x, vertical[1])
                top, bottom = (horizontal[1], end_y) if corner & 1 else (end_y, horizontal[1])
                best = max(best, _net_and_gains(table, weights, (left, top, right, bottom))[1])
        total += best
    return total


@reordering
def _net_and_gains(table: Counts, weights: NDArray[np.float64], box: Box) -> tuple[float, float]:
    """The sum in a box of the table's lines, and the most that a part of that box has.

    With one pair of its sides exchanged, the box is subtracted.
    """
    x0, y0, x1, y1 = box
    net = gains = 0.0
    if x0 != x1 and y0 != y1:
        a, b, c, d = table[y1, x1], table[y0, x1], table[y1, x0], table[y0, x0]
        for k in range(len(weights)):
            term = weights[k] * np.int32(a[k] - b[k] - c[k] + d[k])
            net, gains = net + term, gains + max(term, 0.0)
    return net, gains
