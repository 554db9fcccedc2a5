"""Where an index's images are now: as near to it as they were, or left behind when it moved."""

import os
from functools import cached_property
from pathlib import Path

from subwindow._util.journal import stamp_of
from subwindow.retrieval.store import Store

PROBES = 32  # The images that are looked for, to tell where the collection is.


class Places:
    """The absolute paths of a store's images, for one query or update."""

    def __init__(self, store: Store) -> None:
        self._store, self._home, self._folder = store, store.home, str(store.folder)

    def __getitem__(self, image: int) -> Path:
        name = self._store.name(image)
        came_along = self.has_moved and (_ascent(name) in self._carried or self._is_near(image))
        start = self._folder if came_along else self._home
        return Path(os.path.normpath(os.path.join(start, name)))  # noqa: PTH118 (it is faster)

    def all(self) -> list[Path]:
        """In the order of the images' numbers."""
        return [self[image] for image in range(len(self._store))]

    @property
    def has_moved(self) -> bool:
        """Whether the index is not where it was written."""
        return self._folder != self._home

    @cached_property
    def is_offline(self) -> bool:
        """Whether the index is away from its whole collection, and serves as a catalogue."""
        return not any(has_folder(self[image]) for image in self._probes)

    @cached_property
    def _carried(self) -> set[int]:
        """The folders above the index that moved with it, each as the steps up to it.

        An image that is missing from one of them has vanished, although a copy stayed behind.
        """
        return {_ascent(self._store.name(image)) for image in self._probes if self._is_near(image)}

    @property
    def _probes(self) -> range:
        return range(0, len(self._store), 1 + len(self._store) // PROBES)

    def _is_near(self, image: int) -> bool:
        path = Path(self._folder, self._store.name(image))
        return stamp_of(path)[0] == self._store.entry(image).stamp[0]


def has_folder(image: Path) -> bool:
    """Whether the folder of an image is there."""
    return os.path.isdir(image.parent)  # noqa: PTH112 (Path's own method raises at a closed one)


def _ascent(name: str) -> int:
    return name.split("/").count("..")
