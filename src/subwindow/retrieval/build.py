"""Making an index, and bringing one up to date."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np

from subwindow._util.files import PathLike
from subwindow._util.journal import Journal
from subwindow.images.folders import ImageFiles
from subwindow.retrieval.describing import Describer
from subwindow.retrieval.encoding import Encoding, is_outgrown
from subwindow.retrieval.freshness import is_unchanged
from subwindow.retrieval.places import Places
from subwindow.retrieval.postings import images_of, renumbered
from subwindow.retrieval.store import MAX_IMAGES, Entry, Run, Store, write_store
from subwindow.retrieval.survey import survey

log = logging.getLogger(__name__)


def update_index(
    found: ImageFiles,
    output: PathLike,
    old: Store | None,
    describer: Describer,
    executor: Executor | None,
    journal: Journal,
) -> list[Path]:
    """Index the images `found`, and the `old` ones but for the deleted. Returns the unreadable."""
    was = {path: image for image, path in enumerate(Places(old).all())} if old else {}
    known = {path: old.entry(image) for path, image in was.items()} if old else {}
    stamps, away = survey(found, known)
    if (count := len(stamps) + len(away)) > MAX_IMAGES:
        raise ValueError(f"{count:,} images are over the limit of {MAX_IMAGES:,} an index")
    held = {path: entry for path, entry in known.items() if path in stamps or path in away}

    encoding = Encoding(describer, executor, journal)
    if old is None or (not away and is_outgrown(old, count)):
        encoding.learn_words(list(stamps))
        # New words would cost the index each image that cannot be read again just now.
        if len(encoding.encode(list(held))) == len(held):
            old, held = None, {}
    if old is not None:
        encoding.use_words(old.codebook, old.settings)
    pending = []
    for path, stamp in stamps.items():
        if path in held and is_unchanged(path, stamp, held[path], describer):
            held[path] = held[path]._replace(stamp=stamp)
        else:
            pending.append(path)
    fresh = encoding.encode(pending)
    entries = held | fresh
    if not entries:
        raise ValueError(f"none of the images can be read, so {output} is not written")
    if old is None or entries != known or Places(old).has_moved:
        kept = {path: was[path] for path in held if path not in fresh}
        runs = partial(_runs, entries, kept, old, encoding)
        thumbnails = (
            old.stored_thumbnail(kept[path])
            if old and path in kept
            else encoding.thumbnail_of(path, entry.stamp)
            for path, entry in entries.items()
        )
        write_store(output, encoding.settings, encoding.codebook, entries, runs, thumbnails)
    _report(output, entries, known, fresh, away)
    return [*found.unreadable, *(path for path in pending if path not in fresh)]


def _runs(
    entries: dict[Path, Entry], kept: dict[Path, int], old: Store | None, encoding: Encoding
) -> Iterator[Run]:
    """The postings of the images `kept` from `old`, then of the rest, numbered as in `entries`."""
    numbers = {path: number for number, path in enumerate(entries)}
    if old and kept:
        successors = np.full(len(old), -1)
        successors[[*kept.values()]] = [numbers[path] for path in kept]
        for words, postings in old.runs():
            images = successors[images_of(postings)]
            stays = images >= 0
            yield words[stays], renumbered(postings[stays], images[stays])
    for path, entry in entries.items():
        if path not in kept:
            yield encoding.run_of(path, entry.stamp, numbers[path])


def _report(
    output: PathLike,
    entries: dict[Path, Entry],
    known: dict[Path, Entry],
    fresh: dict[Path, Entry],
    away: set[Path],
) -> None:
    if away:
        log.warning(
            "kept %d whose folder is absent, empty or unreadable, first %s", len(away), min(away)
        )
    log.info(
        "%s holds %d images: %d added, %d changed, %d dropped",
        output,
        len(entries),
        len(entries.keys() - known.keys()),
        sum(entry.stamp != known.get(path, entry).stamp for path, entry in fresh.items()),
        len(known.keys() - entries.keys()),
    )
