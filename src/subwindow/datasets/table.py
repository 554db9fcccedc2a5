"""A CSV of boxes: a row a box, under a header that names the columns."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from subwindow._util.files import read_text
from subwindow.datasets import label_studio
from subwindow.datasets.annotations import (
    MAX_MARKUP_BYTES,
    UNNAMED,
    Annotation,
    Mark,
    blaming,
    class_name,
    enclose,
    is_set,
    number,
    stated_size,
)
from subwindow.datasets.matching import split_name

SUFFIXES = (".csv", ".tsv")
_HEADER_WITHIN = 20  # rows; spreadsheets put titles above the header
# Column names in order of preference, in lower case and without punctuation.
_IMAGE = "filename imagepath filepath path image imagename file img imageid name"
_LABEL = "class label classname labelname category categoryname name classid categoryid"
_SPLIT = "split subset set partition datasplit datasetsplit"
_CORNERS = ("xmin ymin xmax ymax", "x0 y0 x1 y1", "x1 y1 x2 y2", "left top right bottom")
_CORNER_AND_SIZE = (
    "bboxx bboxy bboxwidth bboxheight",
    "x y w h",
    "x y width height",
    "xmin ymin w h",
    "xmin ymin width height",
    "left top width height",
)
_CENTRE_AND_SIZE = tuple(
    f"{centre} {size}"
    for centre in ("cx cy", "xc yc", "xcenter ycenter", "centerx centery")
    for size in ("w h", "width height")
)

Row = dict[str, str]
Lines = Iterator[tuple[int, list[str]]]  # the number and the cells of each


def read(source: Path) -> list[Annotation] | None:
    """The annotations in a table, or None if it is not a table of boxes."""
    titles, rows = _open(source)
    if "annotationid" in (header := _plain(titles)):
        with blaming(source):
            return label_studio.read([_task(titles, row) for _, row in rows], source)
    return _read_boxes(header, rows, source) if header else None


def splits(source: Path) -> set[str]:
    """The splits that a table of boxes names in a column. Its faults are left for `read`."""
    with suppress(ValueError):
        titles, rows = _open(source)
        if column := _column(header := _plain(titles), _SPLIT):
            return {_split(_row(header, cells)[column]) for _, cells in rows}
    return set()


def _open(source: Path) -> tuple[list[str], Lines]:
    """The header of a table of boxes and the rows below it; no header for any other file."""
    text = read_text(source, MAX_MARKUP_BYTES)
    for separator in ",;\t|":
        rows = _rows(text, separator, source)
        for _, cells in islice(rows, _HEADER_WITHIN):
            header = _plain(cells)
            if "annotationid" in header or (_column(header, _IMAGE) and _layout(header)):
                return cells, rows
    return [], iter(())


def _plain(titles: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", title).lower() for title in titles]


def _row(header: list[str], cells: list[str]) -> Row:
    return dict(zip(header, cells + [""] * len(header), strict=False))


def _split(cell: str) -> str:
    return split_name(cell) or cell.lower() or "train"  # people mark only what they hold out


def _rows(text: str, separator: str, source: Path) -> Lines:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"{source}, line {reader.line_num}: {error}") from None


def _task(header: list[str], cells: list[str]) -> dict[str, Any]:
    values = [json.loads(cell) if cell.startswith("[{") else cell for cell in cells]
    return dict(zip(header, values, strict=False))


def _column(header: list[str], names: str) -> str | None:
    return next((name for name in names.split() if name in header), None)


def _layout(header: list[str]) -> str | None:
    layouts = _CORNERS + _CORNER_AND_SIZE + _CENTRE_AND_SIZE
    return next((layout for layout in layouts if set(layout.split()) <= set(header)), None)


def _read_boxes(header: list[str], rows: Lines, source: Path) -> list[Annotation]:
    image_column, layout = str(_column(header, _IMAGE)), str(_layout(header))
    label_column = _column([name for name in header if name != image_column], _LABEL)
    split_column = _column(header, _SPLIT)
    images: dict[str, Annotation] = {}
    for line, cells in rows:
        with blaming(f"{source}, line {line}"):
            if any(cells[len(header) :]):
                raise ValueError(f"found {len(cells)} cells under {len(header)} column names")
            row = _row(header, cells)
            if not (name := row[image_column]):
                raise ValueError("the row names no image")
            split = _split(row[split_column]) if split_column else None
            if name not in images:
                images[name] = Annotation(source, name, [], _size(row, layout), split=split)
            if split != images[name].split:
                raise ValueError(
                    f"{name} is in both the {images[name].split} and the {split} split"
                )
            if any(row[side] for side in layout.split()):
                label = class_name(row[label_column]) if label_column else UNNAMED
                images[name].marks.append(_mark(row, layout, label))

    relative = all(max(mark.corners) < 1.5 for each in images.values() for mark in each.marks)
    if relative and layout.startswith("x y") and any(each.marks for each in images.values()):
        raise ValueError(
            f"{source}: x and y in fractions may be a corner or, as in YOLO, the centre; "
            "name the columns xmin and ymin, or cx and cy"
        )
    for annotation in images.values():
        annotation.relative = relative
    return list(images.values())


def _size(row: Row, layout: str) -> tuple[float, float]:
    width, height = row.get("imagewidth"), row.get("imageheight")
    if layout in _CORNERS and not width:
        width, height = row.get("width"), row.get("height")
        # Beside two corners, some tables give the image's size and others the box's.
        if width and height and all(row[side] for side in layout.split()):
            x0, y0, x1, y1 = enclose([row[side] for side in layout.split()])
            if abs(x1 - x0 - number(width)) <= 1 and abs(y1 - y0 - number(height)) <= 1:
                return 0, 0
    return stated_size(width, height)


def _mark(row: Row, layout: str, label: str) -> Mark:
    x0, y0, x1, y1 = (number(row[side]) for side in layout.split())
    if layout in _CENTRE_AND_SIZE:
        x0, y0 = x0 - x1 / 2, y0 - y1 / 2
    if layout not in _CORNERS:
        x1, y1 = x0 + x1, y0 + y1
    difficult, crowd = (is_set(row.get(flag, "")) for flag in ("difficult", "iscrowd"))
    return Mark(label, enclose([x0, y0, x1, y1]), difficult, crowd)
