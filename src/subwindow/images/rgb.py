"""An image as the 8-bit RGB that features and pictures take."""

import numpy as np
from numpy.typing import NDArray

from subwindow._util.nodata import fill_value
from subwindow.images.channels import Channels, Selection
from subwindow.images.intensity import (
    IntensityRange,
    check_range,
    default_range,
    percentiles,
    to_8_bits,
)
from subwindow.images.loaded import LoadedImage, Pixels
from subwindow.images.pixels import ImageLike, as_loaded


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
    if (fill := fill_value(np.ma.getdata(pixels))) is not None:
        pixels = np.ma.masked_where(np.ma.getdata(pixels) == fill, pixels)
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
