"""Recognising the annotation format among a dataset's files."""

from collections.abc import Sequence
from pathlib import Path

from subwindow.datasets import coco, cvat, label_studio, labelme, table, voc, yolo
from subwindow.datasets.annotations import Annotation, blaming
from subwindow.datasets.documents import read_json, read_xml
from subwindow.datasets.matching import ImagePool

_DOCUMENTS = (
    (".xml", read_xml, (voc, cvat)),
    (".json", read_json, (coco, labelme, label_studio)),
)


def read_annotations(
    files: Sequence[Path], configs: Sequence[yolo.Config], pool: ImagePool
) -> list[Annotation]:
    """The annotations in those of `files` that are of a known format.

    Datasets often hold the same labels in several formats. The richest is taken: XML, then
    JSON, then YOLO's text, then CSV.
    """
    for suffix, parse, formats in _DOCUMENTS:
        annotations = []
        for path in _ending_in(files, suffix):
            document = parse(path)
            for candidate in formats:
                if candidate.recognises(document):
                    with blaming(path):
                        annotations += candidate.read(document, path)
        if annotations:
            return annotations
    if annotations := yolo.read(files, configs, pool):
        return annotations
    tables = _ending_in(files, *table.SUFFIXES)
    return [annotation for path in tables for annotation in table.read(path) or []]


def _ending_in(files: Sequence[Path], *suffixes: str) -> list[Path]:
    return [path for path in files if path.suffix.lower() in suffixes]
