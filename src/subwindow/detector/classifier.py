"""A second opinion on an instance's class, from the whole of its box.

The head names a class from the cells near an object's centre, but a bishop differs from a pawn at
the top. So each box is pooled on a small grid, and read by a linear discriminant.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from subwindow._util.jit import kernel
from subwindow.boxes import Floats, area
from subwindow.detector.layers import Array

PARTS, COMPONENTS = 3, 192  # To a box's side, and of each part's descriptor.
SMALLEST = 1.8  # Cells.
LEAST_LOG_CHANCE = -5.0
BOXES_AT_ONCE = 256


class Classifier(NamedTuple):
    """The logit of each class is linear in the pooled parts."""

    matrix: Array
    bias: Array

    @classmethod
    def mean(cls, classifiers: Sequence[Self]) -> Self:
        """The one whose logits are the mean of theirs."""
        return cls(*(np.mean(arrays, axis=0) for arrays in zip(*classifiers, strict=True)))

    def opinions(
        self, descriptors: NDArray[np.floating], xyxy: Floats, labels: NDArray[np.int64]
    ) -> Floats:
        """The log chance that each box, in cells, is of its class; 0 if it is too small to read."""
        logits = np.empty((len(xyxy), len(self.bias)))
        grid = np.ascontiguousarray(descriptors[..., :COMPONENTS], np.float32)
        for start in range(0, len(xyxy), BOXES_AT_ONCE):
            rows = slice(start, start + BOXES_AT_ONCE)
            logits[rows] = pooled_parts(grid, xyxy[rows]) @ self.matrix + self.bias
        logs = log_softmax(logits, axis=1)[np.arange(len(xyxy)), labels]
        return np.asarray(np.maximum(logs, LEAST_LOG_CHANCE) * has_parts(xyxy))


def has_parts(xyxy: Floats) -> NDArray[np.bool_]:
    """Whether each box, in cells, is large enough to be read."""
    return np.asarray(area(xyxy) > SMALLEST**2)


def pooled_parts(descriptors: NDArray[np.floating], xyxy: Floats, parts: int = PARTS) -> Array:
    """For each box, in cells, the mean descriptors of its parts × parts parts, side by side."""
    depth = descriptors.shape[2]
    means = np.zeros((len(xyxy), parts, parts, depth), np.float32)
    _pool(means, np.ascontiguousarray(descriptors, np.float32), np.ascontiguousarray(xyxy))
    return means.reshape(len(xyxy), parts**2 * depth)


@kernel
def _pool(means: Array, grid: Array, boxes: Floats) -> None:
    """A cell counts by its share of a part. Beyond the grid, its last cells go on."""
    parts = means.shape[1]
    for i, row, column in np.ndindex(means.shape[:3]):
        width, height = (boxes[i, 2] - boxes[i, 0]) / parts, (boxes[i, 3] - boxes[i, 1]) / parts
        left, top = boxes[i, 0] + column * width, boxes[i, 1] + row * height
        for y in range(int(np.floor(top)), int(np.ceil(top + height))):
            down = (min(y + 1, top + height) - max(y, top)) / height
            for x in range(int(np.floor(left)), int(np.ceil(left + width))):
                share = np.float32(down * (min(x + 1, left + width) - max(x, left)) / width)
                cell = grid[min(max(y, 0), len(grid) - 1), min(max(x, 0), grid.shape[1] - 1)]
                for k in range(len(cell)):
                    means[i, row, column, k] += share * cell[k]
