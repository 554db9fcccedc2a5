"""Detections as a file of COCO results."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from subwindow._util.files import appending
from subwindow.collection.output import Output, Write, refuse_sharing
from subwindow.collection.results import ImageResult
from subwindow.datasets.annotations import blaming
from subwindow.datasets.documents import read_json


class _Ids(NamedTuple):
    of_image: Callable[[PurePath], Any]
    of_class: dict[str, Any]


@dataclass(frozen=True)
class CocoResults(Output):
    """A JSON list with an entry for each box.

    Image and category ids are those of the COCO annotation file `ids`. Without one, an image's
    id is its name less the suffix (a number if it is all digits), and categories count from 1.
    An existing file that is not such a list of results is replaced only with `overwrite`.
    """

    classes: Sequence[str]
    ids: Path | None = None
    overwrite: bool = False

    title = "the COCO results"
    takes_clips = False

    def check(self, names: Sequence[PurePath]) -> None:
        if not self.overwrite and self.path.is_file() and not _holds_results(self.path):
            raise FileExistsError(
                f"{self.path} is not a file of results; choose another name for them"
            )
        refuse_sharing("the COCO id", ((name, repr(self._ids.of_image(name))) for name in names))

    @contextmanager
    def writing(self) -> Iterator[Write]:
        separator = ""

        def write(name: PurePath, result: ImageResult) -> None:
            nonlocal separator
            for entry in self._entries(name, result):
                append(f"{separator}\n{json.dumps(entry)}")
                separator = ","

        with appending(self.path) as append:
            append("[")
            yield write
            append("\n]\n")

    @cached_property
    def _ids(self) -> _Ids:
        return _own_ids(self.classes) if self.ids is None else _ids_from(self.ids, self.classes)

    def _entries(self, name: PurePath, result: ImageResult) -> Iterator[dict[str, Any]]:
        if (found := result.found) is None:
            return
        rows = zip(
            found.xyxy.tolist(), found.confidence.tolist(), found.label.tolist(), strict=True
        )
        for (x0, y0, x1, y1), confidence, label in rows:
            yield {
                "image_id": self._ids.of_image(name),
                "category_id": self._ids.of_class[label],
                "bbox": [round(side, 2) for side in (x0, y0, x1 - x0, y1 - y0)],
                "score": round(confidence, 6),
                "file_name": name.as_posix(),
                "category_name": label,
            }


def _holds_results(path: Path) -> bool:
    with path.open("rb") as file:
        start = b"".join(file.read(64).split())
    return start in (b"", b"[]") or start.startswith(b'[{"image_id"')


def _own_ids(classes: Sequence[str]) -> _Ids:
    def image_id(name: PurePath) -> int | str:
        stem = name.with_suffix("").as_posix()
        return int(stem) if stem.isdecimal() else stem

    return _Ids(image_id, {name: position for position, name in enumerate(classes, start=1)})


def _ids_from(path: Path, classes: Sequence[str]) -> _Ids:
    document = read_json(path)
    with blaming(path):
        categories = {each["name"]: each["id"] for each in document["categories"]}
        images = [(each["file_name"].replace("\\", "/"), each["id"]) for each in document["images"]]
    if missing := [name for name in classes if name not in categories]:
        raise ValueError(f"{path} has no category {missing[0]!r}")
    by_name: dict[str, dict[str, Any]] = {}
    for written, identity in images:
        by_name.setdefault(PurePath(written).name, {})[written] = identity

    def image_id(name: PurePath) -> Any:
        namesakes = by_name.get(name.name, {})
        if len(namesakes) == 1:
            return next(iter(namesakes.values()))
        if name.as_posix() not in namesakes:
            raise ValueError(f"{path} has {len(namesakes)} images named {name}, not one")
        return namesakes[name.as_posix()]

    return _Ids(image_id, categories)
