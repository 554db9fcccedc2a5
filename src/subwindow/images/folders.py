"""Finding the images that a user names: each once, and with a word on all else."""

import logging
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from subwindow._util.files import PathLike, as_paths
from subwindow._util.listing import (
    Listing,
    each_once,
    is_junk,
    list_folder,
    log_unreadable,
)
from subwindow.images.pixels import image_size

# HEIC cannot be read, but is listed so that a phone's photographs are named and not passed over.
SUFFIXES = frozenset(
    f".{ending}"
    for ending in "avif bmp gif heic jfif jpeg jpg pbm pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)
CLIP_SUFFIXES = frozenset({".avi", ".mov", ".mp4"})
DRAWN_MARK = b"boxes drawn by subwindow"  # A comment that tells our pictures from the user's.
_MARK_WITHIN = 1024  # bytes of the file's start or end
_MARKED_AT_START = (b"\xff\xd8", b"\x89PNG")  # JPEG and PNG, which so need no second read
_DRAWN = "drawn by subwindow"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImageFiles:
    """The images under some files and folders. Iterating gives their paths.

    Attributes
    ----------
    named : list of Path
        The files and folders that were asked for.
    paths : list of Path
    unreadable : list of Path
        Folders, links and pipes that could not be read. Images may lie at or under them.
    """

    named: list[Path]
    paths: list[Path]
    unreadable: list[Path]

    def __iter__(self) -> Iterator[Path]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)


def is_image(path: Path) -> bool:
    """Whether a file is named as an image."""
    return path.suffix.lower() in SUFFIXES


def is_clip(path: PurePath) -> bool:
    """Whether a file is named as a video clip."""
    return path.suffix.lower() in CLIP_SUFFIXES


def is_drawn(path: Path) -> bool:
    """Whether a file is a picture that subwindow drew."""
    try:
        with path.open("rb", buffering=0) as file:
            ends = file.read(_MARK_WITHIN)
            if not ends.startswith(_MARKED_AT_START):
                file.seek(max(0, file.seek(0, os.SEEK_END) - _MARK_WITHIN))
                ends += file.read(_MARK_WITHIN)
            return DRAWN_MARK in ends
    except OSError:
        return False


def find_images(paths: PathLike | Iterable[PathLike], *, clips: bool = False) -> ImageFiles:
    """The files named, and the images under the folders named, each folder's in sorted order.

    Links, repeated paths and subwindow's own pictures add nothing. What cannot be read is named
    in the log, and what is passed over is counted there by kind. Video clips count as images only
    with `clips`.

    Raises
    ------
    ValueError
        If one of `paths` is absent or holds no image, as after a slip or without its drive.
    """
    named = as_paths(paths)
    if not named:
        raise ValueError("no images were named")
    unreadable: dict[Path, str] = {}
    passed_over: Counter[str] = Counter()
    images = [image for path in named for image in _images_at(path, clips, unreadable, passed_over)]
    distinct = each_once(images)
    kept = [path for path in distinct if not is_drawn(path)]
    passed_over.update({"repeated": len(images) - len(distinct), _DRAWN: len(distinct) - len(kept)})
    if not kept:
        raise _no_images(named[0], passed_over)
    log_unreadable(unreadable)
    if passed_over.total():
        log.warning("passed over: %s", by_kind(passed_over))
    return ImageFiles(named, kept, list(unreadable))


def _images_at(
    path: Path, clips: bool, unreadable: dict[Path, str], passed_over: Counter[str]
) -> list[Path]:
    """The images that one named path holds. All else is added to the last two arguments."""
    try:
        mode = path.stat().st_mode
        listing = list_folder(path) if stat.S_ISDIR(mode) else None
    except FileNotFoundError:
        absent = next(each for each in [*path.parents[::-1], path] if not each.exists())
        raise ValueError(f"there are no images in {path}: {absent} does not exist") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None

    if listing is not None:
        images, others = _sort_out(listing, clips)
        if not images:
            raise _no_images(path, others + Counter(unreadable=len(listing.unreadable)))
        unreadable |= listing.unreadable
        passed_over += others
        return images
    if not stat.S_ISREG(mode):
        raise ValueError(f"{path} is a pipe or a device; name image files or folders")
    if is_junk(path.name):  # A shell's pattern brings these along.
        passed_over["hidden"] += 1
        return []
    if is_clip(path) and not clips:
        raise ValueError(f"{path} is a video clip, and this needs still images")
    if not (is_image(path) or is_clip(path)):
        image_size(path)  # Raises, unless it is an image all the same.
    return [path]


def _sort_out(listing: Listing, clips: bool) -> tuple[list[Path], Counter[str]]:
    """A folder's images, and its other files by kind.

    A link to nothing becomes unreadable, as it may be a folder on an absent drive.
    """
    images, others = [], Counter(f"link to a folder already listed ({p})" for p in listing.repeats)
    for path in listing.files:
        if is_image(path) or (clips and is_clip(path)):
            images.append(path)
        elif not os.path.exists(path):  # noqa: PTH110
            listing.unreadable[path] = "it leads nowhere"
        else:
            others[kind_of(path)] += 1
    others["hidden"] = sum(map(_may_be_the_users, listing.junk))
    return images, others


def _may_be_the_users(junk: Path) -> bool:
    is_hidden = junk.name.startswith(".") and not junk.name.startswith(("._", ".draft-"))
    return is_hidden and (is_image(junk) or os.path.isdir(junk))  # noqa: PTH112


def _no_images(path: Path, others: Counter[str]) -> ValueError:
    instead = f", only other files: {by_kind(others)}" if others.total() else ""
    return ValueError(f"there are no images in {path}{instead}")


def kind_of(path: Path) -> str:
    """What a file that is passed over is counted as."""
    return path.suffix.lower() or "without a suffix"


def by_kind(files: Counter[str]) -> str:
    """Counts of files in one line, the commonest kind first."""
    return ", ".join(f"{count:,} {kind}" for kind, count in (+files).most_common())
