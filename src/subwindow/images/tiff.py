"""TIFF in all its layouts, through tifffile."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import IO, Any

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile

from subwindow.images.channels import has_channels_last, looks_like_alpha
from subwindow.images.loaded import LoadedImage, Pixels, exif_time
from subwindow.images.tiff_scale import pixel_size_of

MAX_VALUES = 600_000_000  # in all planes and channels: the largest image, as RGBA

_PILLOW_MODES = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_LOST_PAGES = re.compile("invalid page offset|invalid offset to|corrupted tag list of page")

_complaints: ContextVar[list[str] | None] = ContextVar("complaints", default=None)


@contextmanager
def _heeding_complaints() -> Iterator[None]:
    """tifffile logs a file's faults and reads on. Most are harmless, but lost pages are not."""
    complaints: list[str] = []
    outside = _complaints.set(complaints)
    try:
        yield
    finally:
        _complaints.reset(outside)
    if any(map(_LOST_PAGES.search, complaints)):
        raise ValueError("it is cut short or damaged, so that pages are missing")


def _is_for_the_log(record: logging.LogRecord) -> bool:
    if (complaints := _complaints.get()) is not None:
        complaints.append(record.getMessage())
    return complaints is None


logging.getLogger("tifffile").addFilter(_is_for_the_log)


class TiffReader:
    """The main image of an open TIFF, without its overviews and thumbnails."""

    @_heeding_complaints()
    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        # Alone, or OME metadata would bring in the other files that it names.
        everything: list[Any] = TiffFile(file, _multifile=False).series
        images = [each for each in everything if not each.keyframe.is_mask]
        if not images:
            raise ValueError("it holds no image")
        main = max(images, key=_area)
        self._page, self.size = main.keyframe, _size(main)
        self._series = [each for each in images if not _is_preview(each, main)]
        self._masks = [
            each for each in everything if each.keyframe.is_mask and _size(each) == self.size
        ]
        if len({(_shape(each)[1:], each.dtype) for each in self._series}) > 1:
            raise ValueError("its pages differ in size or type; save each as an image of its own")
        if main.dtype.kind not in "buif":
            raise ValueError(f"its values are {main.dtype}, not real numbers")
        count = sum(math.prod(each.shape) for each in self._series + self._masks)
        if (count := max(count, math.prod(self._page.chunks))) > MAX_VALUES:
            raise ValueError(f"it holds {count:,} values, over the limit of {MAX_VALUES:,}")
        self.orientation = self._page.tags.valueof("Orientation")

    @_heeding_complaints()
    def load(self) -> LoadedImage:
        """Decode the pixels, as they are stored but for palettes and printers' or video colours."""
        page = self._page
        parts = [_planes(series) for series in self._series]
        stored = np.concatenate(parts) if parts[1:] else parts[0]
        pixels = self._in_rgb(stored)
        if (missing := self._missing(stored)).any():
            shaped = missing if pixels is stored else missing.all(axis=-1, keepdims=True)
            pixels = np.ma.masked_array(pixels, np.broadcast_to(shaped, pixels.shape))
        is_colour = page.photometric > PHOTOMETRIC.MINISBLACK
        may_be_alpha = any(is_colour or extra in _ALPHAS for extra in page.extrasamples[-1:])
        return LoadedImage(
            pixels,
            self.size,
            self._time_taken(),
            has_alpha=may_be_alpha and looks_like_alpha(stored[..., -1]),
            black=_top(pixels, page) if page.photometric == PHOTOMETRIC.MINISWHITE else None,
            pixel_size=pixel_size_of(page),
        )

    def _in_rgb(self, stored: Pixels) -> Pixels:
        page = self._page
        # With several channels, ImageJ's palette is only the colour in which it shows the first.
        if page.photometric == PHOTOMETRIC.PALETTE and stored.shape[3] == page.samplesperpixel:
            # The standard asks for 16-bit colours, but some programs write 8.
            palette = (page.colormap >> 8 * int(page.colormap.max() > 255)).astype(np.uint8)
            colours, extras = palette.T.take(stored[..., 0], axis=0), stored[..., 1:]
        elif page.photometric in _PILLOW_MODES and not _is_decoded_as_rgb(page):
            mode = _PILLOW_MODES[page.photometric]
            octets = (stored >> max(0, page.bitspersample - 8)).astype(np.uint8)
            channels, extras = np.split(octets, [Image.getmodebands(mode)], axis=-1)
            size = (self.size[0], math.prod(stored.shape[:2]))
            picture = Image.frombytes(mode, size, channels.tobytes())
            colours = np.asarray(picture.convert("RGB")).reshape(*stored.shape[:-1], 3)
        elif 1 < page.bitspersample < 8:
            return np.asarray(stored * (255 / (2**page.bitspersample - 1)), np.uint8)
        else:
            return stored
        return np.concatenate([colours, extras], axis=-1)

    def _missing(self, stored: Pixels) -> Pixels:
        """The cells that GDAL's no-data value or mask page leaves out."""
        missing: Any = np.False_
        if declared := self._page.tags.valueof("GDAL_NODATA"):
            with np.errstate(over="ignore"):
                missing = stored == float(declared.replace(",", "."))
        if stored.dtype.kind == "f" and stored.itemsize > 2:
            # The customary fill values are near the type's limit, and are declared too roughly.
            huge = np.abs(stored) > np.finfo(stored.dtype).max / 64
            missing = missing | (huge & np.isfinite(stored))
        for mask in self._masks[:1]:
            missing = missing | (_planes(mask) == 0)
        return np.asarray(missing)

    def _time_taken(self) -> datetime | None:
        tags = self._page.tags
        details = tags.valueof("ExifTag")
        original = details.get("DateTimeOriginal") if isinstance(details, dict) else None
        return exif_time(original or tags.valueof("DateTime"))


