"""Finding the images that a user names."""

from collections.abc import Iterable, Iterator
from os import PathLike as OsPath
from pathlib import Path

from subwindow._util.files import PathLike, is_junk, walk

# HEIC cannot be read, but is listed so that a phone's photographs are named and not passed over.
SUFFIXES = frozenset(
    f".{ending}"
    for ending in "avif bmp gif heic jfif jpeg jpg pbm pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)


def is_image(path: Path) -> bool:
    """Whether a file is named as an image."""
    return path.suffix.lower() in SUFFIXES


def find_images(paths: PathLike | Iterable[PathLike]) -> Iterator[Path]:
    """Yield the files named, and the images under the folders named, lazily and in sorted order.

    A path that does not exist is yielded too, so that reading it reports it.
    """
    for path in map(Path, [paths] if isinstance(paths, str | OsPath) else paths):
        if path.is_dir():
            yield from filter(is_image, walk(path))
        elif not (is_junk(path.name) and path.exists()):
            yield path
