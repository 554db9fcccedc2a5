"""The index file: an inverted file in safetensors' layout, which is mapped and never loaded."""

import json
import mmap
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file

from subwindow._util.files import PathLike, replacing
from subwindow._util.journal import Stamp
from subwindow.retrieval.codebook import WORDS, Codebook
from subwindow.retrieval.likeness import THUMBNAIL_SIDE
from subwindow.retrieval.postings import POSTING, Postings, as_pairs, checksum

FORMAT = "subwindow-index"
VERSION = 1
MAX_IMAGES = 2_000_000  # Postings are counted in 32 bits.
MAX_HEADER_BYTES = 2**16
WORDS_AT_ONCE = 256
THUMBNAIL_SHAPE = THUMBNAIL_SIDE, THUMBNAIL_SIDE
CHECKED_WHEN_READ = {"postings", "checksums", "thumbnails"}  # Opening must not read it all.
DTYPES = {"U8": "u1", "U16": "<u2", "U32": "<u4", "U64": "<u8", "I64": "<i8", "F32": "<f4"}

Arrays = dict[str, NDArray[Any]]
Run = tuple[NDArray[np.integer], Postings]  # Words in rising order, and a posting for each.


class Entry(NamedTuple):
    """What is known of an indexed image."""

    stamp: Stamp
    size: tuple[int, int]
    thumbnail: bytes


class Store:
    """An index file, open for reading. Word w has ``postings[starts[w] : starts[w + 1]]``."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise FileNotFoundError(f"{path} does not exist; make it with `subwindow index`")
        if not is_index(self.path):
            raise ValueError(f"{path} is not a subwindow index, or its beginning is damaged")
        try:
            metadata, arrays = _map(self.path, mmap.ACCESS_READ)
            version = int(metadata["version"])
            whole = version > VERSION or _is_whole(metadata, arrays)
        except (ValueError, KeyError, TypeError):
            whole = False
        if not whole:
            raise self.damaged()
        if version > VERSION:
            raise ValueError(
                f"{path} has index format {version}, and this release reads up to {VERSION}; "
                "upgrade subwindow"
            )
        self.settings: dict[str, Any] = json.loads(metadata["settings"])
        self.codebook = Codebook(*(arrays[name] for name in Codebook._fields))
        self.postings: Postings = arrays["postings"].reshape(-1).view(POSTING)
        self.starts = arrays["starts"]
        self._arrays = arrays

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
        return ValueError(f"{self.path} is damaged; delete it and run `subwindow index` again")


def is_index(path: Path) -> bool:
    """Whether a file begins as an index does, whatever its version and the state of the rest."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(MAX_HEADER_BYTES)
    return start[8:9] == b"{" and f'"{FORMAT}"'.encode() in start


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
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {"format": FORMAT, "version": str(VERSION), "settings": json.dumps(settings)}
    metadata["crc32"] = _crc32(metadata["settings"], arrays)
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from None
        _place(runs(), _map(draft, mmap.ACCESS_WRITE)[1])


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


def _map(path: Path, access: int) -> tuple[dict[str, str], Arrays]:
    """The metadata and arrays of a safetensors file. Its own library would copy the arrays."""
    with path.open("rb" if access == mmap.ACCESS_READ else "r+b") as file:
        content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=access), np.uint8)
    body = 8 + min(int.from_bytes(content[:8], "little"), MAX_HEADER_BYTES)
    header = json.loads(content[8:body].tobytes())
    metadata = header.pop("__metadata__")
    return metadata, {
        name: content[body:][slice(*spec["data_offsets"])]
        .view(DTYPES[spec["dtype"]])
        .reshape(spec["shape"])
        for name, spec in header.items()
        if int(metadata["version"]) <= VERSION
    }


def _is_whole(metadata: dict[str, str], arrays: Arrays) -> bool:
    starts = arrays["starts"]
    return (
        metadata["crc32"] == _crc32(metadata["settings"], arrays)
        and starts.shape == (WORDS + 1,)
        and bool(np.all(starts[:-1] <= starts[1:]))
        and arrays["postings"].shape == (starts[-1], 2)
        and arrays["checksums"].shape == (WORDS,)
        and arrays["thumbnails"].shape == (len(arrays["sizes"]), *THUMBNAIL_SHAPE)
    )


def _crc32(settings: str, arrays: Arrays) -> str:
    crc = zlib.crc32(settings.encode())
    for name in sorted(arrays.keys() - CHECKED_WHEN_READ):
        array = arrays[name]
        crc = zlib.crc32(
            array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        )
    return str(crc)
