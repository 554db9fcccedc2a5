"""The index file: an inverted file in safetensors' layout, which is mapped and never loaded."""

import os
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.container import Arrays, Content, Mapped
from subwindow._util.files import PathLike
from subwindow._util.journal import Stamp
from subwindow.retrieval.codebook import WORDS, Codebook
from subwindow.retrieval.mapping import SharedMap, unmapped
from subwindow.retrieval.postings import POSTING, Postings, as_pairs, checksum
from subwindow.retrieval.thumbnails import THUMBNAIL_SIDE

BULK = frozenset({"postings", "checksums", "thumbnails"})
INDEX = Mapped("index", "subwindow-index", 1, "subwindow index", BULK)
MAX_IMAGES = 2_000_000  # Postings are counted in 32 bits.
WORDS_AT_ONCE = 256
THUMBNAIL_SHAPE = THUMBNAIL_SIDE, THUMBNAIL_SIDE

Run = tuple[NDArray[np.integer], Postings]  # Words in rising order, and a posting for each.


class Entry(NamedTuple):
    """What is known of an indexed image."""

    stamp: Stamp
    size: tuple[int, int]
    thumbnail: bytes


class Store:
    """An index file, open for reading. Word w has ``postings[starts[w] : starts[w + 1]]``.

    All but the file's own update read it within ``with store.reading()``.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._map = SharedMap(_read, path)
        self.reading = self._map.reading

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._map.content.settings)

    @property
    def codebook(self) -> Codebook:
        return Codebook(*(self._arrays[name].copy() for name in Codebook._fields))

    @property
    def postings(self) -> Postings:
        return self._arrays["postings"].reshape(-1).view(POSTING)

    @property
    def starts(self) -> NDArray[np.uint32]:
        return self._arrays["starts"]

    @property
    def _arrays(self) -> Arrays:
        return self._map.content.arrays

    def __len__(self) -> int:
        return len(self._arrays["sizes"])

    def image_path(self, image: int) -> Path:
        """The absolute path of the image of that number."""
        start, stop = self._arrays["path_starts"][image : image + 2]
        return Path(os.fsdecode(self._arrays["paths"][start:stop].tobytes()))

    def entry(self, image: int) -> Entry:
        """What is known of the image of that number."""
        stamp, size = (tuple(self._arrays[name][image].tolist()) for name in ("stamps", "sizes"))
        thumbnail = self._arrays["thumbnails"][image].tobytes()
        if zlib.crc32(thumbnail) != self._arrays["thumbnail_crcs"][image]:
            raise self.damaged()
        return Entry(stamp, size, thumbnail)

    def verify(self, words: NDArray[np.integer], sums: NDArray[np.uint64]) -> None:
        """Raise unless the postings of these words add up to what they did when written."""
        if not np.array_equal(checksum(sums), self._arrays["checksums"][words]):
            raise self.damaged()

    def runs(self) -> Iterator[Run]:
        """Yield copies of all the postings, verified, a few words at a time."""
        for words in np.arange(WORDS).reshape(-1, WORDS_AT_ONCE):
            starts = self.starts[words[0] : words[-1] + 2]
            postings = self.postings[starts[0] : starts[-1]].copy()
            running = np.pad(as_pairs(postings).cumsum(), (1, 0))
            self.verify(words, np.diff(running[2 * (starts - starts[0])]))
            yield np.repeat(words, np.diff(starts)), postings

    def damaged(self) -> ValueError:
        """The error to raise when the file contradicts itself."""
        return INDEX.damaged(self.path)


def write_store(
    path: PathLike,
    settings: Mapping[str, Any],
    codebook: Codebook,
    entries: Mapping[Path, Entry],
    runs: Callable[[], Iterable[Run]],
) -> None:
    """Write an index atomically, by a counting sort: `runs` is read to count, then to place."""
    counts = np.zeros(WORDS, np.int64)
    for words, _ in runs():
        np.add.at(counts, words, 1)
    names = [os.fsencode(image) for image in entries]
    thumbnails = [entry.thumbnail for entry in entries.values()]
    arrays: Arrays = {
        **codebook._asdict(),
        "paths": np.frombuffer(b"".join(names), np.uint8),
        "path_starts": np.cumsum([0, *map(len, names)], dtype=np.int64),
        "stamps": np.array([entry.stamp for entry in entries.values()], np.int64).reshape(-1, 2),
        "sizes": np.array([entry.size for entry in entries.values()], np.uint32).reshape(-1, 2),
        "thumbnails": np.frombuffer(b"".join(thumbnails), np.uint8).reshape(-1, *THUMBNAIL_SHAPE),
        "thumbnail_crcs": np.array([*map(zlib.crc32, thumbnails)], np.uint32),
        "starts": np.pad(counts.cumsum(), (1, 0)).astype(np.uint32),
        "checksums": np.zeros(WORDS, np.uint16),
        "postings": np.zeros((counts.sum(), 2), np.uint64),  # Untouched zeros take no memory.
    }
    with ExitStack() as until_replaced, INDEX.writing(path, settings, arrays) as draft:
        try:
            _place(runs(), INDEX.writable_arrays(draft))
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # Windows cannot delete a mapped draft.
            raise
        until_replaced.enter_context(unmapped(path))


def _place(runs: Iterable[Run], arrays: Arrays) -> None:
    stored = arrays["postings"].reshape(-1).view(POSTING)
    free = arrays["starts"][:-1].astype(np.int64)
    sums = np.zeros(WORDS, np.uint64)
    for words, postings in runs:
        rank_in_word = np.arange(len(words)) - np.searchsorted(words, words)
        stored.put(free[words] + rank_in_word, postings)
        np.add.at(free, words, 1)
        np.add.at(sums, words, np.add(*as_pairs(postings).T))
    arrays["checksums"][:] = checksum(sums)


def _read(path: PathLike) -> Content:
    content = INDEX.read(path)
    if not _bulk_fits(content.arrays):
        raise INDEX.damaged(path)
    return content


def _bulk_fits(arrays: Arrays) -> bool:
    """Whether the arrays that opening does not check have the shapes that the others imply."""
    if not arrays.keys() >= BULK:
        return False
    starts = arrays["starts"]
    return (
        starts.shape == (WORDS + 1,)
        and bool(np.all(starts[:-1] <= starts[1:]))
        and arrays["postings"].shape == (starts[-1], 2)
        and arrays["checksums"].shape == (WORDS,)
        and arrays["thumbnails"].shape == (len(arrays["sizes"]), *THUMBNAIL_SHAPE)
    )
