"""The features by which an image, or a query, is known."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from subwindow.features.extractor import AnyExtractor, Extractor, describe_extractor, is_dense
from subwindow.features.keypoints import Keypoints, LocalFeatures, resize_to_area
from subwindow.images import load_image, read_image
from subwindow.retrieval.thumbnails import thumbnail

PER_IMAGE = 1600  # At 16 bytes each, they take at most 26 kB of index.
PER_QUERY = 400  # A query is a part of an image, and so needs fewer.
QUERY_PIXELS = 20_000
IMAGE_GRIDS = (840, 420, 210, 105)  # In cells.
QUERY_GRIDS = (200, 140, 100, 70, 50, 35, 25)
FLAT = 2.0  # The standard deviation of grey levels under which a cell shows only noise.


class Described(NamedTuple):
    """What an index stores of an image, before its descriptors become words."""

    features: LocalFeatures
    size: tuple[int, int]
    thumbnail: NDArray[np.uint8]


@dataclass(frozen=True)
class Describer(ABC):
    """How an index reads pictures, and turns them into local features."""

    extractor: AnyExtractor
    channels: str | None

    @property
    def settings(self) -> dict[str, Any]:
        """What an index records of this, as JSON."""
        channels = {"channels": self.channels} if self.channels else {}
        return {"extractor": describe_extractor(self.extractor), **channels}

    def read(self, path: Path) -> tuple[NDArray[np.uint8], tuple[int, int]]:
        """An image with as much detail as is used, and its whole upright size."""
        side = round(1.5 * getattr(self.extractor, "pixels", Keypoints.pixels) ** 0.5)
        loaded = load_image(path, least_side=side)
        return read_image(loaded, channels=self.channels), loaded.size

    def of_file(self, path: Path) -> Described:
        """Describe an image file, in its own upright pixels."""
        image, size = self.read(path)
        points, axes, descriptors = self.of_image(image)
        zoom = max(size) / max(image.shape[:2])
        features = LocalFeatures(points * zoom, axes * zoom, descriptors)
        return Described(features, size, thumbnail(image))

    @abstractmethod
    def of_image(self, image: NDArray[np.uint8]) -> LocalFeatures:
        """The features to store."""

    @abstractmethod
    def of_query(self, image: NDArray[np.uint8]) -> LocalFeatures:
        """The features to look for."""


@dataclass(frozen=True)
class AtKeypoints(Describer):
    """Describes pictures where a keypoint detector chooses to."""

    extractor: Keypoints

    def of_image(self, image: NDArray[np.uint8]) -> LocalFeatures:
        return self.extractor(image, PER_IMAGE)

    def of_query(self, image: NDArray[np.uint8]) -> LocalFeatures:
        return replace(self.extractor, pixels=QUERY_PIXELS)(image, PER_QUERY)


@dataclass(frozen=True)
class OnGrids(Describer):
    """Describes pictures on a pyramid of grids, as one grid is not invariant to scale."""

    extractor: Extractor

    def of_image(self, image: NDArray[np.uint8]) -> LocalFeatures:
        return self._pyramid(image, IMAGE_GRIDS)

    def of_query(self, image: NDArray[np.uint8]) -> LocalFeatures:
        return self._pyramid(image, QUERY_GRIDS)

    def _pyramid(self, image: NDArray[np.uint8], grids: tuple[int, ...]) -> LocalFeatures:
        columns = zip(*(self._level(image, cells) for cells in grids), strict=True)
        return LocalFeatures(*(np.concatenate(column)[-PER_IMAGE:] for column in columns))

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
