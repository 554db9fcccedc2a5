"""A close look at the pixels in and around a box, finer than the cells that found it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats
from subwindow.detector.network import Array
from subwindow.features.sift import pooled_gradients

SIDE, BINS = 40, 10
MARGIN = 0.2
LENGTH = BINS * BINS * 11 + 7


def sides(xyxy: Floats) -> Floats:
    """Width, height, width and height: the unit in which each edge's error is measured."""
    return np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)


def cut(rgb: NDArray[np.uint8], xyxy: Floats) -> NDArray[np.uint8]:
    """Each box with its margin, stretched to a square: (N, SIDE, SIDE, 3)."""
    steps = sides(xyxy)[:, :2] * (1 + 2 * MARGIN) / SIDE
    starts = xyxy[:, :2] - MARGIN * sides(xyxy)[:, :2] + steps / 2
    levels = np.maximum(np.log2(steps.min(axis=1)) + 0.3, 0).astype(int)
    pyramid = [rgb]  # Large boxes are cut from halved copies, which do not alias.
    while len(pyramid) <= levels.max(initial=0):
        half = cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pyramid.append(np.asarray(half, np.uint8))
    squares = np.empty((len(xyxy), SIDE, SIDE, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for square, step, start, level in zip(squares, steps, starts, levels, strict=True):
        (dx, dy), (x, y) = step / 2**level, start / 2**level - 0.5
        warp = np.array([[dx, 0, x], [0, dy, y]])
        cv2.warpAffine(pyramid[level], warp, (SIDE, SIDE), square, flags, cv2.BORDER_REPLICATE)
    return squares


def geometry(xyxy: Floats, size: tuple[int, ...], cell: Floats) -> Array:
    """Each box's log width and height in cells, and which of its edges the frame cuts: (N, 6)."""
    framed = np.abs(xyxy - (0, 0, *size)) < 0.03 * sides(xyxy)
    return np.hstack([np.log(sides(xyxy) / cell)[:, :2], framed], dtype=np.float32)


def describe(squares: NDArray[np.uint8], geometries: Array) -> Array:
    """Gradients and colours on a grid, then the geometry and a constant: (N, LENGTH)."""
    described = np.ones((len(squares), LENGTH), np.float32)
    described[:, -7:-1] = geometries * [5, 5, 3, 3, 3, 3]
    for start in range(0, len(squares), 64):  # Stacked into one tall picture that fits the cache.
        count = len(tall := squares[start : start + 64])
        tall = tall.reshape(-1, SIDE, 3)
        every = slice(SIDE // BINS // 2, None, SIDE // BINS)
        gradients = pooled_gradients(tall)[every, every].reshape(count, -1)
        gradients = np.sqrt(np.abs(gradients) / (gradients.mean(axis=1, keepdims=True) + 0.05))
        small = cv2.resize(tall, (BINS, count * BINS), interpolation=cv2.INTER_AREA)
        colours = small.reshape(count, -1, 3).astype(np.float32)
        colours -= colours.mean(axis=1, keepdims=True)
        colours /= 2 * colours.std(axis=(1, 2), keepdims=True) + 10
        described[start : start + count, :-7] = np.hstack([gradients, colours.reshape(count, -1)])
    return described
