"""A folder's labels: those that it came with, under those that the page saves."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from subwindow.datasets.annotations import Annotation
from subwindow.datasets.edits import (
    LABELS_FOLDER,
    edit_file,
    is_edit,
    read_edit,
    read_edits,
    write_edit,
)
from subwindow.datasets.placing import to_sample
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.sidecars import Sidecars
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
    reading : Future
        Of all the folder's labels. The store waits for it for `patience` seconds, or to the end.
        Until it is done, only the pictures that were opened are tallied.
    """

    def __init__(self, pictures: Pictures, patience: float | None = None) -> None:
        self.pictures, self.revision = pictures, 1
        self._lock = threading.RLock()
        self._tallies: dict[int, Tally] = {}
        self._counts: Counter[str] = Counter()
        self._classes = self._saved_classes()
        self._sidecars = Sidecars(pictures.folder, pictures.files)
        reader = ThreadPoolExecutor(1)
        # Two jobs, as a change may wait for the first while it has the lock that the second needs.
        self._survey = reader.submit(Survey.of, pictures.folder, pictures.paths)
        self.reading = reader.submit(self._tally_all)
        with suppress(TimeoutError):
            self.reading.result(patience)

    @property
    def survey(self) -> Survey:
        """The labels that the folder came with, once they are all read and tallied."""
        self.reading.result()
        return self._survey.result()

    def has_edits(self) -> bool:
        """Whether the page has saved any picture's labels here, in this run or an earlier one."""
        is_edited = (not each.imported for each in self.tallies().values())
        return any(map(is_edit, self.pictures.files)) or any(is_edited)

    def labels(self, number: int) -> Labels:
        """A picture's labels. Raises ValueError if it, or its edit, cannot be read."""
        return self.labels_and_remark(number)[0]

    def labels_and_remark(self, number: int) -> tuple[Labels, str | None]:
        """A picture's labels, and the reason if training passes them over."""
        path, size = self.pictures.paths[number], self.pictures.size(number)
        edit = read_edit(path)
        found, remark = self._early(number, edit) or self._surveyed(path, edit)
        if not found:
            return Labels(size), remark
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
        self.reading.result()
        with self._lock:
            self._classes.replace(None, name := self._classes.spelling(name))
            return name

    def remove_class(self, name: str) -> None:
        """Remove a class that has no box."""
        self.reading.result()
        with self._lock:
            if self._counts[name]:
                raise ValueError(f"{name} still has boxes; delete them, or rename the class")
            self._classes.replace(name, None)

    def rename_class(self, old: str, new: str) -> str:
        """Rename a class in every picture, and return the name. One that exists merges the two."""
        self.reading.result()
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

    def is_complete(self, number: int, trust_imported: bool = True) -> bool:
        """Whether every object in a picture has a box, on the user's word or also on a file's."""
        tally = self._tallies.get(number)
        return tally is not None and tally.complete and (trust_imported or not tally.imported)

    def is_held_out(self, number: int) -> bool:
        """Whether a picture is known to be in a split that training does not read."""
        return self.reading.done() and self.pictures.paths[number] in self.survey.held_out

    def _early(self, number: int, edit: Annotation | None) -> tuple[Annotation, None] | None:
        """While the survey runs, the annotation in a picture's own file, if it has one."""
        if self._survey.done():
            return None
        if not (found := edit or self._sidecars.of(self.pictures.paths[number])):
            return None
        with self._lock:
            if number not in self._tallies:
                self.revision += 1
                self._tally(number, found, imported=not edit)
                self._classes.include(sorted(self._counts))
        return found, None

    def _surveyed(
        self, path: Path, edit: Annotation | None
    ) -> tuple[Annotation | None, str | None]:
        """A picture's annotation, and the reason if training passes it over."""
        survey = self._survey.result()
        found = edit or survey.labelled.get(path)
        if split := survey.held_out.get(path):
            return found, f"This picture is in the {split} split, so nothing is learned from it."
        if found and not edit and path in survey.unread:
            return found, (
                f"These labels are from {found.source.name}, which training passes over for this "
                "picture. They count once you edit them or mark the picture complete."
            )
        return found, None

    def _tally_all(self) -> None:
        labelled, edits = self._survey.result().labelled, read_edits(self.pictures.paths)
        with self._lock:
            self.revision += 1
            edited = {number for number, each in self._tallies.items() if not each.imported}
            for number, path in enumerate(self.pictures.paths):
                if number not in edited and (found := edits.get(path) or labelled.get(path)):
                    self._tally(number, found, imported=path not in edits)
            self._classes = self._saved_classes()
            self._classes.include(sorted(+self._counts))

    def _saved_classes(self) -> ClassList:
        return ClassList(self.pictures.inside(self.pictures.folder / LABELS_FOLDER / "classes.txt"))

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
