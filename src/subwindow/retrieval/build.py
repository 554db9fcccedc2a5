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
    known = {old.image_path(image): old.entry(image) for image in range(len(old))} if old else {}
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
    pending = [path for path in stamps if path not in held or stamps[path] != held[path].stamp]
    fresh = encoding.encode(pending)
    entries = held | fresh
    if not entries:
        raise ValueError(f"none of the images can be read, so {output} is not written")
    if old is None or entries != known:
        runs = partial(_runs, entries, fresh, old, encoding)
        write_store(output, encoding.settings, encoding.codebook, entries, runs)
    _report(output, entries, known, away)
    return [*found.unreadable, *(path for path in pending if path not in fresh)]


def _runs(
    entries: dict[Path, Entry], fresh: dict[Path, Entry], old: Store | None, encoding: Encoding
) -> Iterator[Run]:
    """The postings of the kept images and then of the fresh ones, numbered as in `entries`."""
    numbers = {path: number for number, path in enumerate(entries)}
    if old is not None and len(fresh) < len(entries):
        old_paths = map(old.image_path, range(len(old)))
        renumbered = np.array([-1 if p in fresh else numbers.get(p, -1) for p in old_paths])
        for words, postings in old.runs():
            postings["image"] = images = renumbered[postings["image"]]
            yield words[images >= 0], postings[images >= 0]
    for path, entry in fresh.items():
        yield encoding.run_of(path, entry.stamp, numbers[path])


def _report(
    output: PathLike, entries: dict[Path, Entry], known: dict[Path, Entry], away: set[Path]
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
        sum(entry != known.get(path, entry) for path, entry in entries.items()),
        len(known.keys() - entries.keys()),
    )
