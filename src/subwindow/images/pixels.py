"""From an image file, PIL image or array to upright pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike as OsPath
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from subwindow._util.files import PathLike
from subwindow.images.channels import Channels, Selection, has_channels_last, looks_like_alpha
from subwindow.images.intensity import (
    IntensityRange,
    check_range,
    default_range,
    percentiles,
    to_8_bits,
)
from subwindow.images.loaded import LoadedImage, Pixels, Reader
from subwindow.images.pillow import FORMATS, PillowReader

ImageLike = PathLike | Image.Image | NDArray[Any] | LoadedImage

MAX_PIXELS = 150_000_000
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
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


def read_image(
    image: ImageLike,
    intensity_range: IntensityRange | None = None,
    *,
    channels: Channels | None = None,
    strict: bool = False,
) -> NDArray[np.uint8]:
    """Read a path, PIL image or array as upright 8-bit RGB, ``(H, W, 3)``.

    Parameters
    ----------
    intensity_range : (low, high), optional
        The values that become black and white, unless the image has 8 bits. By default its
        customary full scale if it fills that, and else its own limits, which no few pixels decide.
    channels : int, str or sequence, optional
        Up to three channels, counted from 1; "max", "mean" or "min" to flatten a stack; or both,
        as in ``"max,1,3"``.
    strict : bool
        Raise `IntensityRangeError` for an image far outside the range, in place of clipping it.
    """
    loaded = as_loaded(image)
    pixels, transparent = _visible(loaded, Selection.parse(channels))
    if pixels.dtype != np.uint8:
        if intensity_range is None:
            intensity_range = default_range(pixels)
        elif strict:
            check_range(percentiles(pixels), intensity_range, loaded.name)
        pixels = to_8_bits(pixels, intensity_range)
    rgb = _as_rgb(np.ma.getdata(pixels))
    if transparent is not None:
        rgb = np.where(transparent, 255, rgb)  # What is invisible shows as paper.
    return np.require(rgb, np.uint8, ["C_CONTIGUOUS", "WRITEABLE"])


def read_pixels(image: ImageLike, channels: Channels | None = None) -> Pixels:
    """The one to three channels that `read_image` shows, unscaled and masked where missing."""
    return _visible(as_loaded(image), Selection.parse(channels))[0]


def load_image(
    path: PathLike, *, least_side: int | None = None, max_pixels: int = MAX_PIXELS
) -> LoadedImage:
    """Open an image file once, for its pixels and all that its header says.

    With `least_side`, a large JPEG is decoded faster, at a reduced size with no side below that.
    """
    with _open(path, least_side, max_pixels) as reader:
        return replace(_load_upright(reader), name=str(path))


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright ``(width, height)`` of an image file, from its header."""
    with _open(path) as reader:
        return _upright_size(reader)


@contextmanager
def open_image(path: PathLike) -> Iterator[Image.Image]:
    """Open a file with Pillow. Any failure inside is a ValueError that names it."""
    with _naming(path), Image.open(path, formats=(*FORMATS, "TIFF")) as picture:
        yield picture


@contextmanager
def _open(
    path: PathLike, least_side: int | None = None, max_pixels: int = MAX_PIXELS
) -> Iterator[Reader]:
    with _naming(path, max_pixels), Path(path).open("rb") as file:
        reader: Reader
        if file.read(4) in _TIFF_SIGNATURES:
            reader = _tiff_reader(file)
        else:
            reader = PillowReader(Image.open(file, formats=FORMATS), least_side)
        if reader.size[0] * reader.size[1] > max_pixels:
            raise Image.DecompressionBombError
        yield reader


@contextmanager
def _naming(name: object, max_pixels: int = MAX_PIXELS) -> Iterator[None]:
    """Turn any failure into a ValueError that names the image."""
    try:
        yield
    except Image.DecompressionBombError:
        raise ValueError(f"{name} is over the limit of {max_pixels // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise ValueError(
            f"{name} is not a readable JPEG, PNG, TIFF, WebP, AVIF, BMP, GIF or PGM image"
        ) from None
    except Exception as error:  # decoders raise a dozen kinds of error on damaged files
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"{name} cannot be read: {reason}") from error


def _tiff_reader(file: IO[bytes]) -> Reader:
    from subwindow.images.tiff import TiffReader

    return TiffReader(file)


def as_loaded(image: ImageLike) -> LoadedImage:
    """Any kind of image with all its planes and channels."""
    if isinstance(image, LoadedImage):
        return image
    if isinstance(image, str | OsPath):
        return load_image(image)
    if isinstance(image, Image.Image):
        picture: Any = image
        with _naming("the image"):
            if picture.format != "TIFF":
                return _load_upright(PillowReader(picture))
            if picture.tile or picture.is_animated:  # not yet decoded, or more than is shown
                return _load_upright(_tiff_reader(picture.fp))
            return PillowReader(picture).load()  # Pillow turns a TIFF itself.
    return _from_array(np.asanyarray(image))


def _from_array(array: Pixels) -> LoadedImage:
    if array.ndim not in (2, 3, 4) or not array.size or array.dtype.kind not in "buif":
        raise ValueError(
            f"an image must be (height, width) or (height, width, channels) numbers, "
            f"but got {array.dtype} of shape {array.shape}"
        )
    if array.ndim == 3 and array.shape[2] > 4 and not has_channels_last(array.shape):
        pixels = array[..., None]
    else:
        pixels = array if array.ndim == 4 else np.atleast_3d(array)[None]
    _, height, width, count = pixels.shape
    has_alpha = count == 4 and looks_like_alpha(pixels[..., 3])
    name = f"the array of shape {array.shape}"
    return LoadedImage(pixels, (width, height), has_alpha=has_alpha, name=name)


def _load_upright(reader: Reader) -> LoadedImage:
    stored = reader.load()
    swapped, down, across = _turn(reader)
    pixels = (stored.pixels.swapaxes(1, 2) if swapped else stored.pixels)[:, ::down, ::across]
    return replace(stored, pixels=pixels, size=_upright_size(reader))


def _upright_size(reader: Reader) -> tuple[int, int]:
    width, height = reader.size
    return (height, width) if _turn(reader)[0] else (width, height)


def _turn(reader: Reader) -> tuple[bool, int, int]:
    return _UPRIGHT.get(reader.orientation, (False, 1, 1))


def _visible(image: LoadedImage, selection: Selection) -> tuple[Pixels, Pixels | None]:
    """One plane of up to three channels, in which more is brighter, and where it is transparent."""
    planes, transparent = selection.apply(image)
    if len(planes) > 1:
        raise ValueError(
            f"{image.name} is a stack of several pages ({len(planes)}); choose a projection or "
            "up to three pages, as with `train --channels max` or `--channels 1,2`"
        )
    if not all(_adds_nothing(planes, channel) for channel in range(3, planes.shape[3])):
        raise ValueError(
            f"{image.name} has {planes.shape[3]} channels; choose up to three, as with "
            "`train --channels 1,2,3`"
        )
    pixels = planes[0, ..., :3]
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    return pixels if image.black is None else image.black - pixels, transparent


def _adds_nothing(planes: Pixels, channel: int) -> bool:
    """Whether a channel is padding: constant, or a copy of one of the first three."""
    extra = planes[..., channel]
    return any(np.all(extra == other) for other in (extra.max(), *np.moveaxis(planes, 3, 0)[:3]))


def _as_rgb(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Grey from one channel, and magenta and yellow from two, so that both are bright."""
    if pixels.shape[2] == 2:
        first, second = pixels.transpose(2, 0, 1)
        return np.dstack([np.maximum(first, second), second, first])
    return pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2)
