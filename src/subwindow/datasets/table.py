"""A CSV of boxes: a row a box, under a header that names the columns."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from subwindow._util.files import read_text
from subwindow.datasets import label_studio
from subwindow.datasets.annotations import MAX_FRACTION, UNNAMED, Annotation, Box, blaming
from subwindow.datasets.documents import MAX_MARKUP_BYTES
from subwindow.datasets.fields import class_name, find_decimal_mark, is_set, number, stated_split
from subwindow.datasets.geometry import Corners, centred, enclose

SUFFIXES = (".csv", ".tsv")
_HEADER_WITHIN = 20  # rows; spreadsheets put titles above the header
# Column names in order of preference, in lower case and without punctuation.
_IMAGE = "filename imagepath filepath path image imagename file img imageid name"
_LABEL = "class label classname labelname category categoryname name classid categoryid"
_SPLIT = "split subset set partition datasplit datasetsplit"
_CROWD = "iscrowd isgroupof"
_ROTATION = re.compile("(rot|rotation|angle|theta)(in)?(deg|degrees|rad|radians)?")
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

Lines = Iterator[tuple[int, list[str]]]  # the number and the cells of each


@dataclass(frozen=True)
class Columns:
    """Where in a row each field is. Those that a table lacks are None."""

    layout: str
    sides: list[int]
    image: int
    label: int | None
    split: int | None
    width: int | None
    height: int | None
    difficult: int | None
    crowd: int | None
    rotation: int | None

    @classmethod
    def find(cls, header: list[str]) -> Self:
        """Give each column at most one meaning."""
        free = list(header)

        def take(names: str) -> int | None:
            if (name := _first_among(free, names)) is None:
                return None
            if free.count(name) > 1:
                raise ValueError(f"two columns are named {name}; rename or remove one")
            free.remove(name)
            return header.index(name)

        layout = str(_layout(header))
        sides = [place for side in layout.split() if (place := take(side)) is not None]
        image = take(_IMAGE) or 0
        width, height = take("imagewidth imgwidth width"), take("imageheight imgheight height")
        flags = take("difficult"), take(_CROWD)
        rotation = take(" ".join(filter(_ROTATION.fullmatch, header)))
        return cls(
            layout, sides, image, take(_LABEL), take(_SPLIT), width, height, *flags, rotation
        )


def holds_detections(path: Path) -> bool:
    """Whether a file is a table of what a detector found, as `detect --objects` writes."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"pathtimeclassconfidence" in re.sub(rb"\W", b"", file.read(64))


def read(source: Path) -> list[Annotation]:
    """The annotations in a table. One that is not a table of boxes has none."""
    text = read_text(source, MAX_MARKUP_BYTES)
    with _cells_of_any_length():
        for separator in ",;\t|":
            lines = _lines(text, separator, source)
            for _, titles in islice(lines, _HEADER_WITHIN):
                header = [re.sub(r"[\W_]", "", title).lower() for title in titles]
                if _first_among(header, _IMAGE) and _layout(header):
                    return _read_boxes(header, lines, separator, source)
                if "annotationid" in header:
                    with blaming(source):
                        return label_studio.read([_task(titles, row) for _, row in lines], source)
    return []


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """Label Studio puts all the boxes of an image in one cell."""
    usual = csv.field_size_limit(MAX_MARKUP_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _lines(text: str, separator: str, source: Path) -> Lines:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"{source}, line {reader.line_num}: {error}") from None


def _task(titles: list[str], cells: list[str]) -> dict[str, Any]:
    values = [json.loads(cell) if cell.startswith("[{") else cell for cell in cells]
    return dict(zip(titles, values, strict=False))


def _first_among(header: list[str], names: str) -> str | None:
    return next((name for name in names.split() if name in header), None)


def _layout(header: list[str]) -> str | None:
    layouts = _CORNERS + _CORNER_AND_SIZE + _CENTRE_AND_SIZE
    return next((layout for layout in layouts if set(layout.split()) <= set(header)), None)


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a table of boxes."""

    cells: list[str]
    columns: Columns
    decimal_mark: str

    def text(self, column: int | None) -> str:
        return _cell(self.cells, column)

    def number(self, column: int | None) -> float:
        return number(self.text(column) or 0, self.decimal_mark)

    def corners(self) -> Corners | None:
        """The row's box, or None if its coordinates are blank."""
        if not any(sides := [self.text(side) for side in self.columns.sides]):
            return None
        if self.number(self.columns.rotation):
            raise ValueError(
                "the box has an angle, whose unit and pivot differ between tools; give the "
                "upright box around it, or rename the column if it is not the box's"
            )
        a, b, c, d = (number(side, self.decimal_mark) for side in sides)
        if self.columns.layout in _CENTRE_AND_SIZE:
            return centred(a, b, c, d)
        return enclose([a, b, c, d] if self.columns.layout in _CORNERS else [a, b, a + c, b + d])

    def image_size(self) -> tuple[float, float]:
        """As stated. Beside two corners, some tables give the box's size instead."""
        width, height = self.number(self.columns.width), self.number(self.columns.height)
        x0, y0, x1, y1 = self.corners() or (0, 0, 0, 0)
        is_the_boxes = abs(x1 - x0 - width) <= 1 and abs(y1 - y0 - height) <= 1
        return (0, 0) if is_the_boxes else (width, height)


def _cell(cells: list[str], column: int | None) -> str:
    return "" if column is None or column >= len(cells) else cells[column]


def _read_boxes(header: list[str], lines: Lines, separator: str, source: Path) -> list[Annotation]:
    with blaming(source):
        columns = Columns.find(header)
    table = list(lines)
    coordinates = (_cell(cells, side) for _, cells in table for side in columns.sides)
    decimal_mark = find_decimal_mark(coordinates, point_is_decimal=separator == ",")
    images: dict[str, Annotation] = {}
    for line, cells in table:
        with blaming(f"{source}, line {line}"):
            if any(cells[len(header) :]):
                raise ValueError(f"found {len(cells)} cells under {len(header)} column names")
            _add(Row(cells, columns, decimal_mark), images, source)

    boxes = [box for annotation in images.values() for box in annotation.boxes]
    relative = all(max(box.corners) < MAX_FRACTION for box in boxes)
    if boxes and relative and columns.layout.startswith("x y"):
        raise ValueError(
            f"{source}: x and y in fractions may be a corner or, as in YOLO, the centre; "
            "name the columns xmin and ymin, or cx and cy"
        )
    # A blank row may say "background", but one that names a real class has lost its box.
    classes = {box.label for box in boxes}
    for annotation in images.values():
        annotation.relative = relative
        annotation.unused = [
            f"Rows with no box but the class {name}, taken for background"
            for name in annotation.unboxed
            if name and name not in classes
        ]
        annotation.unboxed = [f"a {name} row" for name in annotation.unboxed if name in classes]
    return list(images.values())


def _add(row: Row, images: dict[str, Annotation], source: Path) -> None:
    columns = row.columns
    if not (name := row.text(columns.image)):
        raise ValueError("the row names no image")
    split = None if columns.split is None else stated_split(row.text(columns.split))
    if name not in images:
        images[name] = Annotation(source, name, [], row.image_size(), split=split)
    annotation = images[name]
    if split != annotation.split:
        raise ValueError(f"{name} is in both the {annotation.split} and the {split} split")
    if corners := row.corners():
        label = UNNAMED if columns.label is None else class_name(row.text(columns.label))
        flags = (is_set(row.text(column)) for column in (columns.difficult, columns.crowd))
        annotation.boxes.append(Box(label, corners, *flags))
    else:
        annotation.unboxed.append(row.text(columns.label))
