"""Dropping the borders of a box that add nothing to its sum."""

from typing import Any

from numpy.typing import NDArray

from subwindow._util.jit import jitable, lean_kernel
from subwindow.search.boxset import Box
from subwindow.search.limits import Limits
from subwindow.search.space import BoxSpace, allows


def trim_borders(scores: NDArray[Any], space: BoxSpace, box: Box) -> Box:
    """Drop border rows and columns of zeros for as long as the rest is an allowed box."""
    if scores[box[1], box[0]] and scores[box[3] - 1, box[2] - 1]:
        return box  # these two corners lie on all four borders
    limits = tuple(space.limits)  # quicker to pass
    return _trim(scores, limits, space.taken, space.max_overlap, box)


@lean_kernel
def _trim(
    scores: NDArray[Any], limits: Any, taken: NDArray[Any], max_overlap: float, box: Box
) -> Box:
    space = BoxSpace((scores.shape[1], len(scores)), Limits(*limits), taken, max_overlap, -1)
    side = unchanged = 0
    while unchanged < 4:
        x0, y0, x1, y1 = box
        border, rest = (
            ((x0, y0, x1, y0 + 1), (x0, y0 + 1, x1, y1)),
            ((x0, y1 - 1, x1, y1), (x0, y0, x1, y1 - 1)),
            ((x0, y0, x0 + 1, y1), (x0 + 1, y0, x1, y1)),
            ((x1 - 1, y0, x1, y1), (x0, y0, x1 - 1, y1)),
        )[side]
        if _is_blank(scores, border) and allows(space, rest):
            box, unchanged = rest, 0
        else:
            side, unchanged = (side + 1) % 4, unchanged + 1
    return box


@jitable
def _is_blank(scores: NDArray[Any], box: Box) -> bool:
    for y in range(box[1], box[3]):
        for x in range(box[0], box[2]):
            if scores[y, x] != 0:
                return False
    return True
