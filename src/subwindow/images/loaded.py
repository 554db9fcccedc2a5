"""An image as its file holds it, and what a reader of files provides."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from numpy.typing import NDArray

from subwindow.images.pixel_size import PixelSize

Pixels = NDArray[Any]


@dataclass(frozen=True, eq=False)
class LoadedImage:
    """An image file, opened and decoded once. `read_image` and detectors take it for the file.

    Attributes
    ----------
    pixels : array
        ``(planes, height, width, channels)``, upright and at their own depth. A masked array if
        the file declares some as missing.
    size : (width, height)
        Upright, and of the whole file even if it was decoded at a reduced size.
    taken : datetime or None
        The camera's clock, from EXIF.
    comment : bytes or None
        A JPEG's comment.
    has_alpha : bool
        Whether the last channel is opacity.
    black : number or None
        In a file whose zero is white, the value that is black.
    name : str
        What messages call the image.
    pixel_size : PixelSize or None
        How large a pixel of the upright, whole file is in the world, if the file states that.
    """

    pixels: Pixels
    size: tuple[int, int]
    taken: datetime | None = None
    comment: bytes | None = None
    has_alpha: bool = False
    black: float | None = None
    name: str = "the image"
    pixel_size: PixelSize | None = None


class Reader(Protocol):
    """An open image file, of which only the header has been read."""

    size: tuple[int, int]  # as stored
    orientation: Any

    def load(self) -> LoadedImage:
        """Decode the pixels, as they are stored."""


def exif_time(text: object) -> datetime | None:
    """The time in an EXIF field, unless it is absent or the zeros of a clock that was never set."""
    try:
        return datetime.strptime(str(text).strip("\0 "), "%Y:%m:%d %H:%M:%S") if text else None
    except ValueError:
        return None
