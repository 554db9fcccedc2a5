"""What the last training found, with the user's own labels in the pictures that are complete."""

import heapq
import json
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.files import file_hash, write_bytes
from subwindow.boxes import Detections
from subwindow.collection.counting import CountsTable
from subwindow.collection.objects import ObjectsTable
from subwindow.collection.output import Output
from subwindow.collection.results import ImageResult
from subwindow.datasets.annotations import blaming
from subwindow.datasets.documents import read_json
from subwindow.datasets.edits import RESULTS_FOLDER
from subwindow.images.pixel_size import PixelSize
from subwindow.labelling.score import doubt
from subwindow.labelling.store import Store

MODEL, COUNTS, OBJECTS = FILES = ("model.safetensors", "counts.csv", "objects.csv")
RUN, RUN_VERSION = "last-run.json", 1
REVIEWED = 12


@dataclass
class Run:
    """A model's findings in the folder, as `RUN` holds them.

    Attributes
    ----------
    classes : dict
        What each of the model's classes is called now.
    records : list of (name, status, record)
        The result of each file.
    messages : list of str
        What the commands would print, such as the held-out figures.
    hashes : dict
        Of the tables as they were written. One that differs holds somebody's work.
    """

    classes: dict[str, str]
    records: list[tuple[str, Any, list[Any]]]
    trust_imported: bool
    pixel_size: PixelSize | None
    messages: list[str]
    hashes: dict[str, int] = field(default_factory=dict)


class Summary(NamedTuple):
    """What the page shows of a run."""

    totals: dict[str, int]
    statuses: Counter[str]
    labelled: int  # pictures that are counted from their labels
    doubtful: list[tuple[int, Detections]]
    messages: list[str]
    problems: list[str]  # why a table is not up to date


class Results:
    """The files of the last run, which outlast the program."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.RLock()
        self._summaries: dict[int, Summary] = {}  # the latest, by the store's revision

    def file(self, name: str) -> Path:
        """Where one of `FILES` is written."""
        return self._store.pictures.inside(self._store.pictures.folder / RESULTS_FOLDER / name)

    def exist(self) -> bool:
        """Whether a run has been done."""
        return (self._store.pictures.folder / RESULTS_FOLDER / RUN).is_file()

    def check(self) -> None:
        """Refuse to replace a table that the user has added columns to."""
        for table in self._tables([], None):
            table.check([])

    def keep(self, run: Run) -> None:
        """Replace the last run, and its tables."""
        with self._lock:
            self.check()
            tables = (self.file(name) for name in (COUNTS, OBJECTS))
            run.hashes = {path.name: file_hash(path) for path in tables if path.exists()}
            self._summarise(run)

    def rename(self, old: str, new: str) -> None:
        """Note that a class has another name."""
        with self._lock, suppress(ValueError, OSError):  # `summary` tells of a damaged file.
            run = self._load()
            run.classes = {own: new if name == old else name for own, name in run.classes.items()}
            self._save(run)
            self._summaries = {}

    def summary(self) -> Summary:
        """Bring the tables up to date with the labels, and sum them up."""
        with self._lock:
            last = self._summaries.get(self._store.revision)
            if last and not last.problems and all(self.file(n).exists() for n in (COUNTS, OBJECTS)):
                return last
            return self._summarise(self._load())

    def _summarise(self, run: Run) -> Summary:
        self._store.reading.result()
        pictures, revision = self._store.pictures, self._store.revision
        numbers = {pictures.name(number): number for number in range(len(pictures))}
        results, unfinished, labelled = {}, [], 0
        for name, status, record in run.records:
            result = replace(ImageResult.from_record(record, run.classes), status=status)
            number = numbers.get(name)
            if number is not None and (own := self._own(number, run.trust_imported)) is not None:
                result, labelled = replace(result, found=own, status="ok"), labelled + 1
            elif number is not None and result.found is not None:
                unfinished.append((number, result.found))
            results[PurePath(name)] = result

        totals = Counter(dict.fromkeys(run.classes.values(), 0))
        for result in results.values():
            totals.update([] if result.found is None else result.found.label.tolist())
        problems = [
            problem
            for table in self._tables(list(totals), run.pixel_size)
            if (problem := _rewrite(table, results, run.hashes))
        ]
        self._save(run)
        statuses = Counter[str](result.status for result in results.values())
        doubtful = heapq.nlargest(REVIEWED, unfinished, key=lambda each: doubt(each[1]))
        summary = Summary(totals, statuses, labelled, doubtful, run.messages, problems)
        self._summaries = {revision: summary}
        return summary

    def _own(self, number: int, trust_imported: bool) -> Detections | None:
        """A picture's labels, if they give every object a box of its own."""
        if self._store.is_complete(number, trust_imported):
            with suppress(ValueError):  # The page tells of a damaged picture when it is opened.
                labels = self._store.labels(number).as_sample(self._store.pictures.paths[number])
                if labels.complete and not labels.crowd.any():
                    return Detections(labels.xyxy, np.ones(len(labels.xyxy)), labels.label)
        return None

    def _tables(self, classes: list[str], pixel_size: PixelSize | None) -> list[Output]:
        return [
            CountsTable(self.file(COUNTS), classes),
            ObjectsTable(self.file(OBJECTS), pixel_size),
        ]

    def _load(self) -> Run:
        fields = read_json(path := self.file(RUN))
        with blaming(path):
            if fields.pop("version") != RUN_VERSION:
                raise ValueError("a later release wrote it; upgrade subwindow, or train again")
            run = Run(**fields)
            return replace(run, pixel_size=run.pixel_size and PixelSize(*run.pixel_size))

    def _save(self, run: Run) -> None:
        write_bytes(self.file(RUN), json.dumps({"version": RUN_VERSION} | vars(run)).encode())


def _rewrite(
    table: Output, results: dict[PurePath, ImageResult], hashes: dict[str, int]
) -> str | None:
    """Write a table and note its hash, or return the reason for leaving it."""
    path = table.path
    try:
        if path.exists() and file_hash(path) != hashes.get(path.name):
            return f"{path.name} was edited, so it is left as it is. Rename it to get a new one."
        with table.writing() as write:
            for name, result in results.items():
                write(name, result)
        hashes[path.name] = file_hash(path)
    except OSError as error:  # as on Windows, while a spreadsheet has it open
        return f"{path.name} is not up to date: {error}."
    return None
