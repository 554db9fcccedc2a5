"""From pixels to a grid of short descriptors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.detector.layers import Array
from subwindow.features import Extractor


class Projection(NamedTuple):
    """The principal components of an extractor's descriptors, half whitened.

    `to_embedding` leads from them to the part of a descriptor that says what a thing is,
    if it has one. Its last row is that part's mean.
    """

    mean: Array
    axes: Array
    to_embedding: Array

    def describe(self, extractor: Extractor, pixels: NDArray[np.uint8]) -> Array:
        """The short descriptor of each cell of `extractor.stride` pixels."""
        grid = extract(extractor, pixels)
        if grid.shape[2] != len(self.mean):
            raise ValueError(
                f"the model expects descriptors of {len(self.mean)} numbers, but the "
                f"extractor {extractor.name!r} gave {grid.shape[2]}"
            )
        short = grid.reshape(-1, len(self.mean)) @ self.axes - self.mean @ self.axes
        return short.reshape(*grid.shape[:2], -1)

    def embed(self, short: Array) -> Array:
        """What some short descriptors show, as unit vectors."""
        return unit_rows(short @ self.to_embedding[:-1] + self.to_embedding[-1])


def unit_rows(vectors: Array) -> Array:
    """Each row scaled to length 1, unless it is zero."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def extract(extractor: Extractor, pixels: NDArray[np.uint8]) -> Array:
    """The extractor's own descriptors, checked."""
    grid = np.asarray(extractor(pixels), np.float32)
    rows, columns = (side // extractor.stride for side in pixels.shape[:2])
    if grid.ndim != 3 or grid.shape[:2] != (rows, columns):
        raise ValueError(
            f"the extractor {extractor.name!r} must turn an image of shape {pixels.shape} into "
            f"one of shape ({rows}, {columns}, D), but gave {grid.shape}"
        )
    if not np.isfinite(grid).all():
        raise ValueError(f"the extractor {extractor.name!r} gave NaN or infinite descriptors")
    return grid


def render(
    image: Image.Image, shape: tuple[int, int], stride: int, rows: slice, columns: slice
) -> NDArray[np.uint8]:
    """Some cells of a grid that spans the image, as RGB with `stride` pixels to a cell."""
    cells = np.array([columns.start, rows.start, columns.stop, rows.stop])
    corners = cells * np.tile(np.divide(image.size, shape[::-1]), 2)
    box = np.minimum(corners, np.tile(image.size, 2))
    size = (cells[2:] - cells[:2]) * stride
    return np.asarray(image.resize(tuple(size), Image.Resampling.BILINEAR, tuple(box)))
