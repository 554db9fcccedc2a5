"""A folder's labels: those that it came with, under those that the page saves."""

import threading
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from subwindow.datasets.annotations import Annotation
from subwindow.datasets.edits import LABELS_FOLDER, edit_file, read_edit, read_edits, write_edit
from subwindow.datasets.placing import to_sample
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.survey import Survey
from subwindow.labelling.classes import ClassList
from subwindow.labelling.labels import Labels
from subwindow.labelling.pictures import Pictures


class Tally(NamedTuple):
    """What the list of pictures shows of one, and the revision at which that last changed."""

    counts: Counter[str]
    complete: bool
    imported: bool  # from another tool, and not yet edited
    revision: int


class Store:
    """The files are the truth: each change reads its picture's file, and returns once it is saved.

    Attributes
    ----------
    revision : int
        Grows with every change.
    """

    def __init__(self, pictures: Pictures) -> None:
        self.pictures, self.revision = pictures, 1
        self.survey = Survey.of(pictures.folder, pictures.paths)
        self._lock = threading.RLock()
        self._tallies: dict[int, Tally] = {}
        self._counts: Counter[str] = Counter()
        edits = read_edits(pictures.paths)
        for number, path in enumerate(pictures.paths):
            if found := edits.get(path) or self.survey.labelled.get(path):
                self._tally(number, found, imported=path not in edits)
        self._classes = ClassList(pictures.inside(pictures.folder / LABELS_FOLDER / "classes.txt"))
        self._classes.include(sorted(self._counts))

    def labels(self, number: int) -> Labels:
        """A picture's labels. Raises ValueError if it, or its edit, cannot be read."""
        return self.labels_and_remark(number)[0]

    def labels_and_remark(self, number: int) -> tuple[Labels, str | None]:
        """A picture's labels, and the reason if training passes them over."""
        path, size = self.pictures.paths[number], self.pictures.size(number)
        edit, remark = read_edit(path), None
        if split := self.survey.held_out.get(path):
            remark = f"This picture is in the {split} split, so nothing is learned from it."
        if not (found := edit or self.survey.labelled.get(path)):
            return Labels(size), remark
        if path in self.survey.unread and not edit:
            remark = remark or (
                f"These labels are from {found.source.name}, which training passes over for this "
                "picture. They count once you edit them or mark the picture complete."
            )
        try:
            sample = to_sample(found, path, Remarks(most_named=0), size)
        except ValueError as error:
            return Labels(size), f"Its labels cannot be used: {error}."
        return Labels.of(sample, found.dismissed), remark

    def change(self, number: int, change: Any) -> None:
        """Apply one of the page's changes, as `Labels.changed` takes them."""
        with self._lock:
            self._save(number, self.labels(number).changed(change))

    def classes(self) -> dict[str, int]:
        """Each class, with its number of boxes."""
        with self._lock:
            return {name: self._counts[name] for name in self._classes.names}

    def add_class(self, name: str) -> str:
        """Add a class unless it exists, and return its name as the list spells it."""
        with self._lock:
            self._classes.replace(None, name := self._classes.spelling(name))
            return name

    def remove_class(self, name: str) -> None:
        """Remove a class that has no box."""
        with self._lock:
            if self._counts[name]:
                raise ValueError(f"{name} still has boxes; delete them, or rename the class")
            self._classes.replace(name, None)

    def rename_class(self, old: str, new: str) -> str:
        """Rename a class in every picture, and return the name. One that exists merges the two."""
        with self._lock:
            new = self._classes.spelling(new)
            renamed = {}
            for number in (n for n, each in self._tallies.items() if old in each.counts):
                with suppress(ValueError):  # Training leaves a damaged picture out too.
                    if (labels := self.labels(number)).boxes:
                        renamed[number] = labels.renamed(old, new)
            self._classes.replace(old, new)
            for number, labels in renamed.items():
                self._save(number, labels)
            return new

    def tallies(self, since: int = 0) -> dict[int, Tally]:
        """Of the pictures whose labels changed after a revision; by default all that have any."""
        with self._lock:
            if since >= self.revision:
                return {}
            return {number: each for number, each in self._tallies.items() if each.revision > since}

    def is_complete(self, number: int) -> bool:
        """Whether every object in a picture has a box."""
        return number in self._tallies and self._tallies[number].complete

    def is_held_out(self, number: int) -> bool:
        """Whether a picture is in a split that training does not read."""
        return self.pictures.paths[number] in self.survey.held_out

    def _save(self, number: int, labels: Labels) -> None:
        path = self.pictures.paths[number]
        edit = Annotation(self.pictures.inside(edit_file(path)), "", [*labels.boxes], labels.size)
        edit.complete, edit.dismissed = labels.complete, [*labels.dismissed]
        write_edit(path, edit)
        self.revision += 1
        self._tally(number, edit, imported=False)
        self._classes.include(box.label for box in labels.boxes)

    def _tally(self, number: int, found: Annotation, imported: bool) -> None:
        counts = Counter(box.label for box in found.boxes)
        if earlier := self._tallies.get(number):
            self._counts.subtract(earlier.counts)
        self._counts.update(counts)
        self._tallies[number] = Tally(counts, found.complete, imported, self.revision)
