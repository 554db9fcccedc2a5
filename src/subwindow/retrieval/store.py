"""The index file: an inverted file in safetensors' layout, which is mapped and never loaded."""

import os
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from subwindow._util.container import Arrays, Content, Mapped
from subwindow._util.files import PathLike
from subwindow._util.journal import Stamp
from subwindow._util.listing import real_path
from subwindow.retrieval import version1
from subwindow.retrieval.codebook import WORDS, Codebook
from subwindow.retrieval.mapping import SharedMap, unmapped
from subwindow.retrieval.postings import POSTING, Postings, as_pairs, checksum

BULK = frozenset({"postings", "checksums", "thumbnails"})
INDEX = Mapped("index", "subwindow-index", 2, "subwindow index", BULK)
MAX_IMAGES = 2_000_000
WORDS_AT_ONCE = 256

Run = tuple[NDArray[np.integer], Postings]  # Words in rising order, and a posting for each.


class Entry(NamedTuple):
    """What is known of an indexed image."""

    stamp: Stamp
    file_crc: int
    size: tuple[int, int]
    thumbnail_crc: int
    thumbnail_length: int
    drawing: bool  # Whether it is one, or a screenshot.


COLUMNS = [f"{field}s" for field in Entry._fields]


class Store:
    """An index file, open for reading. Word w has ``postings[starts[w] : starts[w + 1]]``.

    All but the file's own update read it within ``with store.reading()``.
    """

    def __init__(self, path: PathLike) -> None:
        self.path, self.folder = Path(path), real_path(path).parent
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
    def starts(self) -> NDArray[np.int64]:
        return self._arrays["starts"]

    @property
    def sizes(self) -> NDArray[np.integer]:
        return self._arrays["sizes"]

    @property
    def home(self) -> str:
        """The folder in which the index was written."""
        return os.fsdecode(self._arrays["home"].tobytes())

    @property
    def _arrays(self) -> Arrays:
        return self._map.content.arrays

    def __len__(self) -> int:
        return len(self.sizes)

    def name(self, image: int) -> str:
        """The path of the image of that number, from `home`."""
        return os.fsdecode(self._part("path", image).tobytes())

    def entry(self, image: int) -> Entry:
        """What is known of the image of that number."""
        values = (self._arrays[column][image].tolist() for column in COLUMNS)
        return Entry._make(tuple(each) if isinstance(each, list) else each for each in values)

    def thumbnail(self, image: int) -> NDArray[np.uint8]:
        """The grey thumbnail of the image of that number."""
        stored = self.stored_thumbnail(image)
        if self._arrays["file_crcs"][image] == version1.NO_CRC:
            return stored.reshape(version1.THUMBNAIL_SHAPE)
        return np.asarray(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE), np.uint8)

    def stored_thumbnail(self, image: int) -> NDArray[np.uint8]:
        """A verified copy of its bytes."""
        stored = self._part("thumbnail", image).copy()
        if zlib.crc32(stored.data) != self._arrays["thumbnail_crcs"][image]:
            raise INDEX.damaged(self.path)
        return stored

    def verify(self, words: NDArray[np.integer], sums: NDArray[np.uint64]) -> None:
        """Raise unless the postings of these words add up to what they did when written."""
        if not np.array_equal(checksum(sums), self._arrays["checksums"][words]):
            raise INDEX.damaged(self.path)

    def runs(self) -> Iterator[Run]:
        """Yield copies of all the postings, verified, a few words at a time."""
        for words in np.arange(WORDS).reshape(-1, WORDS_AT_ONCE):
            starts = self.starts[words[0] : words[-1] + 2]
            postings = self.postings[starts[0] : starts[-1]].copy()
            running = np.pad(as_pairs(postings).cumsum(), (1, 0))
            self.verify(words, np.diff(running[2 * (starts - starts[0])]))
            yield np.repeat(words, np.diff(starts)), postings

    def _part(self, kind: str, image: int) -> NDArray[np.uint8]:
        start, stop = self._arrays[f"{kind}_starts"][image : image + 2]
        return self._arrays[f"{kind}s"][start:stop]