def _axes(series: Any) -> list[list[int]]:
    """Which of a series' axes are its planes (depth, time or unnamed), rows, columns, channels."""
    letters = series.axes
    if letters == "QYX" and has_channels_last(series.shape):  # tifffile's guess for any array
        letters = "YXC"
    roles = [{"Y": 1, "X": 2, "C": 3, "S": 3}.get(letter, 0) for letter in letters]
    return [[axis for axis, role in enumerate(roles) if role == wanted] for wanted in range(4)]


def _shape(series: Any) -> tuple[int, ...]:
    return tuple(math.prod(series.shape[axis] for axis in group) for group in _axes(series))


def _planes(series: Any) -> Pixels:
    order = [axis for group in _axes(series) for axis in group]
    return np.asarray(
        series.asarray().reshape(series.shape).transpose(order).reshape(_shape(series))
    )


def _size(series: Any) -> tuple[int, int]:
    _, height, width, _ = _shape(series)
    return width, height


def _area(series: Any) -> int:
    return math.prod(_size(series))


def _is_preview(series: Any, main: Any) -> bool:
    """Whether a smaller page is marked as reduced, or is at most half as large as the main one."""
    is_small = _area(series) <= math.prod(math.ceil(side / 2) for side in _size(main))
    return _area(series) < _area(main) and (series.keyframe.is_reduced or is_small)


def _is_decoded_as_rgb(page: Any) -> bool:
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    is_whole = page.planarconfig == PLANARCONFIG.CONTIG and not page.extrasamples
    return bool(page.photometric == PHOTOMETRIC.YCBCR and is_jpeg and is_whole)


def _top(pixels: Pixels, page: Any) -> float:
    """The full scale of a page's samples; floats are taken for fractions."""
    if pixels.dtype in (np.uint8, bool):
        return 255
    return int(2**page.bitspersample - 1) if pixels.dtype.kind == "u" else 1
