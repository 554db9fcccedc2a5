"""The search's boxes in one image, with all that is known about each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel
from subwindow.boxes import Floats, area, iou
from subwindow.detector import closeups
from subwindow.detector.instances import Instances
from subwindow.detector.network import Array

CUE_PRIOR = (1, 0, 0, 0, -0.4, -0.4)  # How much each cue counts until held-out boxes say otherwise.


@dataclass(frozen=True, eq=False)
class Candidates:
    """One class's boxes, most central first.

    Attributes
    ----------
    xyxy : (N, 4) ndarray
        In pixels.
    size : (width, height)
        Of the image.
    cues : (N, C) ndarray
        What the votes and the evidence say about each box. The first is the logit of its peak.
    squares, geometry : ndarray
        The close-up of each box.
    gist : (N, D) ndarray
        What each box's middle shows: the `meaning` of its mean descriptor, of unit length.
    """

    xyxy: Floats
    size: tuple[int, ...]
    cues: Floats
    squares: NDArray[np.uint8]
    geometry: Array
    gist: Array

    @classmethod
    def find(
        cls,
        rgb: NDArray[np.uint8],
        grid: Array,
        outputs: NDArray[np.floating],
        trust: float,
        meaning: Array,
        least_peak: float = 0,
    ) -> Self:
        """Separate the instances in one class's outputs, and search for the box of each."""
        instances = Instances.separate(outputs, least_peak)
        boxes = instances.search(trust)
        size = rgb.shape[1::-1]
        cell = np.tile(np.divide(size, grid.shape[1::-1]), 2)
        xyxy = boxes * cell
        peak = np.minimum(instances.peak, 0.99)
        inside = _middle_means(instances.inside[..., None].astype(np.float32), boxes)[:, 0]
        cues = [
            np.log(peak / (1 - peak)),
            np.log(instances.support),
            4 * inside,
            8 * (np.abs(boxes - instances.voted) / closeups.sides(instances.voted)).mean(axis=1),
            *(4 * instances.rivalry().T),
        ]
        gist = _middle_means(grid, boxes) @ meaning
        gist /= np.linalg.norm(gist, axis=1, keepdims=True) + 1e-9
        squares, geometry = closeups.cut(rgb, xyxy), closeups.geometry(xyxy, size, cell)
        return cls(xyxy, size, np.column_stack(cues), squares, geometry, gist)

    def describe(self) -> Array:
        """The descriptors of the close-ups."""
        return closeups.describe(self.squares, self.geometry)

    def moved(self, shifts: NDArray[np.floating]) -> Floats:
        """The boxes, with each edge moved by a share of the box's side."""
        moved = self.xyxy + np.clip(shifts, -0.3, 0.3) * closeups.sides(self.xyxy)
        moved = np.clip(moved, 0, self.size * 2)
        return np.where(area(moved)[:, None] > 0, moved, self.xyxy)


def _middle_means(grid: Array, boxes: Floats) -> Array:
    """The mean of the cells under the middle two thirds of each box."""
    means = np.zeros((len(boxes), grid.shape[2]), np.float32)
    _add_middles(means, grid, boxes)
    return means


@kernel
def _add_middles(means: Array, grid: Array, boxes: Floats) -> None:
    for i in range(len(boxes)):
        x0, y0, x1, y1 = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        dx, dy = (x1 - x0) / 6, (y1 - y0) / 6
        middle = grid[int(y0 + dy) : int(y1 - dy) + 1, int(x0 + dx) : int(x1 - dx) + 1]
        share = np.float32(1 / max(middle.shape[0] * middle.shape[1], 1))
        for y, x in np.ndindex(middle.shape[:2]):
            for k in range(grid.shape[2]):
                means[i, k] += share * middle[y, x, k]


def pair(
    found: Floats, true: Floats, least: float = 0.5
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Give each true box the first found box that overlaps it most, by an IoU of `least`.

    Returns the indices of the paired found boxes, those of their true boxes, and their IoUs.
    """
    if not len(found) or not len(true):
        return np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0)
    blocks = (iou(block, true) for block in np.array_split(found, 1 + len(found) // 256))
    nearest, overlap = np.hstack([(each.argmax(axis=1), each.max(axis=1)) for each in blocks])
    close = np.flatnonzero(overlap >= least)
    taken, first = np.unique(nearest[close].astype(np.intp), return_index=True)
    return close[first], taken, overlap[close[first]]