def write_store(
    path: PathLike,
    settings: Mapping[str, Any],
    codebook: Codebook,
    entries: Mapping[Path, Entry],
    runs: Callable[[], Iterable[Run]],
    thumbnails: Iterable[NDArray[np.uint8]],
) -> None:
    """Write an index atomically, by a counting sort: `runs` is read to count, then to place."""
    counts = np.zeros(WORDS, np.int64)
    for words, _ in runs():
        np.add.at(counts, words, 1)
    home, total = real_path(path).parent, counts.sum()
    names = [os.fsencode(_relative(image, home)) for image in entries]
    columns = zip(COLUMNS, zip(*entries.values(), strict=True), strict=True)
    arrays: Arrays = {name: np.array(column, np.int64) for name, column in columns}
    arrays |= {
        **codebook._asdict(),
        "home": np.frombuffer(os.fsencode(home), np.uint8),
        "paths": np.frombuffer(b"".join(names), np.uint8),
        "path_starts": _starts([*map(len, names)]),
        "counts": np.frombuffer(zlib.compress(counts.astype("<u4").data), np.uint8),
        # The bulk is filled in on disk, and untouched zeros take no memory.
        "thumbnails": np.zeros(arrays["thumbnail_lengths"].sum(), np.uint8),
        "checksums": np.zeros(WORDS, np.uint16),
        "postings": np.zeros((total, 2), np.uint64),
    }
    with ExitStack() as until_replaced, INDEX.writing(path, settings, arrays) as draft:
        try:
            _fill(_with_starts(INDEX.writable_arrays(draft)), runs(), thumbnails)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # Windows cannot delete a mapped draft.
            raise
        until_replaced.enter_context(unmapped(path))


def _relative(image: Path, home: Path) -> str:
    """With forward slashes, which every system reads. No path leads to another Windows drive."""
    return Path(os.path.relpath(image, home) if image.drive == home.drive else image).as_posix()


def _starts(lengths: ArrayLike) -> NDArray[np.int64]:
    return np.pad(np.cumsum(lengths, dtype=np.int64), (1, 0))


def _with_starts(arrays: Arrays) -> Arrays:
    """With where each word's postings begin, and each thumbnail."""
    starts = _starts(np.frombuffer(zlib.decompress(arrays["counts"].data), "<u4"))
    return arrays | {"starts": starts, "thumbnail_starts": _starts(arrays["thumbnail_lengths"])}


def _fill(arrays: Arrays, runs: Iterable[Run], thumbnails: Iterable[NDArray[np.uint8]]) -> None:
    for start, thumbnail in zip(arrays["thumbnail_starts"][:-1], thumbnails, strict=True):
        arrays["thumbnails"][start : start + thumbnail.size] = thumbnail
    stored = arrays["postings"].reshape(-1).view(POSTING)
    free = arrays["starts"][:-1].copy()
    sums = np.zeros(WORDS, np.uint64)
    for words, postings in runs:
        rank_in_word = np.arange(len(words)) - np.searchsorted(words, words)
        stored.put(free[words] + rank_in_word, postings)
        np.add.at(free, words, 1)
        np.add.at(sums, words, np.add(*as_pairs(postings).T))
    arrays["checksums"][:] = checksum(sums)


def _read(path: PathLike) -> Content:
    """The content in today's format, if the bulk has the shapes that the checked arrays imply."""
    content = INDEX.read(path)
    arrays = content.arrays
    with suppress(KeyError):
        arrays |= version1.migrated(arrays) if content.version == 1 else _with_starts(arrays)
        if (
            arrays["postings"].shape == (arrays["starts"][-1], 2)
            and arrays["checksums"].shape == (WORDS,)
            and arrays["thumbnails"].shape == (arrays["thumbnail_starts"][-1],)
        ):
            return content
    raise INDEX.damaged(path)
