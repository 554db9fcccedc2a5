"""Boxes cut out of a picture, and stretched to one size."""

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats, area, sides

LARGEST_SHIFT = 0.3  # Of a box's side.


def cut(rgb: NDArray[np.uint8], xyxy: Floats, side: int, margin: float) -> NDArray[np.uint8]:
    """Each box, with a `margin` that is a share of its sides, as a square: (N, side, side, 3)."""
    steps = sides(xyxy)[:, :2] * (1 + 2 * margin) / side
    starts = xyxy[:, :2] - margin * sides(xyxy)[:, :2] + steps / 2
    halvings = np.maximum(np.log2(steps.min(axis=1)) + 0.3, 0).astype(int)
    copies = [rgb]  # Large boxes are cut from halved copies, which do not alias.
    while len(copies) <= halvings.max(initial=0):
        half = cv2.resize(copies[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        copies.append(np.asarray(half, np.uint8))
    squares = np.empty((len(xyxy), side, side, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for square, step, start, halved in zip(squares, steps, starts, halvings, strict=True):
        (dx, dy), (x, y) = step / 2**halved, start / 2**halved - 0.5
        warp = np.array([[dx, 0, x], [0, dy, y]])
        cv2.warpAffine(copies[halved], warp, (side, side), square, flags, cv2.BORDER_REPLICATE)
    return squares


def moved(xyxy: Floats, shifts: NDArray[np.floating], size: tuple[int, ...]) -> Floats:
    """The boxes, with each edge moved by a share of the box's side, within a picture."""
    result = xyxy + np.clip(shifts, -LARGEST_SHIFT, LARGEST_SHIFT) * sides(xyxy)
    result = np.clip(result, 0, size * 2)
    return np.where(area(result)[:, None] > 0, result, xyxy)


def mirrored(shifts: NDArray[np.floating]) -> NDArray[np.floating]:
    """The shifts of the edges, as they are in a mirror image."""
    return np.asarray(shifts[:, [2, 1, 0, 3]] * [-1, 1, -1, 1], shifts.dtype)
