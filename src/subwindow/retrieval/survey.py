"""Which images an index is to hold. One is dropped only on evidence that it was deleted."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from subwindow._util.journal import NO_STAMP, Stamp, stamp_of
from subwindow._util.listing import real_path
from subwindow.images import find_images
from subwindow.images.folders import ImageFiles


def survey(found: ImageFiles, known: Iterable[Path]) -> tuple[dict[Path, Stamp], set[Path]]:
    """The stamps of the images at hand, `known` ones first, and the known ones out of reach."""
    real_folder = cache(real_path)
    listed = dict.fromkeys(real_folder(path.parent) / path.name for path in found)
    stamps = {path: stamp_of(path) for path in dict.fromkeys([*known, *listed])}
    present = {path: stamp for path, stamp in stamps.items() if stamp != NO_STAMP}
    missing = stamps.keys() - present.keys() - listed.keys()  # Reading a listed one reports it.
    left_out = missing | _second_names(present)
    at_hand = {path: stamp for path, stamp in stamps.items() if path not in left_out}
    return at_hand, missing - _deleted(missing, present, found.named)


def _deleted(missing: set[Path], present: Iterable[Path], named: list[Path]) -> set[Path]:
    """The missing images that are not just on an absent drive, or behind a closed door.

    A drive's mount point is either empty or absent. So the nearest folder that is left must still
    hold images, and whole folders count as deleted only from under one that the user has named.
    """
    if not missing:
        return set()
    own_folders = {path.parent for path in present}
    in_use = own_folders.union(*(folder.parents for folder in own_folders))
    named_folders = set(map(real_path, named))
    is_absent = cache(_is_absent)

    def is_deleted(image: Path) -> bool:
        left = next((folder for folder in image.parents if not is_absent(folder)), image.parent)
        was_walked = not named_folders.isdisjoint([left, *left.parents])
        return is_absent(image) and left in in_use and (left == image.parent or was_walked)

    return set(filter(is_deleted, missing))


def _is_absent(path: Path) -> bool:
    """Whether the system says that nothing has this name, as opposed to failing to tell."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _second_names(stamps: dict[Path, Stamp]) -> set[Path]:
    """Links to an image that is there under another name, as from another run."""
    counts = Counter(stamps.values())
    alike = [path for path, stamp in stamps.items() if counts[stamp] > 1]
    return set(alike) - set(find_images(alike)) if alike else set()
