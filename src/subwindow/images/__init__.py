"""From files and folders to upright pixels."""

from subwindow.images.channels import Channels
from subwindow.images.folders import find_images, is_image
from subwindow.images.intensity import IntensityRange, IntensityRangeError
from subwindow.images.loaded import LoadedImage
from subwindow.images.pixels import ImageLike, image_size, load_image
from subwindow.images.rgb import read_image, read_pixels

__all__ = [
    "Channels",
    "ImageLike",
    "IntensityRange",
    "IntensityRangeError",
    "LoadedImage",
    "find_images",
    "image_size",
    "is_image",
    "load_image",
    "read_image",
    "read_pixels",
]
