"""Each instance's box, by the exact search.

The best box on a class's evidence swallows all the objects that touch. So the search runs on a map
of one instance: evidence counts only where cells vote for it, and a geometric term draws each edge
towards the voted one.
"""

import numpy as np

from subwindow._util.jit import jitable, kernel
from subwindow.boxes import Floats, sides
from subwindow.detector.votes import Votes, box_iou
from subwindow.locate import best_box

STEPS, MARGIN = 40, 12  # The map has this many steps across the voted box, and on each side of it.
DISAGREEING, AGREEING = (
    0.1,
    0.4,
)  # IoUs of a cell's vote at which its evidence starts, and is whole.
SLOPE, DEEPEST = (
    2.5,
    0.3,
)  # Of the geometric term, by depth in the voted box as a share of its side.


def best_boxes_near(votes: Votes, voted: Floats, neutral: Floats, weight: float) -> Floats:
    """The best box on the map of each voted box. Both are in the cells of `votes`.

    Evidence counts by how far it lies from that box's `neutral` level, times `weight`.
    """
    scores, steps = np.empty((STEPS + 2 * MARGIN,) * 2), np.empty_like(voted)
    for i, box in enumerate(np.ascontiguousarray(voted)):
        _fill_map(scores, votes.evidence, votes.xyxy, box, neutral[i], weight)
        steps[i] = best_box(scores).box
    boxes = np.tile(voted[:, :2], 2) + (steps - MARGIN) / STEPS * sides(voted)
    return np.asarray(np.clip(boxes, 0, np.tile(votes.evidence.shape[::-1], 2)))


@kernel
def _fill_map(
    scores: Floats, evidence: Floats, votes: Floats, box: Floats, neutral: float, weight: float
) -> None:
    """The scores around one voted box, interpolated between the cells."""
    top, bottom, left, right = cells_around(box, evidence.shape)
    own = np.zeros((bottom - top + 1, right - left + 1))
    for y in range(top, bottom):
        for x in range(left, right):
            agreement = (box_iou(votes[y, x], box) - DISAGREEING) / (AGREEING - DISAGREEING)
            own[y - top, x - left] = evidence[y, x] * min(max(agreement, 0), 1)
    scores[:] = -1 - weight  # What lies beyond the image keeps this score.
    for i in range(len(scores)):
        v = (i - MARGIN + 0.5) / STEPS
        at_y = box[1] + v * (box[3] - box[1])
        row, down = _between(at_y - top, bottom - top)
        for j in range(len(scores)):
            u = (j - MARGIN + 0.5) / STEPS
            at_x = box[0] + u * (box[2] - box[0])
            if 0 <= at_x <= evidence.shape[1] and 0 <= at_y <= evidence.shape[0]:
                column, across = _between(at_x - left, right - left)
                upper = own[row, column] * (1 - across) + own[row, column + 1] * across
                lower = own[row + 1, column] * (1 - across) + own[row + 1, column + 1] * across
                depth = min(u, 1 - u, v, 1 - v, DEEPEST)  # Negative outside the voted box.
                scores[i, j] = SLOPE * depth + weight * (upper + down * (lower - upper) - neutral)


@jitable
def _between(position: float, length: int) -> tuple[int, float]:
    """The cell whose centre lies before a position, and the distance from that centre."""
    offset = min(max(position - 0.5, 0), length - 1)
    return int(offset), offset - int(offset)


@jitable
def cells_around(box: Floats, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the cells under a box and its margin."""
    beside, above = ((box[2] - box[0]) * MARGIN / STEPS, (box[3] - box[1]) * MARGIN / STEPS)
    return (
        max(0, int(box[1] - above - 1)),
        min(shape[0], int(box[3] + above + 2)),
        max(0, int(box[0] - beside - 1)),
        min(shape[1], int(box[2] + beside + 2)),
    )
