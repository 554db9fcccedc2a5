"""How much of a query a box holds, for its size: the quality behind finding by example."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.search.boxset import Box, BoxSet, lengths


class Matched(NamedTuple):
    """A weighted histogram intersection with a query that has each of its words once.

    Each word adds the weight of its heaviest point in the box. The sum is multiplied by
    ``1 - discount * area``, or else the whole image would always win. Points are sorted by word,
    weights are not negative, and the factor is positive for the whole image.
    """

    xs: NDArray[np.int64]
    ys: NDArray[np.int64]
    words: NDArray[np.int64]
    weights: NDArray[np.int64]
    discount: float

    def score(self, box: Box, floor: float) -> float:
        area = (box[2] - box[0]) * (box[3] - box[1])
        return _intersection(self, box) * (1 - self.discount * area)

    def bound(self, boxes: BoxSet, floor: float) -> float:
        """No box holds more than the largest one, nor has shorter sides than the shortest."""
        area = lengths(boxes.x0, boxes.x1)[0] * lengths(boxes.y0, boxes.y1)[0]
        return _intersection(self, boxes.largest) * (1 - self.discount * area)


@jitable
def _intersection(points: Matched, box: Box) -> int:
    x0, y0, x1, y1 = box
    total, word, heaviest = 0, -1, 0
    for i in range(len(points.words)):
        if x0 <= points.xs[i] < x1 and y0 <= points.ys[i] < y1:
            if points.words[i] != word:
                total, word, heaviest = total + heaviest, points.words[i], 0
            heaviest = max(heaviest, points.weights[i])
    return total + heaviest
