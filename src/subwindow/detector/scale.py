"""The sizes and shapes of the labelled objects, and what they say of another picture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats, sides
from subwindow.detector.resolution import Size, finest_cell, frame_side
from subwindow.features import Extractor

MOST_SURPRISE = 4.5  # Nats, at three standard deviations. An odder size says no more.
ZOOM_DEVIATION = 0.22  # Of the logarithm of a side, from one picture to another.


class Sizes(NamedTuple):
    """For each class, the mean and the deviation of its `log_shapes`: each (classes, 2)."""

    means: Floats
    deviations: Floats

    def offsets(self, xyxy: Floats, labels: NDArray[np.int64]) -> Floats:
        """How far each box's `log_shapes` are from its class's."""
        return np.asarray(log_shapes(xyxy) - self.means[labels])


class Scale(NamedTuple):
    """How large the labelled objects were, and so how finely to look.

    In a picture of another size, objects keep either their share of the frame (photographs, or an
    enlarged copy) or their size in pixels (a larger scan).

    Attributes
    ----------
    cell, frame : float
        The side of the finest cell and of a typical training picture, in its pixels.
    relative : bool
        Whether objects keep their share of the frame, unless the picture shows otherwise.
    means, deviations : (classes, 2) ndarray
        The `Sizes` in such a picture.
    """

    cell: float
    frame: float
    relative: bool
    means: Floats
    deviations: Floats

    def cell_in(self, size: Size, extractor: Extractor, relative: bool) -> float:
        """The side of the finest cell, in the pixels of a picture of this size."""
        return max(self.cell * self._zoom(size, relative), finest_cell(frame_side(size), extractor))

    def sizes_in(self, size: Size, relative: bool) -> Sizes:
        """What to expect in a picture of this size."""
        return Sizes(self.means + np.log([self._zoom(size, relative), 1]), self.deviations)

    def seems_relative(self, size: Size, xyxy: Floats, labels: NDArray[np.int64]) -> bool:
        """Whether these objects' sizes are more typical as shares of the frame than in pixels."""
        deviation = np.hypot(self.deviations[labels, 0], ZOOM_DEVIATION)
        in_pixels, in_frame = (
            surprise(self.sizes_in(size, relative).offsets(xyxy, labels)[:, 0] / deviation).sum()
            for relative in (False, True)
        )
        return bool(in_pixels - in_frame + (1 if self.relative else -1) > 0)

    def _zoom(self, size: Size, relative: bool) -> float:
        return frame_side(size) / self.frame if relative else 1


def log_shapes(xyxy: Floats) -> Floats:
    """The logarithms of each box's mean side and of its aspect."""
    return np.asarray(np.log(sides(xyxy)[:, :2]) @ [[0.5, 1], [0.5, -1]])


def surprise(deviations: Floats) -> Floats:
    """How unlikely it is, in nats, to lie so many standard deviations from the mean."""
    return np.asarray(np.minimum(deviations**2 / 2, MOST_SURPRISE))
