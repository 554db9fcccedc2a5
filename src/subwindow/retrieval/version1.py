"""Indexes of format 1. Their postings are today's, with every fraction of a step at zero."""

import math
import zlib
from pathlib import Path

import cv2
import numpy as np

from subwindow._util.container import Arrays
from subwindow.features.keypoints import Keypoints, as_grey
from subwindow.images import load_image, read_image
from subwindow.retrieval.describing import Describer

NO_CRC = -1  # Of an image's file, which the format did not record.
THUMBNAIL_SHAPE = 48, 48  # Its pixels are stored as they are.


def migrated(arrays: Arrays) -> Arrays:
    """The arrays that format 2 adds or changes. Absolute paths need no home."""
    count, length = len(arrays["sizes"]), math.prod(THUMBNAIL_SHAPE)
    return {
        "home": np.zeros(0, np.uint8),
        "file_crcs": np.full(count, NO_CRC),
        "thumbnails": arrays["thumbnails"].reshape(-1),
        "thumbnail_lengths": np.full(count, length),
        "thumbnail_starts": np.arange(count + 1) * length,
        "drawings": np.zeros(count, np.int64),
        "starts": arrays["starts"].astype(np.int64),
    }


def thumbnail_crc(path: Path, describer: Describer) -> int:
    """Of the thumbnail that the format would hold for a file; it stands in for the file's own."""
    pixels = getattr(describer.extractor, "pixels", Keypoints.pixels)
    loaded = load_image(path, least_side=round(1.5 * pixels**0.5))
    grey = as_grey(read_image(loaded, channels=describer.channels))
    return zlib.crc32(cv2.resize(grey, THUMBNAIL_SHAPE, interpolation=cv2.INTER_AREA).tobytes())
