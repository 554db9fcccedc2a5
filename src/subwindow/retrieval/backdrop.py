"""Showing what is drawn on a transparent picture, whatever its colour."""

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.features.keypoints import as_grey
from subwindow.images import Channels, ImageLike, read_image
from subwindow.images.channels import Selection
from subwindow.images.pixels import as_loaded

FAINT = 55  # Ink that is nearer than this to the backdrop, in grey levels, is hard to see.


def read_on_backdrop(image: ImageLike, channels: Channels | None) -> NDArray[np.uint8]:
    """As `read_image`, but blended onto whichever of white, black and grey hides the least."""
    loaded = as_loaded(image)
    rgb = read_image(loaded, channels=channels)
    if not loaded.has_alpha or Selection.parse(channels).numbers:
        return rgb
    alpha = np.ma.getdata(loaded.pixels)[..., -1].max(axis=0)
    if alpha.min() == alpha.max():
        return rgb
    opacity = alpha.astype(np.float32) / np.float32(alpha.max())
    backdrop = np.full_like(rgb, _backdrop(as_grey(rgb), opacity))
    return np.asarray(cv2.blendLinear(rgb, backdrop, opacity, 1 - opacity), np.uint8)


def _backdrop(grey: NDArray[np.uint8], opacity: NDArray[np.float32]) -> int:
    """Only the ink that borders on transparency can be lost."""
    is_ink = (opacity > 0.5).astype(np.uint8)
    rim = grey[is_ink > cv2.erode(is_ink, np.ones((3, 3), np.uint8))]
    lost = {level: np.count_nonzero(abs(rim - float(level)) < FAINT) for level in (255, 0, 128)}
    return min(lost, key=lost.__getitem__)
