"""Detections written, an image at a time, as COCO results or YOLO labels."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from subwindow._util.files import PathLike, replacing, walk
from subwindow.boxes import Detections
from subwindow.datasets.annotations import blaming
from subwindow.datasets.documents import read_json

# Takes an image's path relative to its collection, its upright size, and what was found in it.
Write = Callable[[PathLike, tuple[int, int], Detections], None]


@contextmanager
def coco_results(
    path: PathLike, classes: Sequence[str], *, ids: PathLike | None = None, overwrite: bool = False
) -> Iterator[Write]:
    """Yield ``write(name, size, found)``, which adds one image to a COCO results file.

    Image and category ids are those of the COCO annotation file `ids`. Without one, an image's
    id is its name less the suffix (a number if it is all digits), and categories count from 1.
    An existing file that is not such a list of results is replaced only with `overwrite`.
    """
    if not overwrite and Path(path).is_file() and not _holds_results(Path(path)):
        raise FileExistsError(f"{path} is not a file of results; choose another name for them")
    image_id, category_ids = _own_ids(classes) if ids is None else _ids_from(Path(ids), classes)
    with replacing(path) as draft, draft.open("w", encoding="ascii") as file:
        separator = ""

        def write(name: PathLike, size: tuple[int, int], found: Detections) -> None:
            nonlocal separator
            for (x0, y0, x1, y1), confidence, label in _rows(found):
                result = {
                    "image_id": image_id(PurePath(name)),
                    "category_id": category_ids[label],
                    "bbox": [round(side, 2) for side in (x0, y0, x1 - x0, y1 - y0)],
                    "score": round(confidence, 6),
                    "file_name": PurePath(name).as_posix(),
                    "category_name": label,
                }
                file.write(f"{separator}\n{json.dumps(result)}")
                separator = ","

        file.write("[")
        yield write
        file.write("\n]\n")


@contextmanager
def yolo_labels(
    folder: PathLike, classes: Sequence[str], *, overwrite: bool = False
) -> Iterator[Write]:
    """Yield ``write(name, size, found)``, which writes one image's label file under `folder`.

    `classes.txt` names the classes. A folder that already holds text files, which may be
    someone's labels, is written to only with `overwrite`.
    """
    folder = Path(folder)
    if not overwrite and folder.is_dir():
        for existing in walk(folder):
            if existing.suffix.lower() == ".txt":
                raise FileExistsError(
                    f"{folder} already holds labels, such as {existing.name}; choose a new folder"
                )
    index = {name: position for position, name in enumerate(classes)}
    written = set()

    def save(name: PurePath, lines: Sequence[str]) -> None:
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"{name} would lie outside {folder}; give a relative name")
        if name in written:
            raise ValueError(f"two images would share the label file {folder / name}; rename one")
        written.add(name)
        with replacing(folder / name) as draft:
            draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def write(name: PathLike, size: tuple[int, int], found: Detections) -> None:
        width, height = size
        lines = [
            f"{index[label]} {(x0 + x1) / 2 / width:.6f} {(y0 + y1) / 2 / height:.6f} "
            f"{(x1 - x0) / width:.6f} {(y1 - y0) / height:.6f}"
            for (x0, y0, x1, y1), _, label in _rows(found)
        ]
        save(PurePath(name).with_suffix(".txt"), lines)

    save(PurePath("classes.txt"), [" ".join(name.splitlines()) for name in classes])
    yield write


def _rows(found: Detections) -> Iterator[tuple[list[float], float, str]]:
    return zip(found.xyxy.tolist(), found.confidence.tolist(), found.label.tolist(), strict=True)


def _holds_results(path: Path) -> bool:
    with path.open("rb") as file:
        start = b"".join(file.read(64).split())
    return start in (b"", b"[]") or start.startswith(b'[{"image_id"')


Ids = tuple[Callable[[PurePath], Any], dict[str, Any]]


def _own_ids(classes: Sequence[str]) -> Ids:
    def image_id(name: PurePath) -> int | str:
        stem = name.with_suffix("").as_posix()
        return int(stem) if stem.isdecimal() else stem

    return image_id, {name: position for position, name in enumerate(classes, start=1)}


def _ids_from(path: Path, classes: Sequence[str]) -> Ids:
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

    return image_id, categories
