"""From files and folders to upright pixels."""

from subwindow.images.folders import find_images, is_image
from subwindow.images.pixels import (
    ImageLike,
    image_size,
    open_image,
    read_image,
    read_pixels,
    to_rgb8,
)

__all__ = [
    "ImageLike",
    "find_images",
    "image_size",
    "is_image",
    "open_image",
    "read_image",
    "read_pixels",
    "to_rgb8",
]
