"""Making an index, and bringing one up to date."""

import json
import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from subwindow._util.files import PathLike
from subwindow._util.journal import Journal, Stamp, journal_for, stamp_of
from subwindow._util.parallel import map_files, ordered_map
from subwindow._util.progress import track
from subwindow.features.extractor import AnyExtractor, describe_extractor
from subwindow.images import find_images
from subwindow.retrieval.codebook import Codebook
from subwindow.retrieval.describing import Described, describe_file, describer
from subwindow.retrieval.postings import POSTING, as_pairs, pack
from subwindow.retrieval.store import MAX_IMAGES, Entry, Run, Store, write_store

SAMPLE_IMAGES = 48
SAMPLE_PER_IMAGE = 500
FEW_IMAGES = 16  # Words learned from fewer are learned again once the collection is...
OUTGROWN = 8  # ...this many times larger, when redoing the first few costs next to nothing.

Settings = dict[str, Any]

log = logging.getLogger(__name__)


def update_index(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    old: Store | None,
    extractor: AnyExtractor,
    executor: Executor | None,
) -> list[Path]:
    """Index `paths` and the `old` images that still exist. Returns the unreadable ones."""
    known = {old.image_path(image): old.entry(image) for image in range(len(old))} if old else {}
    stamps = _survey(paths, known)
    if old is not None and old.settings["learned_from"] < min(FEW_IMAGES, len(stamps) / OUTGROWN):
        old = None
    kept = {path for path, entry in known.items() if old and entry.stamp == stamps.get(path)}
    pending = [path for path in stamps if path not in kept]

    with journal_for(output) as journal:
        if old is None:
            codebook, settings = _resume(journal, extractor) or _learn(
                pending, extractor, executor, journal
            )
        else:
            codebook, settings = old.codebook, old.settings
            journal.start(_basis(codebook, settings))
        results = map_files(partial(_encode_file, extractor, codebook), pending, executor, journal)
        fresh = {
            path: _entry(stamps[path], result)
            for path, result in track(results, "Indexing", len(pending))
            if result is not None
        }
        entries = {p: fresh.get(p) or known[p] for p in stamps if p in fresh or p in kept}
        if old is None or entries != known:
            runs = partial(_runs, entries, kept, old, journal)
            write_store(output, settings, codebook, entries, runs)
    _report(output, entries, known)
    return [path for path in pending if path not in fresh]


def _survey(paths: PathLike | Iterable[PathLike], known: Iterable[Path]) -> dict[Path, Stamp]:
    """The images to hold, in order, each under one name however it was reached."""
    real_folder = cache(Path.resolve)
    named = [real_folder(path.parent) / path.name for path in find_images(paths)]
    stamps = {path: stamp_of(path) for path in [*filter(Path.exists, known), *named]}
    # An absent drive looks like a deleted collection, and must not cost the user the index.
    if not any(map(Path.exists, stamps)):
        raise ValueError(f"{named[0]} does not exist" if named else "found no images to index")
    if len(stamps) > MAX_IMAGES:
        raise ValueError(f"{len(stamps):,} images are over the limit of {MAX_IMAGES:,} an index")
    return stamps


def _learn(
    paths: list[Path], extractor: AnyExtractor, executor: Executor | None, journal: Journal
) -> tuple[Codebook, Settings]:
    """Learn the words from a sample of the images, which then count as done."""
    rng = np.random.default_rng(0)
    shuffled = (paths[i] for i in rng.permutation(len(paths)))
    sample: dict[Path, tuple[Stamp, Described]] = {}
    while wanted := {
        path: stamp_of(path) for path in islice(shuffled, SAMPLE_IMAGES - len(sample))
    }:
        jobs = ordered_map(partial(_describe_if_useful, extractor), wanted, executor)
        results = track(jobs, "Learning visual words", len(wanted))
        sample |= {p: (wanted[p], found) for found, p in zip(results, wanted, strict=True) if found}
    each = SAMPLE_PER_IMAGE * SAMPLE_IMAGES // max(len(sample), 1)
    parts = [rng.permutation(found.features.descriptors)[:each] for _, found in sample.values()]
    if not parts:  # A blank picture has no descriptors either, but it tells their length.
        parts = [describer(extractor).of_query(np.zeros((1, 1, 3), np.uint8)).descriptors]
    codebook = Codebook.fit(np.concatenate(parts))
    settings = {"extractor": describe_extractor(extractor), "learned_from": len(sample)}
    journal.start(_basis(codebook, settings))
    for path, (stamp, described) in sample.items():
        journal.put(path, stamp, _encode(codebook, described))
    return codebook, settings


def _resume(journal: Journal, extractor: AnyExtractor) -> tuple[Codebook, Settings] | None:
    """The words that an interrupted run learned, if it used the same features."""
    if (basis := journal.basis) is None:
        return None
    arrays = load(basis)
    settings = json.loads(arrays.pop("settings").tobytes())
    same = json.dumps(settings["extractor"]) == json.dumps(describe_extractor(extractor))
    if not same or settings["learned_from"] < FEW_IMAGES:
        return None
    journal.start(basis)
    return Codebook(**arrays), settings


def _basis(codebook: Codebook, settings: Settings) -> bytes:
    text = np.frombuffer(json.dumps(settings).encode(), np.uint8)
    return save({**codebook._asdict(), "settings": text})


def _describe_if_useful(extractor: AnyExtractor, path: Path) -> Described | None:
    try:
        described = describe_file(path, extractor)
    except ValueError:
        return None  # It is named when its turn comes to be indexed.
    return described if len(described.features.points) else None


def _encode_file(extractor: AnyExtractor, codebook: Codebook, path: Path) -> bytes:
    return _encode(codebook, describe_file(path, extractor))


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


def _runs(
    entries: dict[Path, Entry], kept: set[Path], old: Store | None, journal: Journal
) -> Iterator[Run]:
    """The postings of the kept images and then of the fresh ones, numbered as in `entries`."""
    numbers = {path: number for number, path in enumerate(entries)}
    if old is not None and kept:
        old_paths = map(old.image_path, range(len(old)))
        renumbered = np.array([numbers[path] if path in kept else -1 for path in old_paths])
        for words, postings in old.runs():
            postings["image"] = images = renumbered[postings["image"]]
            yield words[images >= 0], postings[images >= 0]
    for path, entry in entries.items():
        if path not in kept and (result := journal.get(path, entry.stamp)):
            arrays = load(result)
            postings = arrays["postings"].reshape(-1).view(POSTING).copy()
            postings["image"] = numbers[path]
            yield arrays["words"], postings


def _report(output: PathLike, entries: dict[Path, Entry], known: dict[Path, Entry]) -> None:
    log.info(
        "%s holds %d images: %d added, %d changed, %d dropped",
        output,
        len(entries),
        len(entries.keys() - known.keys()),
        sum(entry != known.get(path, entry) for path, entry in entries.items()),
        len(known.keys() - entries.keys()),
    )
