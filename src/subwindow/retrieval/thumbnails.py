"""Whether a part of an image looks like the query, judged on a thumbnail.

A small or blurred query has so few features that chance matches weigh as much as true ones. But
one true match gives the pose, and then the pixels around it agree as well.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

THUMBNAIL_SIDE = 48
PATCH_SIDE = 12  # About what a crop covers of a thumbnail.
MAX_BONUS = 0.5  # Enough to reorder chance matches, and never to outweigh a clear one.


def thumbnail(image: NDArray[np.uint8], side: int = THUMBNAIL_SIDE) -> NDArray[np.uint8]:
    """An RGB image as a small grey square, whatever its aspect."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA), np.uint8)


def correlation_bonus(
    patch: NDArray[np.uint8], whole: bytes, corners: NDArray[np.float64]
) -> float:
    """A bonus for the correlation of the query's `patch` with a part of an image's thumbnail.

    `corners` are the query's top left, top right and bottom left, as shares of the image's sides.
    """
    origin, right, down = corners * THUMBNAIL_SIDE
    steps = np.column_stack([right - origin, down - origin]) / len(patch)
    to_thumbnail = np.column_stack([steps, origin + steps.sum(axis=1) / 2 - 0.5])
    pixels = np.frombuffer(whole, np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    part = cv2.warpAffine(pixels, to_thumbnail, patch.shape, None, flags, cv2.BORDER_REPLICATE)
    ours, theirs = (each.ravel() - each.mean() for each in (patch, np.asarray(part)))
    correlation = ours @ theirs / np.sqrt((ours @ ours) * (theirs @ theirs) + 1)
    return MAX_BONUS * max(float(correlation), 0) ** 4
