"""The head's outputs for one class on one grid, as probabilities and boxes."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from subwindow._util.jit import jitable
from subwindow.boxes import Floats
from subwindow.detector.head import CENTERNESS, EDGES, EVIDENCE, distances


class Votes(NamedTuple):
    """What each cell of a grid says. All lengths are in its cells.

    Attributes
    ----------
    evidence, centerness : (rows, columns) ndarray
        The probability that a cell lies in an object, and how central it is there.
    xyxy : (rows, columns, 4) ndarray
        The box that each cell votes for.
    """

    evidence: Floats
    centerness: Floats
    xyxy: Floats

    @classmethod
    def decode(cls, outputs: NDArray[np.floating]) -> Self:
        """Read one class's (rows, columns, OUTPUTS)."""
        rows, columns = outputs.shape[:2]
        outputs = outputs.astype(np.float64)
        y, x = np.indices((rows, columns)) + 0.5
        xyxy = np.dstack([x, y, x, y]) + distances(outputs[..., EDGES]) * [-1, -1, 1, 1]
        xyxy = np.clip(xyxy, 0, [columns, rows, columns, rows])
        return cls(expit(outputs[..., EVIDENCE]), expit(outputs[..., CENTERNESS]), xyxy)

    def cell(self, size: tuple[int, ...]) -> Floats:
        """A cell's width, height, width and height in a picture of this size, to scale boxes by."""
        return np.tile(np.divide(size, self.evidence.shape[::-1]), 2)

    def above(self, least: float) -> NDArray[np.bool_]:
        """The cells of more than this centerness whose box has a size."""
        has_size = (self.xyxy[..., 2:] - self.xyxy[..., :2]).min(axis=2) > 0.05
        return np.asarray(has_size & (self.centerness > least))


@jitable
def box_area(box: Floats) -> float:
    """The area of one box, for kernels."""
    return float((box[2] - box[0]) * (box[3] - box[1]))


@jitable
def box_intersection(a: Floats, b: Floats) -> float:
    """The area that two boxes share, for kernels."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    return float(width * height) if width > 0 and height > 0 else 0.0


@jitable
def box_iou(a: Floats, b: Floats) -> float:
    """The IoU of two boxes, for kernels."""
    shared = box_intersection(a, b)
    return shared / (box_area(a) + box_area(b) - shared) if shared else 0.0
