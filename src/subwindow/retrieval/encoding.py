"""From image files to postings, which wait in the journal until the index is written."""

import json
import logging
import pickle
import zlib
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from subwindow._util.container import Arrays
from subwindow._util.journal import Journal, Stamp, stamp_of
from subwindow._util.parallel import map_files, ordered_map
from subwindow._util.progress import track
from subwindow.retrieval.codebook import Codebook
from subwindow.retrieval.describing import Described, Describer
from subwindow.retrieval.freshness import file_crc
from subwindow.retrieval.postings import POSTING, as_pairs, pack, renumbered
from subwindow.retrieval.store import INDEX, Entry, Run, Store

SAMPLE_IMAGES = 48
SAMPLE_PER_IMAGE = 500
FEW_IMAGES = 16  # Words learned from fewer are learned again once the collection is...
OUTGROWN = 8  # ...this many times larger, when redoing the first few costs next to nothing.
SETTINGS = f"settings {INDEX.version}"  # So that no journal of another format is resumed.

Sampled = tuple[Path, Stamp, int, Described]  # The number is the checksum of the file.

log = logging.getLogger(__name__)


def is_outgrown(store: Store, images: int) -> bool:
    """Whether an index's words were learned from too few images to serve so many."""
    return bool(store.settings["learned_from"] < min(FEW_IMAGES, images / OUTGROWN))


class Encoding:
    """One run's work on the images. It begins with `use_words` or `learn_words`."""

    def __init__(self, describer: Describer, executor: Executor | None, journal: Journal) -> None:
        self._describer, self._executor, self._journal = describer, executor, journal

    def use_words(self, codebook: Codebook, settings: dict[str, Any]) -> None:
        """Encode with these words, and keep what an interrupted run encoded with the same."""
        self.codebook, self.settings = codebook, settings
        text = np.frombuffer(json.dumps(settings).encode(), np.uint8)
        self._journal.start(save({**codebook._asdict(), SETTINGS: text}))

    def learn_words(self, paths: list[Path]) -> None:
        """Learn the words from a sample of the images, which then count as done."""
        if self._resume():
            return
        rng = np.random.default_rng(0)
        with TemporaryFile() as spool:  # The descriptors of large images would take gigabytes.
            count = 0
            for sampled in self._sample([paths[i] for i in rng.permutation(len(paths))]):
                pickle.dump(sampled, spool)
                count += 1
            each = SAMPLE_PER_IMAGE * SAMPLE_IMAGES // max(count, 1)
            all_descriptors = (found.features.descriptors for *_, found in _unspooled(spool, count))
            parts = [rows[rng.permutation(len(rows))[:each]] for rows in all_descriptors]
            if not parts:  # A blank picture has no descriptors either, but it tells their length.
                parts = [self._describer.of_image(np.zeros((1, 1, 3), np.uint8)).descriptors]
            settings = {**self._describer.settings, "learned_from": count}
            self.use_words(Codebook.fit(np.concatenate(parts)), settings)
            for path, stamp, crc, described in _unspooled(spool, count):
                self._journal.put(path, stamp, _encode(self.codebook, crc, described))

    def encode(self, paths: list[Path]) -> dict[Path, Entry]:
        """The entries of those images that can be read. The others are named in the log."""
        if not paths:
            return {}
        work = partial(_encode_file, self._describer, self.codebook)
        results = map_files(work, paths, self._executor, self._journal)
        entries = {}
        for path, result in track(results, "Indexing", len(paths)):
            if result is not None and self._journal.get(path, stamp := stamp_of(path)):
                entries[path] = _entry(stamp, result)
            elif result is not None:
                log.warning("skipped: %s changed while it was read", path)
        return entries

    def run_of(self, path: Path, stamp: Stamp, image: int) -> Run:
        """The words and postings of an encoded image, which has that number in the index."""
        arrays = self._record(path, stamp)
        return arrays["words"], renumbered(arrays["postings"].reshape(-1).view(POSTING), image)

    def thumbnail_of(self, path: Path, stamp: Stamp) -> NDArray[np.uint8]:
        """The thumbnail of an encoded image."""
        return self._record(path, stamp)["thumbnail"]

    def _record(self, path: Path, stamp: Stamp) -> Arrays:
        if (result := self._journal.get(path, stamp)) is None:
            raise OSError(f"the record of {path} was damaged on disk; run this again")
        return load(result)

    def _resume(self) -> bool:
        """Use the words that an interrupted run learned, if it saw the images in the same way."""
        if (basis := self._journal.basis) is None or SETTINGS not in (arrays := load(basis)):
            return False
        settings = json.loads(arrays.pop(SETTINGS).tobytes())
        ours = {**self._describer.settings, "learned_from": settings["learned_from"]}
        if json.dumps(settings) != json.dumps(ours) or settings["learned_from"] < FEW_IMAGES:
            return False
        self.use_words(Codebook(**arrays), settings)
        return True

    def _sample(self, paths: list[Path]) -> Iterator[Sampled]:
        """The first images that have any features."""
        left, wanted = iter(paths), SAMPLE_IMAGES
        while stamps := {path: stamp_of(path) for path in islice(left, wanted)}:
            jobs = ordered_map(
                partial(_describe_if_useful, self._describer), stamps, self._executor
            )
            results = track(jobs, "Learning visual words", len(stamps))
            for found, (path, stamp) in zip(results, stamps.items(), strict=True):
                if found:
                    wanted -= 1
                    yield path, stamp, *found


def _unspooled(spool: IO[bytes], count: int) -> Iterator[Sampled]:
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count))


def _describe_if_useful(describer: Describer, path: Path) -> tuple[int, Described] | None:
    try:
        crc, described = file_crc(path), describer.of_file(path)
    except ValueError:
        return None  # It is named when its turn comes to be indexed.
    return (crc, described) if len(described.features.points) else None


def _encode_file(describer: Describer, codebook: Codebook, path: Path) -> bytes:
    return _encode(codebook, file_crc(path), describer.of_file(path))


def _encode(codebook: Codebook, crc: int, described: Described) -> bytes:
    features, size, thumbnail, is_drawn = described
    words, signatures = codebook.encode(features.descriptors)
    order = np.argsort(words, kind="stable")
    postings = as_pairs(pack(features, signatures, size)[order])
    image = {"facts": np.array([crc, *size, is_drawn]), "thumbnail": thumbnail}
    return save({**image, "words": words[order].astype(np.uint16), "postings": postings})


def _entry(stamp: Stamp, encoded: bytes) -> Entry:
    arrays = load(encoded)
    (crc, width, height, is_drawn), thumbnail = arrays["facts"].tolist(), arrays["thumbnail"]
    return Entry(stamp, crc, (width, height), zlib.crc32(thumbnail.data), len(thumbnail), is_drawn)
