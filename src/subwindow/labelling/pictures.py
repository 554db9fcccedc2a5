"""The pictures of a folder: numbered, decoded, and encoded for a browser."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow._util.files import walk
from subwindow._util.listing import each_once, real_path
from subwindow.datasets.layout import photographs
from subwindow.images import image_size, load_image, read_image
from subwindow.images.folders import is_drawn

Region = tuple[int, int, int, int]

VIEW_SIDE = 2048  # of what is sent at once; the page asks for a region when it zooms further
DECODED_KEPT, VIEWS_KEPT = 2, 32

log = logging.getLogger(__name__)


class UnreadableError(ValueError):
    """The picture of some number cannot be decoded."""

    def __init__(self, number: int, reason: ValueError) -> None:
        super().__init__(reason)
        self.number = number


@contextmanager
def _blaming(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UnreadableError(number, error) from None


class Pictures:
    """The images that lie in a folder. The page knows each by its number, and never by a path."""

    def __init__(self, folder: Path, channels: str | None = None) -> None:
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a folder; name the folder of the pictures")
        self.folder, self.channels = folder, channels
        self._root = real_path(folder)
        self.files = list(walk(folder))
        images = [path for path in each_once(photographs(self.files)) if not is_drawn(path)]
        if not images:
            raise ValueError(f"there are no images in {folder}")
        self.paths = self._without_links_out(images)
        self.read = lru_cache(DECODED_KEPT)(self._read)
        self.jpeg = lru_cache(VIEWS_KEPT)(self._jpeg)
        self._zoomed = lru_cache(1)(self.read)  # stays decoded, whatever else is read meanwhile

    def __len__(self) -> int:
        return len(self.paths)

    def name(self, number: int) -> str:
        """A picture's path within the folder."""
        return "/".join(self.paths[number].parts[len(self.folder.parts) :])

    def size(self, number: int) -> tuple[int, int]:
        """A picture's upright width and height."""
        with _blaming(number):
            return image_size(self.inside(self.paths[number]))

    def inside(self, path: Path) -> Path:
        """The path, unless a link leads it out of the folder."""
        if not real_path(path).is_relative_to(self._root):
            raise ValueError(f"{path} is a link that leads out of {self.folder}")
        return path

    def _without_links_out(self, paths: list[Path]) -> list[Path]:
        @cache
        def is_inside(path: str) -> bool:
            return real_path(path).is_relative_to(self._root)

        # Resolving every path would be a third of the time that a large folder takes to open.
        kept = [
            path
            for path, text in zip(paths, map(str, paths), strict=True)
            if is_inside(text if os.path.islink(text) else os.path.dirname(text))  # noqa: PTH114, PTH120
        ]
        links = f"links that lead out of {self.folder}"
        if not kept:
            raise ValueError(f"all the images are {links}; name the folder that holds them")
        if len(kept) < len(paths):
            log.warning(f"The page leaves out {len(paths) - len(kept)} images that are {links}")
        return kept

    def _read(self, number: int) -> NDArray[np.uint8]:
        with _blaming(number):
            return read_image(self.inside(self.paths[number]), channels=self.channels)

    def _jpeg(self, number: int, side: int = VIEW_SIDE, region: Region | None = None) -> bytes:
        """A picture or a region of it, with no side above `side`."""
        path = self.inside(self.paths[number])
        if region is not None:
            x0, y0, x1, y1 = region
            if not (rgb := self._zoomed(number)[y0:y1, x0:x1]).size:
                raise ValueError(f"the region {region} is not in {path}")
        elif path.suffix.lower() in (".jpg", ".jpeg"):  # These decode faster at a reduced size.
            rgb = read_image(load_image(path, least_side=side // 2), channels=self.channels)
        else:
            rgb = self.read(number)
        picture, encoded = Image.fromarray(rgb), BytesIO()
        picture.thumbnail((side, side), Image.Resampling.BILINEAR, reducing_gap=1)
        picture.save(encoded, "JPEG", quality=93, subsampling=0)
        return encoded.getvalue()
