"""Pascal VOC: an XML file an image, with corners that count from 1 and include both ends."""

from pathlib import Path
from xml.etree.ElementTree import Element

from subwindow.datasets.annotations import (
    Annotation,
    Mark,
    class_name,
    enclose,
    is_set,
    stated_size,
)


def recognises(root: Element) -> bool:
    return root.tag == "annotation"


def read(root: Element, source: Path) -> list[Annotation]:
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    # Only direct children: an object's <part> elements have names and boxes of their own.
    marks = [_mark(element) for element in root.iterfind("object")]
    return [Annotation(source, _text(root, "filename"), marks, size, sidecar=True)]


def _mark(element: Element) -> Mark:
    sides = ("xmin", "ymin", "xmax", "ymax")
    written = [_text(element, f"bndbox/{side}") for side in sides]
    if "" in written:
        raise ValueError(f"an <object> has no <{sides[written.index('')]}> in its <bndbox>")
    x0, y0, x1, y1 = corners = enclose(written)
    # Equal corners are a stray click in a labelling tool, not a box one pixel wide.
    if x0 < x1 and y0 < y1:
        corners = x0 - 1, y0 - 1, x1, y1
    difficult = is_set(_text(element, "difficult"))
    return Mark(class_name(_text(element, "name")), corners, difficult)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
