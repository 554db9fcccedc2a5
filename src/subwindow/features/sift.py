"""Dense SIFT: histograms of gradient orientation on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.features.colour import colour_layout, colour_words

ORIENTATIONS = 8
PATCH = 16  # Other sizes of patch are resized to this one: 4×4 bins of 4 pixels.
BIN_CENTRES = np.array([-6, -2, 2, 6])
BIN_WEIGHTS = np.array([1, 3, 5, 7, 7, 5, 3, 1], np.float32) / 32
NOISE = 8.0  # Patches whose gradients add up to less than this fade towards zero.


def dense_sift(
    image: NDArray[np.uint8], *, stride: int = 8, sizes: Sequence[int] = (16,)
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Describe square patches centred on a regular grid.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) uint8 array
    stride : int
        Pixels between neighbouring centres.
    sizes : sequence of int
        The sides of the patches, in pixels. Each centre gives one descriptor per size.

    Returns
    -------
    points : (N, 2) int array
        The x and y of each centre, in reading order, size after size.
    descriptors : (N, 128) float32 array
        RootSIFT: of nearly unit length on texture, and fading to zero on flat patches.

    Examples
    --------
    >>> points, descriptors = dense_sift(np.zeros((32, 64), np.uint8), stride=8, sizes=(16, 24))
    >>> points.shape, descriptors.shape
    ((64, 2), (64, 128))
    """
    xs, ys = _centres(image, stride)
    points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    grey = _grey(image)
    descriptors = [_root(_histograms(grey, xs, ys, size)).reshape(-1, 128) for size in sizes]
    return np.tile(points, (len(sizes), 1)), np.concatenate(descriptors)


@dataclass(frozen=True)
class Sift:
    """The extractor that needs no download: SIFT at several sizes, with colour words."""

    name: ClassVar[str] = "sift"
    stride: int = 16
    sizes: Sequence[int] = (16, 32)

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        xs, ys = _centres(image, self.stride)
        grey = _grey(image)
        parts = [colour_words(image, self.stride), colour_layout(image, self.stride)]
        for size in self.sizes:
            histograms = _histograms(grey, xs, ys, size)
            bins = histograms.reshape(len(ys), len(xs), 16, ORIENTATIONS)
            contrast = np.log1p(bins @ np.ones(ORIENTATIONS, np.float32))
            parts += [_root(histograms), np.divide(contrast, 8, dtype=np.float32)]
        return np.concatenate(parts, axis=-1)


def pooled_gradients(image: NDArray[Any]) -> NDArray[np.float32]:
    """The gradient mass of each orientation, in a bin around each pixel: (H, W, 8)."""
    maps = _orientation_maps(_grey(image))
    return np.asarray(cv2.sepFilter2D(maps, -1, BIN_WEIGHTS, BIN_WEIGHTS), np.float32)


def _centres(image: NDArray[np.uint8], stride: int) -> list[NDArray[np.int64]]:
    return [np.arange(side // stride) * stride + stride // 2 for side in image.shape[1::-1]]


def _grey(image: NDArray[Any]) -> NDArray[np.float32]:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    return grey.astype(np.float32, copy=False)


def _histograms(
    grey: NDArray[np.float32], xs: NDArray[np.int64], ys: NDArray[np.int64], size: int
) -> NDArray[np.float32]:
    """Gradient mass by bin and orientation around each centre: (len(ys), len(xs), 128)."""
    height, width = (max(1, round(side * PATCH / size)) for side in grey.shape)
    resized = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    pooled = pooled_gradients(resized)
    rows, columns = (
        np.clip(np.rint(centres * (new / old)).astype(int)[:, None] + BIN_CENTRES, 0, new - 1)
        for centres, new, old in zip((ys, xs), (height, width), grey.shape, strict=True)
    )
    bins = rows[:, None, :, None] * width + columns[None, :, None, :]
    histograms = pooled.reshape(-1, ORIENTATIONS).take(bins, axis=0)
    return np.asarray(histograms, np.float32).reshape(len(ys), len(xs), 128)


def _orientation_maps(grey: NDArray[np.float32]) -> NDArray[np.float32]:
    """Share each pixel's gradient between its two nearest orientations."""
    dx = cv2.Sobel(grey, -1, 1, 0, scale=1 / 8)
    dy = cv2.Sobel(grey, -1, 0, 1, scale=1 / 8)
    magnitude, angle = (part.ravel() for part in cv2.cartToPolar(dx, dy))
    position = angle * np.float32(ORIENTATIONS / (2 * np.pi))
    below = np.floor(position)
    upper_share = magnitude * (position - below)
    lower = below.astype(np.int32)
    maps = np.zeros(grey.size * ORIENTATIONS, np.float32)
    starts = np.arange(0, maps.size, ORIENTATIONS)
    maps[starts + (lower & (ORIENTATIONS - 1))] = magnitude - upper_share
    maps[starts + ((lower + 1) & (ORIENTATIONS - 1))] = upper_share
    return maps.reshape(*grey.shape, ORIENTATIONS)


def _root(histograms: NDArray[np.float32]) -> NDArray[np.float32]:
    mass = histograms.sum(axis=-1, keepdims=True)
    return np.asarray(np.sqrt(np.maximum(histograms, 0) / (mass + NOISE)), np.float32)
