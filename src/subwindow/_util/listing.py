"""Listing the files under a folder, past whatever in it cannot be read."""

import logging
import os
from collections import deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

_SYSTEM_NAMES = frozenset(
    {
        "$recycle.bin",
        "@eadir",
        "__macosx",
        "desktop.ini",
        "lost+found",
        "system volume information",
        "thumbs.db",
    }
)

log = logging.getLogger(__name__)


@dataclass
class Listing:
    """What lies under a folder.

    Attributes
    ----------
    files : list of Path
        Sorted. A link to nothing is among them, so that reading it reports it.
    unreadable : dict
        The reason, for each closed folder, endless link, pipe and device.
    repeats : list of Path
        Links to a folder that is listed already, or that holds them.
    junk : list of Path
        Hidden and system files and folders.
    """

    files: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)
    repeats: list[Path] = field(default_factory=list)
    junk: list[Path] = field(default_factory=list)


def list_folder(top: Path) -> Listing:
    """List `top` and each folder under it once, by its own name in preference to a link's."""
    listing, pending, seen = Listing(), deque([top]), set()

    def add(path: Path, entry: os.DirEntry[str]) -> None:
        if is_junk(entry.name):
            listing.junk.append(path)
        elif entry.is_dir(follow_symlinks=False):
            pending.appendleft(path)
        elif entry.is_dir():
            is_loop = real_path(path.parent).is_relative_to(real_path(path))
            (listing.repeats if is_loop else pending).append(path)
        elif entry.is_file() or not path.exists():
            listing.files.append(path)
        else:
            listing.unreadable[path] = "it is a pipe or a device"

    while pending:
        folder = pending.popleft()
        if (real := real_path(folder)) in seen:
            listing.repeats.append(folder)
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            if folder == top:
                raise
            listing.unreadable[folder], entries = str(error.strerror), []
        for entry in entries:
            try:
                add(folder / entry.name, entry)
            except OSError as error:
                listing.unreadable[folder / entry.name] = str(error.strerror)
    listing.files.sort(key=lambda path: path.parts)
    return listing


def log_unreadable(reasons: Mapping[Path, str]) -> None:
    """Name each path that could not be read."""
    for path, reason in reasons.items():
        log.warning("skipped: %s cannot be read: %s", path, reason)


def file_identity(path: Path) -> Hashable:
    """What all the names of one file have in common."""
    try:
        status = path.stat()
    except OSError:
        return real_path(path)
    # Some network drives do not number their files.
    return status.st_dev, status.st_ino or real_path(path), status.st_size, status.st_mtime_ns


def each_once(paths: list[Path]) -> list[Path]:
    """The first path to each file, where its own name comes before any link's."""

    def is_linked(path: Path) -> bool:
        return real_path(path) != path.absolute()

    chosen: dict[Hashable, int] = {}
    for place, path in enumerate(paths):
        first = chosen.setdefault(identity := file_identity(path), place)
        if first != place and is_linked(paths[first]) and not is_linked(path):
            chosen[identity] = place
    return [paths[place] for place in sorted(chosen.values())]


def real_path(path: str | os.PathLike[str]) -> Path:
    """The path without links. Unlike `Path.resolve`, it leaves a loop for its user to report."""
    return Path(os.path.realpath(path))


def is_junk(name: str) -> bool:
    """Whether a file or folder is one that operating systems leave among users' own."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES
