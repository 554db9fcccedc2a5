"""A second opinion on an instance's class, from the whole of its box.

The head names a class from the cells near an object's centre, but a bishop differs from a pawn at
the top. So each box is pooled on a small grid, and read by a linear discriminant.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from subwindow.boxes import Floats, area
from subwindow.detector.layers import Array

PARTS, COMPONENTS = 3, 192  # To a box's side, and of each part's descriptor.
SMALLEST = 1.8  # Cells.
LEAST_LOG_CHANCE = -5.0


class Classifier(NamedTuple):
    """The logit of each class is linear in the pooled parts."""

    matrix: Array
    bias: Array

    @classmethod
    def mean(cls, classifiers: Sequence[Self]) -> Self:
        """The one whose logits are the mean of theirs."""
        return cls(*(np.mean(arrays, axis=0) for arrays in zip(*classifiers, strict=True)))

    def log_chances(self, parts: Array, label: int) -> Floats:
        """How likely each box is to be of a class, if it is of any."""
        logs = log_softmax(parts @ self.matrix + self.bias, axis=1)[:, label]
        return np.asarray(np.maximum(logs, LEAST_LOG_CHANCE), float)


def has_parts(xyxy: Floats) -> NDArray[np.bool_]:
    """Whether each box, in cells, is large enough to be read."""
    return np.asarray(area(xyxy) > SMALLEST**2)


def pooled_parts(descriptors: NDArray[np.floating], xyxy: Floats) -> Array:
    """For each box, in cells, the mean descriptors of its parts, side by side."""
    grid = descriptors[..., :COMPONENTS]
    parts = np.empty((len(xyxy), PARTS, PARTS, grid.shape[2]), np.float32)
    for own, (x0, y0, x1, y1) in zip(parts, xyxy, strict=True):
        (rows, down), (columns, across) = _shares(y0, y1, len(grid)), _shares(x0, x1, grid.shape[1])
        own[:] = across @ np.tensordot(down, grid[rows, columns], 1)
    return parts.reshape(len(xyxy), PARTS**2 * grid.shape[2])


def _shares(start: float, stop: float, length: int) -> tuple[slice, Array]:
    """The cells under a box along one axis, and the share of each part that each of them is."""
    first = min(max(int(start), 0), length - 1)
    cells = np.arange(first, min(max(int(np.ceil(stop)), first + 1), length))
    edges = start + (stop - start) / PARTS * np.arange(PARTS + 1)[:, None]
    lengths = np.maximum(np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells), 1e-6)
    return slice(first, first + len(cells)), (lengths / lengths.sum(axis=1)[:, None]).astype(
        np.float32
    )
