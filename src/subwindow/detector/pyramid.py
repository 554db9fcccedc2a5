"""What the head sees of a picture: descriptors, affinities and contrast, at several scales."""

from collections.abc import Callable
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.boxes import Floats, sides
from subwindow.detector.descriptors import Projection
from subwindow.detector.layers import Array
from subwindow.detector.resolution import grid_shape
from subwindow.detector.tiles import tiled
from subwindow.features import Extractor

CELL_PIXELS = 16
TILE, MARGIN = 22, 1  # Cells. Attention's cost grows with the square of a tile's area.
COARSEST = 8.0  # The last level has about this many cells across, so that it sees the whole.
NEIGHBOURS = [
    (dy * reach, dx * reach) for reach in (1, 2, 4) for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1))
]
AFFINITIES = 2 * len(NEIGHBOURS)
CONTRAST_UNIT = 32  # What a contrast of one standard deviation is stored as.


class Level(NamedTuple):
    """A picture at one scale.

    Attributes
    ----------
    descriptors : (rows, columns, D) ndarray
    affinities : (rows, columns, AFFINITIES) ndarray
        Each cell's likeness to its neighbours, which says where things end, whatever they are.
    contrast : (rows × CELL_PIXELS, columns × CELL_PIXELS, 3) ndarray
        The pixels, relative to those around them.
    """

    descriptors: NDArray[np.floating]
    affinities: NDArray[np.floating]
    contrast: NDArray[np.int8]

    @classmethod
    def of(cls, picture: Image.Image, extractor: Extractor, projection: Projection) -> Self:
        """Describe a picture of CELL_PIXELS to a cell."""
        pixels, stride = at_stride(picture, extractor.stride), extractor.stride

        def describe(rows: slice, columns: slice) -> Array:
            return projection.describe(
                extractor, pixels[scaled(rows, stride), scaled(columns, stride)]
            )

        shape = picture.height // CELL_PIXELS, picture.width // CELL_PIXELS
        descriptors = tiled(describe, shape, side=TILE, margin=MARGIN)
        return cls(descriptors, _affinities(descriptors), _local_contrast(np.asarray(picture)))


Describe = Callable[[Image.Image], Level]


class Look(NamedTuple):
    """A level, the window of the picture that it shows, and its place in that window's pyramid."""

    level: Level
    window: Floats
    octave: int

    @property
    def cell(self) -> Floats:
        """A cell's width, height, width and height in the picture."""
        return np.asarray(sides(self.window[None])[0] / (self.level.descriptors.shape[1::-1] * 2))

    @property
    def origin(self) -> Floats:
        """What to add to a box within the window."""
        return np.tile(self.window[:2], 2)


def pyramid(
    picture: Image.Image, cell: float, describe: Describe, window: Floats | None = None
) -> list[Look]:
    """A window, by default the whole picture, with cells of `cell` pixels, then of twice that…"""
    window = np.array([0.0, 0.0, *picture.size]) if window is None else window
    looks, part = list[Look](), tuple(window)
    while True:
        rows, columns = grid_shape(tuple(window[2:] - window[:2]), cell * 2 ** len(looks))
        picture = resized(picture, (columns * CELL_PIXELS, rows * CELL_PIXELS), part)
        looks.append(Look(describe(picture), window, len(looks)))
        part = (0, 0, *picture.size)
        if rows * columns < 2 * COARSEST**2:
            return looks


def resized(
    picture: Image.Image,
    size: tuple[int, int],
    box: tuple[float, float, float, float] | None = None,
) -> Image.Image:
    """The one way in which pictures are resampled, in training and in detection."""
    return picture.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2)


def at_stride(picture: Image.Image, stride: int) -> NDArray[np.uint8]:
    """A picture of CELL_PIXELS to a cell, with `stride` pixels to a cell."""
    width, height = (side // CELL_PIXELS * stride for side in picture.size)
    return np.asarray(resized(picture, (width, height)))


def scaled(cells: slice, factor: int) -> slice:
    """A run of cells, in smaller units."""
    return slice(cells.start * factor, cells.stop * factor)


def _affinities(descriptors: Array) -> Array:
    """Cosines, centred and stretched to about unit variance. Beyond the border they are 0."""
    unit = descriptors / (np.sqrt(np.vecdot(descriptors, descriptors))[..., None] + 1e-6)
    rows, columns = unit.shape[:2]
    cosines = np.zeros((rows, columns, len(NEIGHBOURS), 2), np.float32)
    for k, (dy, dx) in enumerate(NEIGHBOURS):
        here = _overlap(rows, dy), _overlap(columns, dx)
        there = _overlap(rows, -dy), _overlap(columns, -dx)
        cosines[*here, k, 0] = cosines[*there, k, 1] = np.vecdot(unit[here], unit[there])
    return 4 * (cosines.reshape(rows, columns, AFFINITIES) - np.float32(0.4))


def _overlap(length: int, step: int) -> slice:
    """The cells from which a step stays within the grid."""
    return slice(max(0, -step), max(0, length - max(0, step)))


def _local_contrast(rgb: NDArray[np.uint8]) -> NDArray[np.int8]:
    """The difference from the surroundings, in units of its own local deviation."""
    around, noise = (CELL_PIXELS + 3,) * 2, 7.0
    detail = cv2.subtract(rgb, cv2.blur(rgb, around), dtype=cv2.CV_32F)
    variance = cv2.blur(cv2.transform(detail * detail, np.full((1, 3), 1 / 3)), around)
    gain = CONTRAST_UNIT / np.sqrt(variance + np.float32(noise**2))
    return np.asarray(cv2.multiply(detail, cv2.merge([gain] * 3), dtype=cv2.CV_8S), np.int8)
