"""SIFT at keypoints: features that are found again after scaling and rotation."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

MAX_ZOOM = 2.0  # Enlarging further brings out only the artefacts of compression.
MARGIN = 16  # OpenCV finds nothing near a border, which is most of a small picture.
THINNEST = 8  # The margin of a thinner picture would take many times its own memory.


class LocalFeatures(NamedTuple):
    """Located descriptors.

    Attributes
    ----------
    points : (N,) complex array
        ``x + iy``, in pixels.
    axes : (N,) complex array
        From each point, a vector whose length is the feature's size and whose angle is its own.
    descriptors : (N, D) float32 array
    """

    points: NDArray[np.complex128]
    axes: NDArray[np.complex128]
    descriptors: NDArray[np.float32]


@dataclass(frozen=True)
class Keypoints:
    """RootSIFT at the extrema of the difference of Gaussians.

    Parameters
    ----------
    pixels : int
        The area to which an image is resized first. More keeps finer detail, and takes longer.
    contrast : float
        The faintest extremum to keep. The default is low enough for pale micrographs.
    """

    name: ClassVar[str] = "keypoints"
    pixels: int = 160_000
    contrast: float = 0.01

    def __call__(self, image: NDArray[np.uint8], count: int) -> LocalFeatures:
        """The `count` features of an RGB image that are likeliest to survive shrinking it."""
        grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
        grey, zoom = resize_to_area(grey, min(self.pixels, grey.size * MAX_ZOOM**2), THINNEST)
        sift = cv2.SIFT.create(0, 3, self.contrast, 15, 1.6, cv2.CV_8U, True)
        found, histograms = sift.detectAndCompute(np.pad(grey, MARGIN, mode="edge"), None)
        rows = [(*point.pt, point.size, point.angle, point.response) for point in found]
        x, y, size, angle, response = np.reshape(rows, (-1, 5)).T
        best = np.argsort(-response * size, kind="stable")[:count]
        points = (x + 0.5 - MARGIN) / zoom[0] + 1j * (y + 0.5 - MARGIN) / zoom[1]
        axes = size / zoom.mean() * np.exp(1j * np.radians(angle))
        kept = np.reshape(histograms if found else [], (-1, 128))[best].astype(np.float32)
        root = np.sqrt(kept / kept.sum(axis=1, keepdims=True).clip(1))
        return LocalFeatures(points[best], axes[best], root)


def resize_to_area(
    image: NDArray[np.uint8], pixels: float, min_side: int
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """The image at about that area and its own aspect, and the zoom along x and y.

    One that would be thinner than `min_side` gives up its aspect, and not its area.
    """
    size = np.array(image.shape[1::-1])
    zoom = np.sqrt(pixels / size.prod())
    target = np.rint(size * zoom).astype(int).clip(min_side, max(min_side, int(pixels / min_side)))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    resized = cv2.resize(image, target.tolist(), interpolation=method)
    return np.asarray(resized, np.uint8), target / size
