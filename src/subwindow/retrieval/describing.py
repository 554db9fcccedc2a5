"""The features by which an image, or a query, is known."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.features.extractor import AnyExtractor, Extractor, describe_extractor, is_dense
from subwindow.features.keypoints import (
    MAX_ZOOM,
    THINNEST,
    Keypoints,
    LocalFeatures,
    as_grey,
    in_negative,
    is_drawn,
    resize_to_area,
)
from subwindow.images import load_image
from subwindow.retrieval.backdrop import read_on_backdrop

# For each pixel, at a detail of 1. A feature takes 16 bytes, and a thumbnail's pixel about 2 bits.
FEATURES_PER_PIXEL, THUMBNAIL_PER_PIXEL = 1 / 220, 1 / 32
# A small image gets more than its share, or crops of it would have too little to match.
LEAST_FEATURES, LEAST_THUMBNAIL = 600, 72**2
THUMBNAIL_QUALITY = 50
LONGEST_THUMBNAIL = 32_000  # OpenCV warps none with a longer side.

QUERY_FEATURES, QUERY_PIXELS = 300, 20_000
TILTED_FEATURES, TILTED_PIXELS, TILTED_MARGIN = 140, 7_000, 6  # Less, as they serve fewer queries.
TILT = 1.6  # The foreshortening of a surface that is turned away by about 50 degrees.
TILT_DIRECTIONS = (0, 90)

PER_PYRAMID, PYRAMID_THUMBNAIL = 1600, 128**2
IMAGE_GRIDS = (840, 420, 210, 105)  # In cells.
QUERY_GRIDS = (200, 140, 100, 70, 50, 35, 25)
FLAT = 2.0  # The standard deviation of grey levels under which a cell shows only noise.


class Described(NamedTuple):
    """What an index stores of an image, before its descriptors become words."""

    features: LocalFeatures
    size: tuple[int, int]
    thumbnail: NDArray[np.uint8]  # The bytes of a JPEG.
    is_drawn: bool


@dataclass(frozen=True)
class Describer(ABC):
    """How an index reads pictures, and turns them into local features."""

    extractor: AnyExtractor
    channels: str | None
    chance: ClassVar[float]  # The evidence that absent objects seldom reach; see `Judge`.
    slack: ClassVar[float] = 1.0  # How loosely matches need agree on a pose.
    tells_size: ClassVar[bool] = True  # Whether matches tell how large a copy is.
    least_side: ClassVar[int | None] = None  # As for `load_image`.

    @property
    def settings(self) -> dict[str, Any]:
        """What an index records of this, as JSON."""
        channels = {"channels": self.channels} if self.channels else {}
        return {"extractor": describe_extractor(self.extractor), **channels}

    def of_file(self, path: Path) -> Described:
        """Describe an image file, in its own upright pixels."""
        loaded = load_image(path, least_side=self.least_side)
        image = read_on_backdrop(loaded, self.channels)
        points, axes, descriptors = self.of_image(image)
        zoom = max(loaded.size) / max(image.shape[:2])
        features = LocalFeatures(points * zoom, axes * zoom, descriptors)
        grey = as_grey(image)
        area = min(grey.size, self.thumbnail_area(grey.size))
        small = resize_to_area(grey, area, min_side=math.ceil(area / LONGEST_THUMBNAIL))[0]
        options = cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1
        jpeg = cv2.imencode(".jpg", small, options)[1]
        return Described(features, loaded.size, jpeg.ravel(), is_drawn(grey))

    @abstractmethod
    def thumbnail_area(self, pixels: int) -> float:
        """For an image with so many pixels."""

    @abstractmethod
    def of_image(self, image: NDArray[np.uint8]) -> LocalFeatures:
        """The features to store."""

    @abstractmethod
    def of_query(self, image: NDArray[np.uint8]) -> LocalFeatures:
        """The features to look for."""

    def polarities(self, features: LocalFeatures) -> list[LocalFeatures]:
        """The features of a picture, and those of its negative if they follow from them."""
        return [features]


@dataclass(frozen=True)
class AtKeypoints(Describer):
    """Describes pictures where a keypoint detector chooses to."""

    extractor: Keypoints
    chance = 3.6

    def thumbnail_area(self, pixels: int) -> float:
        return max(pixels * self.extractor.detail * THUMBNAIL_PER_PIXEL, LEAST_THUMBNAIL)

    def of_image(self, image: NDArray[np.uint8]) -> LocalFeatures:
        count = image.shape[0] * image.shape[1] * self.extractor.detail * FEATURES_PER_PIXEL
        return self.extractor(image, max(int(count), LEAST_FEATURES))

    def of_query(self, image: NDArray[np.uint8]) -> LocalFeatures:
        """The example from the front and from aside, as in ASIFT."""
        front = replace(self.extractor, pixels=QUERY_PIXELS, detail=0)(image, QUERY_FEATURES)
        aside = [self._tilted(image, direction) for direction in TILT_DIRECTIONS]
        return LocalFeatures.joined([front, *aside])

    def polarities(self, features: LocalFeatures) -> list[LocalFeatures]:
        return [features, in_negative(features)]

    def _tilted(self, image: NDArray[np.uint8], degrees: float) -> LocalFeatures:
        """The features of a view that is foreshortened in that direction, placed in the image."""
        area = min(TILTED_PIXELS * TILT, image.shape[0] * image.shape[1] * MAX_ZOOM**2)
        small, zoom = resize_to_area(image, area, THINNEST)
        height, width = small.shape[:2]
        along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        squeeze = np.eye(2) - (1 - 1 / TILT) * np.outer(along, along)
        corners = squeeze @ [[0, width, 0, width], [0, 0, height, height]]
        origin, size = corners.min(axis=1), np.ceil(np.ptp(corners, axis=1)).astype(int)
        view = cv2.warpAffine(
            cv2.GaussianBlur(small, (3, 3), 0.5),
            np.column_stack([squeeze, squeeze.sum(axis=1) / 2 - 0.5 - origin]),
            size.tolist(),
            borderMode=cv2.BORDER_REPLICATE,
        )
        extractor = replace(self.extractor, pixels=size.prod(), detail=0)
        points, axes, descriptors = extractor(view.astype(np.uint8), TILTED_FEATURES, TILTED_MARGIN)
        right, down = np.array([1, 1j]) / zoom @ np.linalg.inv(squeeze)
        points = (points.real + origin[0]) * right + (points.imag + origin[1]) * down
        return LocalFeatures(points, axes.real * right + axes.imag * down, descriptors)


@dataclass(frozen=True)
class OnGrids(Describer):
    """Describes pictures on a pyramid of grids, as one grid is not invariant to scale."""

    extractor: Extractor
    chance = 2.4
    slack = 0.3  # A cell matches its like at any size, so a loose pose would swell.
    tells_size = False
    least_side = 600

    def thumbnail_area(self, pixels: int) -> float:
        return PYRAMID_THUMBNAIL

    def of_image(self, image: NDArray[np.uint8]) -> LocalFeatures:
        return self._pyramid(image, IMAGE_GRIDS)

    def of_query(self, image: NDArray[np.uint8]) -> LocalFeatures:
        return self._pyramid(image, QUERY_GRIDS)

    def _pyramid(self, image: NDArray[np.uint8], grids: tuple[int, ...]) -> LocalFeatures:
        points, axes, descriptors = LocalFeatures.joined(self._level(image, each) for each in grids)
        kept = slice(-PER_PYRAMID, None)
        return LocalFeatures(points[kept], axes[kept], descriptors[kept])

    def _level(self, image: NDArray[np.uint8], cells: int) -> LocalFeatures:
        stride = self.extractor.stride
        resized, zoom = resize_to_area(image, cells * stride**2, min_side=stride)
        descriptors = self.extractor(resized)
        rows, columns = descriptors.shape[:2]
        grey = resized[: rows * stride, : columns * stride].mean(axis=2)
        y, x = np.nonzero(grey.reshape(rows, stride, columns, stride).std(axis=(1, 3)) > FLAT)
        width, height = stride / zoom
        points = (x + 0.5) * width + 1j * (y + 0.5) * height
        return LocalFeatures(points, np.full(len(x), width, complex), descriptors[y, x])


def describer_for(extractor: AnyExtractor, channels: str | None = None) -> Describer:
    """The describer that suits an extractor."""
    if is_dense(extractor):
        return OnGrids(extractor, channels)
    return AtKeypoints(cast(Keypoints, extractor), channels)
