"""Every format but TIFF, through Pillow."""

from datetime import datetime
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from subwindow.images.loaded import LoadedImage, Pixels, exif_time
from subwindow.images.pixel_size import from_dpi

FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "WEBP", "AVIF")


class PillowReader:
    """An open Pillow image. With `least_side`, a JPEG is decoded at a size reduced towards that."""

    def __init__(self, picture: Image.Image, least_side: int | None = None) -> None:
        # A phone's JPEG (MPO) carries previews and depth maps as further frames.
        if picture.format not in ("MPO", "TIFF") and getattr(picture, "is_animated", False):
            raise ValueError("it is an animation; save each frame as an image of its own")
        self._picture: Any = picture
        self._exif = Image.Image.getexif(picture)  # PNG's own method would decode every pixel.
        self.size = picture.size
        self.orientation = self._exif.get(ExifTags.Base.Orientation)
        if least_side:
            picture.draft(None, (least_side, least_side))

    def load(self) -> LoadedImage:
        """Decode the pixels, as they are stored."""
        taken, pixels = self._time_taken(), np.atleast_3d(self._decode())
        info = self._picture.info
        return LoadedImage(
            pixels[None],
            self.size,
            taken,
            info.get("comment"),
            has_alpha=pixels.shape[2] in (2, 4),
            pixel_size=from_dpi(*info.get("dpi", (0, 0))),
        )

    def _time_taken(self) -> datetime | None:
        try:
            details = self._exif.get_ifd(ExifTags.IFD.Exif)
        except (ValueError, TypeError, OSError):  # Damaged EXIF must not cost the picture.
            details = {}
        original = details.get(ExifTags.Base.DateTimeOriginal)
        return exif_time(original or self._exif.get(ExifTags.Base.DateTime))

    def _decode(self) -> Pixels:
        picture = self._picture
        if picture.format == "PNG" and ";16" in str(picture.tile):
            from imagecodecs import png_decode  # Pillow keeps only the high byte of colours.

            picture.fp.seek(0)
            return np.asarray(png_decode(picture.fp.read()))
        is_deep = picture.mode.startswith(("I", "F"))
        if is_deep or (picture.mode in ("RGB", "L") and not picture.has_transparency_data):
            return np.asarray(picture)
        return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))
