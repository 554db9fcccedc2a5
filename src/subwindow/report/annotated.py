"""The picture of one image of a run, with what a detector found there."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Detections
from subwindow.report.pictures import draw_detections, encode_picture


def annotated_jpeg(classes: Sequence[str], rgb: NDArray[np.uint8], found: Detections) -> bytes:
    """A JPEG file's bytes. A worker makes them, as it has the pixels at hand."""
    return encode_picture(draw_detections(rgb, found, classes), "JPEG")
