"""YOLO: a text file an image, with a row ``class cx cy width height`` in fractions of its size."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from subwindow._util.files import read_text
from subwindow.datasets.annotations import MAX_FRACTION, Annotation, Box, blaming
from subwindow.datasets.documents import MAX_MARKUP_BYTES
from subwindow.datasets.fields import number
from subwindow.datasets.geometry import Corners, centred, enclose
from subwindow.datasets.lookup import ImagePool
from subwindow.datasets.yolo_config import Config, lists_names

_ROW = re.compile(rb"\W*\d+(\s+[-+.\deE]+){4}")


class Row(NamedTuple):
    line: int
    class_number: float
    values: list[float]


def read(files: Sequence[Path], configs: Sequence[Config], pool: ImagePool) -> list[Annotation]:
    """The annotations in those of `files` that are label files."""

    @cache
    def nearest(folder: Path) -> tuple[Config | None, list[str]]:
        if not configs:
            return None, []
        config = max(configs, key=lambda c: (_shared_depth(c.path, folder), -len(c.path.parts)))
        return config, list(config.names.values())

    texts = [path for path in files if path.suffix.lower() == ".txt"]
    rows = {path: _rows(path) for path in texts if _is_label_file(path, pool)}
    long_rows = [row.values for each in rows.values() for row in each if len(row.values) > 5]
    has_poses = _are_poses(long_rows)
    annotations = []
    for path in rows:
        config, declared = nearest(path.parent)
        annotation = Annotation(path, "", relative=True, sidecar=True, declared=declared)
        declares_poses = config is not None and "kpt_shape" in config.fields
        for line, class_number, values in rows[path]:
            with blaming(f"{path}, line {line}"):
                extra = _after_the_box(values, declares_poses or has_poses)
                corners = _corners(values[:4] if extra else values)
                annotation.boxes.append(Box(_label(class_number, config), corners))
            annotation.unused += [f"Rows whose {extra} went unused"] if extra else []
        distinct = list(dict.fromkeys(annotation.boxes))  # as in YOLO's own trainers
        annotation.unused += ["Repeated rows dropped"] * (len(annotation.boxes) - len(distinct))
        annotation.boxes = distinct
        annotations.append(annotation)
    if not any(config.names for config in configs):
        numbers = sorted({box.label for each in annotations for box in each.boxes}, key=int)
        for annotation in annotations:
            annotation.declared = numbers
    return annotations


def _shared_depth(file: Path, folder: Path) -> int:
    """How many of the folders that hold `file` also hold `folder`."""
    return len({*file.absolute().parents} & {folder.absolute(), *folder.absolute().parents})


def _is_label_file(path: Path, pool: ImagePool) -> bool:
    if lists_names(path):
        return False
    if pool.has_namesake(path):
        return True
    with path.open("rb") as file:
        return bool(_ROW.match(file.read(200)))


def _rows(path: Path) -> list[Row]:
    rows = []
    for line, text in enumerate(read_text(path, MAX_MARKUP_BYTES).splitlines(), start=1):
        if cells := text.partition("#")[0].split():
            with blaming(f"{path}, line {line}"):
                rows.append(Row(line, number(cells[0]), list(map(number, cells[1:]))))
    return rows


def _label(index: float, config: Config | None) -> str:
    if index < 0 or not index.is_integer():
        raise ValueError(f"the class must be a whole number from 0, but is {index:g}")
    if config is None or (not config.names and "nc" in config.fields):
        return str(int(index))
    if index not in config.names:
        raise ValueError(
            f"class {index:g} is not among the {len(config.names)} names in {config.path.name}"
        )
    return config.names[int(index)]


def _after_the_box(values: list[float], has_poses: bool | None) -> str | None:
    """What the numbers after the first four are, unless they are more corners of a polygon."""
    if len(values) == 5:
        if not (0 <= (last := values[4]) <= 1 or (last > 0 and last.is_integer())):
            raise ValueError(
                f"{last:g} after a box is neither a confidence nor a track's number; "
                "give a turned box by its four corners"
            )
        return "confidence or track number"
    if len(values) > 5 and has_poses is None:
        raise ValueError(
            "this may be a polygon, or a box with keypoints; for keypoints, give kpt_shape in "
            "the dataset's YAML"
        )
    return "keypoints" if len(values) > 5 and (has_poses or _is_pose(values)) else None


def _are_poses(rows: list[list[float]]) -> bool | None:
    """Whether a dataset's long rows are all poses, and not polygons. None if they may be either."""
    verdicts = set(map(_is_pose, rows))
    if False in verdicts:
        return None if len(set(map(len, rows))) == 1 and all(map(_holds_points, rows)) else False
    return True if True in verdicts else None


def _holds_points(values: list[float]) -> bool:
    """Whether a box is followed by pairs of x and y that lie in it, or are unplaced zeros.

    A polygon's second corner would lie with the others, where a width and a height do not.
    """
    x0, y0, x1, y1 = centred(*values[:4])
    size, *points = zip(values[2::2], values[3::2], strict=False)

    def is_inside(x: float, y: float) -> bool:
        return x0 - 0.01 <= x <= x1 + 0.01 and y0 - 0.01 <= y <= y1 + 0.01

    is_held = all(point == (0, 0) or is_inside(*point) for point in points)
    return len(values) % 2 == 0 and len(points) > 1 and is_held and not is_inside(*size)


def _is_pose(values: list[float]) -> bool | None:
    """Whether a box is followed by triples of x, y and a visibility of 0, 1 or 2."""
    x, y, width, height, *keypoints = values
    if len(keypoints) % 3 or not set(visibilities := keypoints[2::3]) <= {0, 1, 2}:
        return False
    if len(keypoints) % 2 or 2 in visibilities or not any(keypoints):
        return True
    # A polygon on the image's edges has zeros and ones too, but seldom starts as a box would.
    return None if all(-0.01 < side < 1.01 for side in centred(x, y, width, height)) else False


def _corners(values: list[float]) -> Corners:
    if len(values) < 4 or len(values) % 2:
        raise ValueError(
            f"expected a class and 4 numbers or a polygon, but found {len(values) + 1} values"
        )
    if abs(extreme := max(values, key=abs)) > MAX_FRACTION:
        raise ValueError(f"{extreme:g} is not a fraction of the image's size, from 0 to 1")
    return centred(*values) if len(values) == 4 else enclose(values)
