"""Recognising the annotation format among a dataset's files, and parsing each file once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from subwindow.datasets import coco, cvat, label_studio, labelme, table, voc, yolo
from subwindow.datasets.annotations import Annotation, blaming
from subwindow.datasets.documents import read_json, read_xml
from subwindow.datasets.lookup import ImagePool
from subwindow.datasets.yolo_config import Config

_DOCUMENTS = {
    ".xml": (read_xml, (voc, cvat)),
    ".json": (read_json, (coco, labelme, label_studio)),
}


class AnnotationReader:
    """Reads annotation files, and remembers what each holds or what is wrong with it."""

    def __init__(self, configs: Sequence[Config]) -> None:
        self._configs = configs
        self._parsed: dict[Path, list[Annotation] | ValueError] = {c.path: [] for c in configs}

    def read(self, path: Path) -> list[Annotation]:
        """The annotations in an XML, JSON or CSV file; none if its format is unknown."""
        if path not in self._parsed:
            try:
                self._parsed[path] = _parse(path)
            except ValueError as error:
                self._parsed[path] = error
        if isinstance(outcome := self._parsed[path], ValueError):
            raise outcome
        return outcome

    def peek(self, path: Path) -> list[Annotation]:
        """Like `read`, for a file whose faults do not matter unless it is read in earnest."""
        with suppress(ValueError):
            return self.read(path)
        return []

    def by_format(self, files: Sequence[Path], pool: ImagePool) -> Iterator[list[Annotation]]:
        """The annotations in each format that `files` hold: XML, JSON, YOLO's text, then CSV.

        Datasets often hold the same labels in several. Only the first, the richest, must be sound.
        """

        def ending_in(*suffixes: str) -> Callable[[], list[Annotation]]:
            paths = [path for path in files if path.suffix.lower() in suffixes]
            return lambda: [annotation for path in paths for annotation in self.read(path)]

        def texts() -> list[Annotation]:
            return yolo.read(files, self._configs, pool)

        is_first = True
        for read in (ending_in(".xml"), ending_in(".json"), texts, ending_in(*table.SUFFIXES)):
            with suppress(*() if is_first else (ValueError,)):
                if annotations := read():
                    is_first = False
                    yield annotations


def _parse(path: Path) -> list[Annotation]:
    if path.suffix.lower() in table.SUFFIXES:
        return table.read(path)
    if path.suffix.lower() in _DOCUMENTS:
        parse, formats = _DOCUMENTS[path.suffix.lower()]
        document = parse(path)
        for candidate in formats:
            if candidate.recognises(document):
                with blaming(path):
                    return list(candidate.read(document, path))
    return []
