"""YOLO: a text file an image, with a row ``class cx cy width height`` in fractions of its size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from subwindow._util.files import read_text
from subwindow.datasets.annotations import (
    MAX_MARKUP_BYTES,
    Annotation,
    Mark,
    blaming,
    class_name,
    enclose,
    number,
)
from subwindow.datasets.documents import read_yaml
from subwindow.datasets.matching import ImagePool, shared_depth

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_ROW = re.compile(rb"\W*\d+(\s+[-+.\deE]+){4}")


@dataclass(frozen=True)
class Config:
    """A dataset's YAML, or the plain list of names that stands in for it."""

    path: Path
    names: dict[int, str]
    fields: dict[str, Any]


def find_configs(files: Sequence[Path]) -> list[Config]:
    """The YAML files that name classes, or failing those the lists of names."""
    documents = {
        path: read_yaml(path) for path in files if path.suffix.lower() in (".yaml", ".yml")
    }
    configs = [
        Config(path, _yaml_names(document["names"], path), document)
        for path, document in documents.items()
        if isinstance(document, dict) and "names" in document
    ]
    return configs or [
        Config(path, _listed_names(path), {}) for path in files if _lists_names(path)
    ]


def read(files: Sequence[Path], configs: Sequence[Config], pool: ImagePool) -> list[Annotation]:
    """The annotations in those of `files` that are label files."""

    @cache
    def nearest(folder: Path) -> tuple[Config | None, list[str]]:
        if not configs:
            return None, []
        config = max(configs, key=lambda c: (shared_depth(c.path, folder), -len(c.path.parts)))
        return config, list(config.names.values())

    annotations = []
    for path in files:
        if path.suffix.lower() == ".txt" and _is_label_file(path, pool):
            config, declared = nearest(path.parent)
            marks = _marks(path, config)
            annotations.append(
                Annotation(path, "", marks, relative=True, sidecar=True, declared=declared)
            )
    if not configs:
        numbers = sorted({mark.label for each in annotations for mark in each.marks}, key=int)
        for annotation in annotations:
            annotation.declared = numbers
    return annotations


def _lists_names(path: Path) -> bool:
    return path.name.lower() in _NAME_LISTS or path.suffix.lower() == ".names"


def _listed_names(path: Path) -> dict[int, str]:
    lines = filter(str.strip, read_text(path, MAX_MARKUP_BYTES).splitlines())
    with blaming(path):
        return dict(enumerate(map(class_name, lines)))


def _yaml_names(names: Any, path: Path) -> dict[int, str]:
    with blaming(path):
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return dict(sorted((int(number(index)), class_name(name)) for index, name in pairs))


def _is_label_file(path: Path, pool: ImagePool) -> bool:
    if _lists_names(path):
        return False
    if pool.has_namesake(path):
        return True
    with path.open("rb") as file:
        return bool(_ROW.match(file.read(200)))


def _marks(path: Path, config: Config | None) -> list[Mark]:
    marks = []
    for line, row in enumerate(read_text(path, MAX_MARKUP_BYTES).splitlines(), start=1):
        if cells := row.partition("#")[0].split():
            with blaming(f"{path}, line {line}"):
                marks.append(_mark([number(cell) for cell in cells], config))
    return list(dict.fromkeys(marks))  # YOLO's own trainers drop repeated rows too


def _mark(row: list[float], config: Config | None) -> Mark:
    index, *values = row
    if index < 0 or not index.is_integer():
        raise ValueError(f"the class must be a whole number from 0, but is {index:g}")
    if config and index not in config.names:
        raise ValueError(
            f"class {index:g} is not among the {len(config.names)} names in {config.path.name}"
        )
    # After a box may come a confidence, or the keypoints of a pose dataset.
    if len(values) in (4, 5) or (len(values) > 5 and config and "kpt_shape" in config.fields):
        x, y, width, height = values = values[:4]
        corners = enclose([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
    elif len(values) >= 6:
        corners = enclose(values)
    else:
        raise ValueError(
            f"expected a class and 4 numbers or a polygon, but found {len(row)} values"
        )
    if (extreme := max(values, key=abs)) > 1.5 or extreme < -1.5:
        raise ValueError(f"{extreme:g} is not a fraction of the image's size, from 0 to 1")
    return Mark(config.names[int(index)] if config else str(int(index)), corners)
