"""Letting go of a mapped file while it is replaced, which Windows would refuse otherwise."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from weakref import WeakSet

from subwindow._util.container import Content
from subwindow._util.files import PathLike
from subwindow._util.listing import real_path

_all_maps: WeakSet["SharedMap"] = WeakSet()
_all_maps_lock = threading.Lock()


class SharedMap:
    """The content of a mapped file, which threads share, and which follows this process's updates.

    A view of its arrays keeps the file mapped, so none may outlive a `reading` block.
    """

    def __init__(self, read: Callable[[PathLike], Content], path: PathLike) -> None:
        self._read, self._path = read, real_path(path)
        self._entrance, self._idle, self._readers = threading.Lock(), threading.Condition(), 0
        self._map(path)
        with _all_maps_lock:
            _all_maps.add(self)

    def __reduce__(self) -> tuple[type["SharedMap"], tuple[Callable[[PathLike], Content], Path]]:
        return SharedMap, (self._read, self._path)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep the content as it is. Any number of threads may, but none twice over."""
        with self._entrance, self._idle:
            self._readers += 1
        try:
            yield
        finally:
            with self._idle:
                self._readers -= 1
                self._idle.notify_all()

    def _map(self, path: PathLike) -> None:
        self.content = self._read(path)
        self._status = self._path.stat()

    def _is_of(self, path: Path) -> bool:
        return path == self._path and path.exists() and os.path.samestat(self._status, path.stat())

    @contextmanager
    def _released(self) -> Iterator[None]:
        with self._entrance, self._idle:
            self._idle.wait_for(lambda: not self._readers)
            del self.content
            try:
                yield
            finally:
                self._map(self._path)


@contextmanager
def unmapped(path: PathLike) -> Iterator[None]:
    """Wait for the readers of a file and unmap it; afterwards, map what is then in its place."""
    path = real_path(path)
    with _all_maps_lock:
        maps = list(_all_maps)
    with ExitStack() as released:
        for each in maps:
            if each._is_of(path):
                released.enter_context(each._released())
        yield
