"""The colours of each cell of a grid."""

import cv2
import numpy as np
from numpy.typing import NDArray

# A colour word is a box of YCrCb space. Most real colours are pale, so those boxes are narrow.
LUMA_EDGES = [64, 128, 192]
CHROMA_EDGES = [116, 125, 132, 141]
WORDS = (len(LUMA_EDGES) + 1) * (len(CHROMA_EDGES) + 1) ** 2
_LEVELS = np.arange(256)
_CHROMA = np.digitize(_LEVELS, CHROMA_EDGES)
_DIGITS = np.dstack([np.digitize(_LEVELS, LUMA_EDGES) * 25, _CHROMA * 5, _CHROMA]).astype(np.uint8)


def colour_words(image: NDArray[np.uint8], stride: int) -> NDArray[np.float32]:
    """The square root of each colour word's share of each cell: (rows, columns, WORDS)."""
    samples = _samples(image, stride, 8)
    words = np.asarray(cv2.LUT(samples.reshape(-1, 1, 3), _DIGITS)).reshape(-1, 64, 3)
    cells = np.arange(len(words))[:, None] * WORDS
    bins = cells + (words[..., 0] + words[..., 1] + words[..., 2])
    counts = np.bincount(bins.ravel(), minlength=len(words) * WORDS).astype(np.float32)
    return np.sqrt(counts / 64, dtype=np.float32).reshape(*samples.shape[:2], WORDS)


def colour_layout(image: NDArray[np.uint8], stride: int) -> NDArray[np.float32]:
    """A 4×4 thumbnail of each cell, which says where in it an edge lies: (rows, columns, 48)."""
    samples = _samples(image, stride, 4)
    layout = (samples.astype(np.float32) - 128) / np.array([256, 64, 64], np.float32)
    return np.asarray(layout, np.float32).reshape(*samples.shape[:2], -1)


def _samples(image: NDArray[np.uint8], stride: int, side: int) -> NDArray[np.uint8]:
    """`side`×`side` YCrCb samples of each cell: (rows, columns, side, side, 3)."""
    rows, columns = image.shape[0] // stride, image.shape[1] // stride
    whole_cells = image[: rows * stride, : columns * stride]
    small = cv2.resize(whole_cells, (columns * side, rows * side), interpolation=cv2.INTER_AREA)
    colours = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb), np.uint8)
    return colours.reshape(rows, side, columns, side, 3).swapaxes(1, 2)
