"""What the labelling page saves: a labelme file for each edited image, in a folder beside it.

No file of the user's is ever written. An image's edit holds all its boxes, and stands before any
other annotation of it.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

from subwindow._util.files import write_bytes
from subwindow.datasets import labelme
from subwindow.datasets.annotations import Annotation, blaming
from subwindow.datasets.documents import read_json

LABELS_FOLDER, RESULTS_FOLDER = "subwindow-labels", "subwindow-results"
OWN_FOLDERS = frozenset({LABELS_FOLDER, RESULTS_FOLDER})


def is_edit(path: Path) -> bool:
    """Whether a file is named and placed as those that the page saves."""
    return path.parts[-2:-1] == (LABELS_FOLDER,) and path.suffix == ".json"


def read_edit(image: Path) -> Annotation | None:
    """An image's edit, if it has one."""
    for path in reversed(_places(image)):
        if os.path.isfile(path):  # noqa: PTH113
            edit = _read(path)
            is_ours = edit.image.startswith("../")  # and so any backslash is part of the name
            owner = image.parent / (Path if is_ours else PureWindowsPath)(edit.image).name
            # Images such as a.jpg and a.png share a stem. A name that is gone was changed.
            if not owner.is_file() or owner.samefile(image):
                return edit
    return None


def read_edits(images: Iterable[Path]) -> dict[Path, Annotation]:
    """The edits of those images that have one."""

    @cache
    def saved_in(folder: str) -> set[str]:
        return {path.stem.casefold() for path in Path(folder, LABELS_FOLDER).glob("*.json")}

    def may_have_one(image: Path) -> bool:
        saved = saved_in(os.path.dirname(image))  # noqa: PTH120
        return bool(saved) and not saved.isdisjoint(map(str.casefold, (image.stem, image.name)))

    return {image: edit for image in filter(may_have_one, images) if (edit := read_edit(image))}


def edit_file(image: Path) -> Path:
    """Where an image's edit is, or is to be. labelme looks for it by the image's stem."""
    if edit := read_edit(image):
        return edit.source
    for path in _places(image):
        if not path.exists():
            return path
    raise ValueError(f"{path} holds the labels of another image; rename {image.name}")


def write_edit(image: Path, edit: Annotation) -> None:
    """Save to `edit.source`.

    A copy of that file is kept if another tool has added to it, or if it is for another size of
    image, as after a crop or a turn.
    """
    path = edit.source
    earlier = replace(_read(path), stated_size=edit.stated_size) if path.exists() else None
    if earlier and read_json(path) != labelme.as_document(earlier):
        write_bytes(path.with_suffix(f".{path.stat().st_mtime_ns}.bak"), path.read_bytes())
    document = labelme.as_document(replace(edit, image=f"../{image.name}"))
    write_bytes(path, json.dumps(document, indent=1).encode())


def _places(image: Path) -> list[Path]:
    return [image.parent / LABELS_FOLDER / f"{name}.json" for name in (image.stem, image.name)]


def _read(path: Path) -> Annotation:
    document = read_json(path)
    with blaming(path):
        return replace(labelme.read(document, path)[0], sidecar=False)
