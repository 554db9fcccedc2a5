"""Whether the images that a query finds are still what was indexed."""

import logging
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from subwindow._util.journal import stamp_of
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.store import Entry, Store
from subwindow.retrieval.thumbnails import thumbnail

PROBES = 32  # The images whose folders are looked for, to tell whether the collection is here.

log = logging.getLogger(__name__)


class Freshness:
    """Checks the results of one query against their files."""

    def __init__(self, store: Store, describer: Describer) -> None:
        self._store, self._describer = store, describer
        self._stale: list[Path] = []
        self._unchecked: list[Path] = []

    def admits(self, image: int) -> bool:
        """Whether the image of that number may be a result."""
        path = self._store.image_path(image)
        if self._is_unchanged(path, self._store.entry(image)):
            return True
        admitted = not _has_folder(path) and self._is_offline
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

    def _is_unchanged(self, path: Path, entry: Entry) -> bool:
        if (stamp := stamp_of(path)) == entry.stamp:
            return True
        if stamp[0] == entry.stamp[0]:  # Copying a file back gives it only a new time.
            with suppress(ValueError):
                pixels, size = self._describer.read(path)
                return (size, thumbnail(pixels).tobytes()) == (entry.size, entry.thumbnail)
        return False

    @cached_property
    def _is_offline(self) -> bool:
        """Whether the index is away from its whole collection, and serves as a catalogue."""
        probes = range(0, len(self._store), 1 + len(self._store) // PROBES)
        return not any(_has_folder(self._store.image_path(image)) for image in probes)


def _has_folder(image: Path) -> bool:
    return os.path.isdir(image.parent)  # noqa: PTH112 (Path's own method raises at a closed one)
