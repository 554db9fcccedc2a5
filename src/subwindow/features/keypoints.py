"""SIFT at keypoints: features that are found again after scaling and rotation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, ClassVar, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

MAX_ZOOM = 2.0  # Enlarging further brings out only the artefacts of compression.
MARGIN = 16  # OpenCV finds nothing near a border, which is most of a small picture.
THINNEST = 8  # The margin of a thinner picture would take many times its own memory.
EXAMINED = 0.5  # The share of a large image's area. OpenCV doubles its sides again.
DRAWN = 2  # The same for a screenshot or a diagram, whose strokes are a pixel wide...
MAX_DRAWN_AREA = 4_200_000  # ...unless it is so large that they are wider.
DRAWN_FLATNESS = 0.25  # Few photographs have so much, and few screenshots less.
MAX_DETAIL = 4
TILE = 1024
FINE = 12  # The size of the largest feature that a tile gives...
OVERLAP = 4 * FINE  # ...which sees this far.
COARSER = 4  # A copy reduced so many times still has features as small as FINE.
NEIGHBOURHOOD = 32  # Small, so that faint lettering and small crops keep their share of features.

_Extrema = tuple[NDArray[Any], ...]  # Points, axes, histograms and responses.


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

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """The features of all the parts, in order."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Keypoints:
    """RootSIFT at the extrema of the difference of Gaussians.

    Parameters
    ----------
    pixels : int
        The least area at which an image is examined.
    contrast : float
        The faintest extremum to keep. The default is low enough for pale micrographs.
    detail : float
        Up to 4. The area at which a larger image is examined, and so the size of its index and
        the time to make it, are in proportion to this.
    """

    name: ClassVar[str] = "keypoints"
    pixels: int = 160_000
    contrast: float = 0.01
    detail: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.detail <= MAX_DETAIL:
            raise ValueError(f"detail must be from 0 to {MAX_DETAIL}, but got {self.detail:g}")

    def __call__(self, image: NDArray[np.uint8], count: int, margin: int = MARGIN) -> LocalFeatures:
        """Up to `count` features of an RGB image, of which each part gets its share."""
        grey = as_grey(image)
        area = max(self.pixels, self.detail * _detailed_area(grey))
        grey, zoom = resize_to_area(grey, min(area, grey.size * MAX_ZOOM**2), THINNEST)
        points, axes, histograms, responses = self._in_tiles(grey, margin)
        best = _leaders(points, responses * np.abs(axes))[:count]
        kept = histograms[best].astype(np.float32)
        root = np.sqrt(kept / kept.sum(axis=1, keepdims=True).clip(1))
        points = points[best].real / zoom[0] + 1j * points[best].imag / zoom[1]
        return LocalFeatures(points, axes[best] / zoom.mean(), root)

    def _in_tiles(self, grey: NDArray[np.uint8], margin: int) -> _Extrema:
        """Fine features come from tiles, and coarse ones from a smaller copy of the whole.

        OpenCV's pyramid takes over 200 bytes a pixel.
        """
        if grey.size <= TILE**2:
            return self._detect(grey, margin)
        small, zoom = resize_to_area(grey, grey.size / COARSER**2, min_side=1)
        points, axes, *rest = self._in_tiles(small, margin)
        points = points.real / zoom[0] + 1j * points.imag / zoom[1]
        parts = [_only(np.abs(axes) * COARSER >= FINE, (points, axes * COARSER, *rest))]
        for (top, bottom), (left, right) in product(*map(_spans, grey.shape)):
            x0, y0 = max(left - OVERLAP, 0), max(top - OVERLAP, 0)
            tile = grey[y0 : bottom + OVERLAP, x0 : right + OVERLAP]
            points, axes, *rest = self._detect(tile, margin)
            points += x0 + 1j * y0
            x, y = points.real, points.imag
            is_own = (left <= x) & (x < right) & (top <= y) & (y < bottom)
            parts.append(_only(is_own & (np.abs(axes) < FINE), (points, axes, *rest)))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _detect(self, grey: NDArray[np.uint8], margin: int) -> _Extrema:
        sift = cv2.SIFT.create(0, 3, self.contrast, 15, 1.6, cv2.CV_8U, True)
        padded = cv2.copyMakeBorder(grey, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        found, histograms = sift.detectAndCompute(padded, None)
        rows = [(*point.pt, point.size, point.angle, point.response) for point in found]
        x, y, size, angle, response = np.reshape(rows, (-1, 5)).T
        points = x + 1j * y + (0.5 - margin) * (1 + 1j)
        axes = size * np.exp(1j * np.radians(angle))
        return points, axes, histograms if found else np.empty((0, 128), np.uint8), response


def in_negative(features: LocalFeatures) -> LocalFeatures:
    """The `Keypoints` of an image's negative, from those of the image.

    Every gradient is reversed, so each feature turns about, and sees its cells in reverse order.
    """
    points, axes, descriptors = features
    return LocalFeatures(points, -axes, descriptors.reshape(-1, 16, 8)[:, ::-1].reshape(-1, 128))


def as_grey(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The brightness of an RGB image."""
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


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


def flatness(grey: NDArray[np.uint8]) -> float:
    """The share of a picture that is perfectly flat."""
    rows = grey[:: 1 + len(grey) // 128]
    is_flat = (rows[:, 2:] == rows[:, 1:-1]) & (rows[:, 2:] == rows[:, :-2])
    return np.count_nonzero(is_flat) / max(is_flat.size, 1)


def is_drawn(grey: NDArray[np.uint8]) -> bool:
    """Whether a picture may be a screenshot or a diagram."""
    return flatness(grey) > DRAWN_FLATNESS


def _detailed_area(grey: NDArray[np.uint8]) -> float:
    return max(grey.size * EXAMINED, is_drawn(grey) * min(grey.size * DRAWN, MAX_DRAWN_AREA))


def _spans(length: int) -> list[tuple[int, int]]:
    """Equal parts of a side, none longer than a tile."""
    return [*pairwise(np.linspace(0, length, math.ceil(length / TILE) + 1, dtype=int))]


def _only(chosen: NDArray[np.bool], extrema: _Extrema) -> _Extrema:
    return tuple(column[chosen] for column in extrema)


def _leaders(points: NDArray[np.complex128], strengths: NDArray[np.float64]) -> NDArray[np.intp]:
    """The strongest point of every neighbourhood, then the second of each, and so on."""
    places = points.real // NEIGHBOURHOOD * 2**32 + points.imag // NEIGHBOURHOOD
    order = np.lexsort((-strengths, places))
    ranks = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    return order[np.lexsort((-strengths[order], ranks))]
