"""Whether an image's file is still what was indexed."""

import logging
import zlib
from contextlib import suppress
from pathlib import Path

from subwindow._util.journal import Stamp, stamp_of
from subwindow.retrieval import version1
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.places import Places, has_folder
from subwindow.retrieval.store import Entry, Store

CHUNK = 2**20

log = logging.getLogger(__name__)


def file_crc(path: Path) -> int:
    """The checksum of a file's bytes."""
    crc = 0
    try:
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                crc = zlib.crc32(chunk, crc)
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    return crc


def is_unchanged(path: Path, stamp: Stamp, entry: Entry, describer: Describer) -> bool:
    """Whether the file, which has that stamp now, holds what it did. A copy has a new time."""
    if stamp != entry.stamp and stamp[0] == entry.stamp[0]:
        with suppress(ValueError):
            if entry.file_crc == version1.NO_CRC:
                return version1.thumbnail_crc(path, describer) == entry.thumbnail_crc
            return file_crc(path) == entry.file_crc
    return stamp == entry.stamp


class Freshness:
    """Checks the results of one query against their files."""

    def __init__(self, store: Store, describer: Describer) -> None:
        self._store, self._describer, self.places = store, describer, Places(store)
        self._stale: list[Path] = []
        self._unchecked: list[Path] = []
        self._admitted: dict[int, bool] = {}

    def admits(self, image: int) -> bool:
        """Whether the image of that number may be a result."""
        if image not in self._admitted:
            self._admitted[image] = self._check(image)
        return self._admitted[image]

    def _check(self, image: int) -> bool:
        path = self.places[image]
        if is_unchanged(path, stamp_of(path), self._store.entry(image), self._describer):
            return True
        admitted = not has_folder(path) and self.places.is_offline
        (self._unchecked if admitted else self._stale).append(path)
        return admitted

    def report(self) -> None:
        """Say what was left out, or could not be checked."""
        if self._unchecked:
            log.warning("%s is absent, so results are as indexed", self._unchecked[0].parent)
        if self._stale:
            log.warning(
                "left out %d that changed or vanished since indexing, first %s; "
                "run `subwindow index` again",
                len(self._stale),
                self._stale[0],
            )
