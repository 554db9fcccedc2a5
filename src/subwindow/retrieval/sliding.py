"""Sliding an upright example over a thumbnail, at every size.

A cell of a grid matches its like at any size, so its votes tell where a crop is, but not how large.
"""

import math

import cv2
import numpy as np

from subwindow.features.keypoints import resize_to_area
from subwindow.retrieval.geometry import Pose, box_around
from subwindow.retrieval.thumbnails import MAX_EXPLAINED, MIN_SIDE, Grey, Patch
from subwindow.search.boxset import Box

MARGIN = 0.5  # Of the box's sides.
AREA_STEP = 1.25
LEAST_AREA = 8**2  # A smaller window fits anywhere.


def best_window(example: Grey, thumbnail: Patch, near: Box) -> Pose:
    """The pose, near that box of a whole image, in which the example fits best."""
    pixels, scale = thumbnail.pixels, thumbnail.scale
    corners = np.reshape(near, (2, 2)) * scale
    corners += np.outer((-MARGIN, MARGIN), corners[1] - corners[0])
    x0, y0, x1, y1 = box_around(corners @ [1, 1j], (pixels.shape[1], pixels.shape[0]))
    part, area = pixels[y0:y1, x0:x1], float((x1 - x0) * (y1 - y0))
    most, window = 0.0, (0, 0, x1 - x0, y1 - y0)
    while area >= LEAST_AREA:
        template = resize_to_area(example, area, MIN_SIDE)[0]
        height, width = template.shape
        if height <= y1 - y0 and width <= x1 - x0:
            correlations = cv2.matchTemplate(part, template, cv2.TM_CCOEFF_NORMED)
            _, correlation, _, (x, y) = cv2.minMaxLoc(correlations)
            # Chance fits a larger window less well.
            information = -math.log(1 - MAX_EXPLAINED * max(correlation, 0) ** 2) * area**0.25
            most, window = max((most, window), (information, (x, y, x + width, y + height)))
        area /= AREA_STEP
    first, last = (np.reshape(window, (2, 2)) + np.array((x0, y0))) / scale @ [1, 1j]
    return Pose(abs(last - first) / 2 + 0j, 0j, (first + last) / 2)
