"""From an image file, PIL image or array to upright pixels at their own depth."""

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
from subwindow._util.tensors import off_device
from subwindow.images.channels import has_channels_last, looks_like_alpha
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
    return _from_array(np.asanyarray(off_device(image)))


def snapshot(image: ImageLike) -> LoadedImage:
    """The pixels as they are now: their source may close the file, or reuse the buffer."""
    loaded = as_loaded(image)
    return replace(loaded, pixels=loaded.pixels.copy())


def _from_array(array: Pixels) -> LoadedImage:
    if array.ndim not in (2, 3, 4) or not array.size or array.dtype.kind not in "buif":
        raise ValueError(
            f"an image must be (height, width) or (height, width, channels) numbers, "
            f"but got {array.dtype} of shape {array.shape}"
        )
    if array.ndim == 3 and len(array) == 3 and min(array.shape[1:]) > 4:  # (C, H, W), as in torch
        pixels = np.moveaxis(array, 0, 2)[None]
    elif array.ndim == 3 and array.shape[2] > 4 and not has_channels_last(array.shape):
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
    pixel_size = stored.pixel_size.turned() if swapped and stored.pixel_size else stored.pixel_size
    return replace(stored, pixels=pixels, size=_upright_size(reader), pixel_size=pixel_size)


def _upright_size(reader: Reader) -> tuple[int, int]:
    width, height = reader.size
    return (height, width) if _turn(reader)[0] else (width, height)


def _turn(reader: Reader) -> tuple[bool, int, int]:
    return _UPRIGHT.get(reader.orientation, (False, 1, 1))
