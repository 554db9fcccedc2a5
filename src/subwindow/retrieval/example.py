"""The thing to look for."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.features.keypoints import LocalFeatures, as_grey, flatness, resize_to_area
from subwindow.images import ImageLike
from subwindow.retrieval.closeup import MAX_PIXELS
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.geometry import Complexes, Pose
from subwindow.retrieval.thumbnails import MAX_CELLS, MIN_SIDE, SAMPLES, Grey

DRAWN = 0.1  # Lettering that is cropped closely may have little more flatness than this.


class Example:
    """A picture, placed as poses take it: its middle is at 0, and its corners are 1 from there.

    Attributes
    ----------
    radius : float
        From its middle to a corner, in its own pixels.
    features : LocalFeatures
    pyramid : list of arrays
        Grey copies, the smallest first, to compare with thumbnails.
    grey : array
        A copy for closeups.
    is_drawn : bool
        Whether it may be from a screenshot or a diagram.
    """

    def __init__(self, image: NDArray[np.uint8], describer: Describer) -> None:
        height, width = image.shape[:2]
        middle = complex(width, height) / 2
        points, axes, descriptors = describer.of_query(image)
        if not len(points):
            raise ValueError(
                f"the {width}×{height} query has no features to look for; "
                "choose a larger part, or one with more detail"
            )
        self.radius = radius = abs(middle)
        self.features = LocalFeatures((points - middle) / radius, axes / radius, descriptors)
        self._corner = middle / radius
        grey = as_grey(image)
        self.grey = resize_to_area(grey, min(grey.size, MAX_PIXELS), MIN_SIDE)[0]
        self.is_drawn = flatness(grey) > DRAWN
        largest = resize_to_area(grey, MAX_CELLS * SAMPLES**2, MIN_SIDE)[0]
        smaller = (resize_to_area(largest, largest.size / part, MIN_SIDE)[0] for part in (16, 4))
        self.pyramid: list[Grey] = [*smaller, largest]

    def outline(self, pose: Pose) -> Complexes:
        """The corners in an image: top left, top right, bottom left and bottom right."""
        corner = self._corner
        return pose(np.array([-corner, corner.conjugate(), -corner.conjugate(), corner]))

    def pose(self, outline: Complexes) -> Pose:
        """The pose that comes nearest to giving an outline."""
        top_left, top_right, bottom_left, bottom_right = outline.tolist()
        right = (top_right - top_left + bottom_right - bottom_left) / (4 * self._corner.real)
        down = (bottom_left - top_left + bottom_right - top_right) / (4j * self._corner.imag)
        return Pose((right + down) / 2, (right - down) / 2, complex(outline.mean()))

    def holds(self, points: Complexes) -> NDArray[np.bool]:
        """Which of some points lie on the example."""
        return (abs(points.real) < self._corner.real) & (abs(points.imag) < self._corner.imag)


def paired(query: Any, box: Any) -> list[tuple[ImageLike, Sequence[float] | None]]:
    """Each picture with its box, from one or several of each."""
    pictures = query if isinstance(query, list | tuple) else [query]
    if box is None:
        boxes = [None] * len(pictures)
    else:
        boxes = box if any(each is None or np.ndim(each) for each in box) else [box]
    if not pictures or len(boxes) != len(pictures):
        raise ValueError(
            f"give one or more examples, with a box for each or for none; "
            f"got {len(pictures)} with {len(boxes)}"
        )
    return [*zip(pictures, boxes, strict=True)]


def crop(image: NDArray[np.uint8], box: Sequence[float] | None) -> NDArray[np.uint8]:
    """The part of a query that a user's box marks."""
    if box is None:
        return image
    if len(box) != 4:
        raise ValueError(f"box must be four numbers (x0, y0, x1, y1), but got {box!r}")
    x0, y0, x1, y1 = box
    height, width = image.shape[:2]
    if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
        raise ValueError(
            f"box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) is empty or reaches outside the "
            f"{width}×{height} query; give its corners as x0, y0, x1, y1"
        )
    return image[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]
