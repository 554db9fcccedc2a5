"""Indexes of format 1. Their postings are today's, with every fraction of a step at zero."""

import zlib
from pathlib import Path

import cv2
import numpy as np

from subwindow._util.container import Arrays
from subwindow.features.keypoints import Keypoints, as_grey
from subwindow.images import load_image, read_image
from subwindow.retrieval.describing import Describer

NO_CRC = -1  # Of an image's file, which the format did not record.
THUMBNAIL_SIDE = 48


def migrated(arrays: Arrays) -> Arrays:
    """The arrays that format 2 adds or changes. Absolute paths need no home."""
    count = len(arrays["sizes"])
    return {
        "home": np.zeros(0, np.uint8),
        "file_crcs": np.full(count, NO_CRC),
        "thumbnails": arrays["thumbnails"].reshape(-1),
        "thumbnail_shapes": np.full((count, 2), THUMBNAIL_SIDE),
        "thumbnail_starts": np.arange(count + 1) * THUMBNAIL_SIDE**2,
    }


def thumbnail_crc(path: Path, describer: Describer) -> int:
    """Of the thumbnail that the format would hold for a file; it stands in for the file's own."""
    pixels = getattr(describer.extractor, "pixels", Keypoints.pixels)
    loaded = load_image(path, least_side=round(1.5 * pixels**0.5))
    grey = as_grey(read_image(loaded, channels=describer.channels))
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    return zlib.crc32(cv2.resize(grey, size, interpolation=cv2.INTER_AREA).tobytes())
