"""From image files to postings, which wait in the journal until the index is written."""

import json
import logging
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from subwindow._util.journal import Journal, Stamp, stamp_of
from subwindow._util.parallel import map_files, ordered_map
from subwindow._util.progress import track
from subwindow.retrieval.codebook import Codebook
from subwindow.retrieval.describing import Described, Describer
from subwindow.retrieval.postings import POSTING, as_pairs, pack
from subwindow.retrieval.store import Entry, Run, Store

SAMPLE_IMAGES = 48
SAMPLE_PER_IMAGE = 500
FEW_IMAGES = 16  # Words learned from fewer are learned again once the collection is...
OUTGROWN = 8  # ...this many times larger, when redoing the first few costs next to nothing.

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
        self._journal.start(save({**codebook._asdict(), "settings": text}))

    def learn_words(self, paths: list[Path]) -> None:
        """Learn the words from a sample of the images, which then count as done."""
        if self._resume():
            return
        rng = np.random.default_rng(0)
        sample = self._sample([paths[i] for i in rng.permutation(len(paths))])
        each = SAMPLE_PER_IMAGE * SAMPLE_IMAGES // max(len(sample), 1)
        parts = [rng.permutation(found.features.descriptors)[:each] for _, found in sample.values()]
        if not parts:  # A blank picture has no descriptors either, but it tells their length.
            parts = [self._describer.of_query(np.zeros((1, 1, 3), np.uint8)).descriptors]
        settings = {**self._describer.settings, "learned_from": len(sample)}
        self.use_words(Codebook.fit(np.concatenate(parts)), settings)
        for path, (stamp, described) in sample.items():
            self._journal.put(path, stamp, _encode(self.codebook, described))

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
        if (result := self._journal.get(path, stamp)) is None:
            raise OSError(f"the record of {path} was damaged on disk; run this again")
        arrays = load(result)
        postings = arrays["postings"].reshape(-1).view(POSTING).copy()
        postings["image"] = image
        return arrays["words"], postings

    def _resume(self) -> bool:
        """Use the words that an interrupted run learned, if it saw the images in the same way."""
        if (basis := self._journal.basis) is None:
            return False
        arrays = load(basis)
        settings = json.loads(arrays.pop("settings").tobytes())
        ours = {**self._describer.settings, "learned_from": settings["learned_from"]}
        if json.dumps(settings) != json.dumps(ours) or settings["learned_from"] < FEW_IMAGES:
            return False
        self.use_words(Codebook(**arrays), settings)
        return True

    def _sample(self, paths: list[Path]) -> dict[Path, tuple[Stamp, Described]]:
        """The first images that have any features."""
        left = iter(paths)
        sample: dict[Path, tuple[Stamp, Described]] = {}
        while stamps := {
            path: stamp_of(path) for path in islice(left, SAMPLE_IMAGES - len(sample))
        }:
            jobs = ordered_map(
                partial(_describe_if_useful, self._describer), stamps, self._executor
            )
            results = track(jobs, "Learning visual words", len(stamps))
            for found, (path, stamp) in zip(results, stamps.items(), strict=True):
                if found:
                    sample[path] = stamp, found
        return sample


def _describe_if_useful(describer: Describer, path: Path) -> Described | None:
    try:
        described = describer.of_file(path)
    except ValueError:
        return None  # It is named when its turn comes to be indexed.
    return described if len(described.features.points) else None


def _encode_file(describer: Describer, codebook: Codebook, path: Path) -> bytes:
    return _encode(codebook, describer.of_file(path))


def _encode(codebook: Codebook, described: Described) -> bytes:
    features, size, thumbnail = described
    nearest, signatures = codebook.encode(features.descriptors)
    words = nearest[:, 0]
    order = np.argsort(words, kind="stable")
    postings = as_pairs(pack(features, signatures[:, 0], size)[order])
    image = {"size": np.array(size), "thumbnail": thumbnail}
    return save({**image, "words": words[order].astype(np.uint16), "postings": postings})


def _entry(stamp: Stamp, encoded: bytes) -> Entry:
    arrays = load(encoded)
    return Entry(stamp, tuple(arrays["size"].tolist()), arrays["thumbnail"].tobytes())
