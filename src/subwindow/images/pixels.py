"""From an image file to upright pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from os import PathLike as OsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from subwindow._util.files import PathLike
from subwindow.images.channels import Channels, Selection


@dataclass(frozen=True, eq=False)
class LoadedImage:
    """An image file, opened and decoded once. `read_image` and detectors take it for the file.

    Attributes
    ----------
    pixels : array
        Upright, at their own depth.
    size : (width, height)
        Upright, and of the whole file even if it was decoded at a reduced size.
    taken : datetime or None
        The camera's clock, from EXIF.
    comment : bytes or None
        A JPEG's comment.
    """

    pixels: NDArray[Any]
    size: tuple[int, int]
    taken: datetime | None = None
    comment: bytes | None = None


class IntensityRangeError(ValueError):
    """An image lies so far outside a model's intensity range that the model cannot see it."""


ImageLike = PathLike | Image.Image | NDArray[Any] | LoadedImage

MAX_PIXELS = 150_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF")
_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
# By EXIF orientation: whether to swap the axes, then the steps along rows and columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def load_image(path: PathLike, *, least_side: int | None = None) -> LoadedImage:
    """Open an image file once, for its pixels and all that its header says.

    With `least_side`, a large JPEG is decoded faster, at a reduced size with no side below that.
    """
    with open_image(path) as picture:
        size = _upright_size(picture)
        if least_side:
            picture.draft(None, (least_side, least_side))
        pixels = _three_channels(_decode(picture))
        return LoadedImage(pixels, size, _time_taken(picture), picture.info.get("comment"))


def read_image(
    image: ImageLike,
    intensity_range: tuple[float, float] | None = None,
    *,
    channels: Channels | None = None,
) -> NDArray[np.uint8]:
    """Read a path, PIL image or array as upright 8-bit RGB, ``(H, W, 3)``. See `to_rgb8`."""
    pixels = read_pixels(image)
    if numbers := Selection.parse(channels).numbers:
        pixels = _three_channels(pixels[..., np.subtract(numbers, 1)])
    return to_rgb8(pixels, intensity_range)


def read_pixels(image: ImageLike) -> NDArray[Any]:
    """Read a path, PIL image or array as upright ``(H, W, 3)`` pixels at their own depth."""
    if isinstance(image, LoadedImage):
        return image.pixels
    if isinstance(image, Image.Image):
        return _three_channels(_decode(image))
    if isinstance(image, str | OsPath):
        with open_image(image) as picture:
            return _three_channels(_decode(picture))
    return _three_channels(np.asarray(image))


def to_rgb8(
    pixels: NDArray[Any], intensity_range: tuple[float, float] | None = None
) -> NDArray[np.uint8]:
    """Scale deep pixels so that `intensity_range` spans 0 to 255; 8-bit pixels stay as they are.

    The default range is the shallowest of 0 to 1, and 8, 10, 12, 14 or 16 bits, that holds
    every value, or else that of the values themselves.
    """
    if pixels.dtype == np.uint8:
        return pixels
    scaled = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high = _natural_range(scaled) if intensity_range is None else intensity_range
    scaled -= low
    scaled *= 255 / ((high - low) or 1)
    return np.asarray(scaled.clip(0, 255, out=scaled).round(out=scaled), dtype=np.uint8)


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright ``(width, height)`` of an image file, from its header."""
    with open_image(path) as picture:
        return _upright_size(picture)


@contextmanager
def open_image(path: PathLike) -> Iterator[Image.Image]:
    """Open one picture of a permitted size. Any failure inside is a ValueError that names it."""
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError:
        raise ValueError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise ValueError(
            f"{path} is not a readable JPEG, PNG, TIFF, WebP, AVIF, BMP, GIF or PGM image"
        ) from None
    except Exception as error:  # decoders raise a dozen kinds of error on damaged files
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"{path} cannot be read: {reason}") from error


def _upright_size(picture: Image.Image) -> tuple[int, int]:
    width, height = picture.size
    return (height, width) if _orientation(picture) in (5, 6, 7, 8) else (width, height)


def _time_taken(picture: Image.Image) -> datetime | None:
    exif = Image.Image.getexif(picture)  # PNG's own method would decode every pixel.
    original = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    text = str(original or exif.get(ExifTags.Base.DateTime)).strip("\0 ")
    try:
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S")
    except ValueError:  # No time, or the zeros of a clock that was never set.
        return None


def _orientation(picture: Image.Image) -> Any:
    """The EXIF orientation that decoded pixels will have. Refuses a stack of pages."""
    # A phone's JPEG (MPO) carries previews and depth maps as further frames.
    if picture.format != "MPO" and getattr(picture, "is_animated", False):
        raise ValueError("it is a stack of several pages; save each as an image of its own")
    # TIFF decoders turn the picture themselves; PNG's own getexif would decode every pixel.
    exif: Any = {} if picture.format == "TIFF" else Image.Image.getexif(picture)
    return exif.get(ExifTags.Base.Orientation)


def _turned(pixels: NDArray[Any], orientation: Any) -> NDArray[Any]:
    swapped, down, across = _UPRIGHT.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if swapped else pixels)[::down, ::across]


def _decode(picture: Image.Image) -> NDArray[Any]:
    orientation = _orientation(picture)
    if _is_deep_colour(picture):
        pixels = _decode_deep_colour(picture)
    elif picture.mode in ("RGB", "L", "F") or picture.mode.startswith("I"):
        pixels = np.asarray(picture)
    else:
        pixels = np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))
    return _turned(pixels, orientation)


def _is_deep_colour(picture: Any) -> bool:
    if picture.mode not in ("RGB", "RGBA") or not getattr(picture, "filename", None):
        return False
    if picture.format == "TIFF":
        return 16 in picture.tag_v2[ExifTags.Base.BitsPerSample]
    return picture.format == "PNG" and ";16" in str(picture.tile)


def _decode_deep_colour(picture: Any) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit colour, which would flatten 12-bit data."""
    if picture.format == "TIFF" and picture.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2:
        import tifffile  # OpenCV scrambles separate planes, and tifffile has no LZW

        orientation = picture.tag_v2.get(ExifTags.Base.Orientation)
        return _turned(np.moveaxis(tifffile.imread(picture.filename), 0, -1), orientation)
    import cv2

    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.fromfile(picture.filename, dtype=np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels are damaged")
    return pixels[..., ::-1]


def _three_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if (
        pixels.ndim != 3
        or pixels.shape[2] > 4
        or not pixels.size
        or pixels.dtype.kind not in "buif"
    ):
        raise ValueError(
            f"an image must be (height, width) or (height, width, channels) numbers, "
            f"but got {pixels.dtype} of shape {shape}"
        )
    channels = pixels.shape[2]
    colour = pixels[..., :3] if channels > 2 else pixels[..., :1].repeat(3, axis=2)
    if channels in (2, 4) and pixels.dtype == np.uint8:
        colour = np.where(pixels[..., -1:] == 0, 255, colour)  # what is invisible shows as paper
    return np.require(colour, colour.dtype.newbyteorder("="), ["C_CONTIGUOUS", "WRITEABLE"])


def _natural_range(pixels: NDArray[np.float32]) -> tuple[float, float]:
    low, high = float(pixels.min()), float(pixels.max())
    if low < 0 or high > _FULL_SCALES[-1]:
        return low, high
    return 0, next(scale for scale in _FULL_SCALES if high <= scale)
