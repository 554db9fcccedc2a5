"""labelme: a JSON file an image, whose shapes are lists of points."""

import math
from pathlib import Path
from typing import Any

from subwindow.datasets.annotations import Annotation, Box
from subwindow.datasets.fields import class_name, is_set, number, stated_size
from subwindow.datasets.geometry import ellipse, enclose

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_PARTS = ("polygon", "mask", "circle")  # those of one label and group are one object
_KNOWN = ("rectangle", *_PARTS)  # any other needs enough points to be an outline


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(document: Any, source: Path) -> list[Annotation]:
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    annotation = Annotation(source, str(document.get("imagePath") or ""), [], size, sidecar=True)
    annotation.complete = is_set((document.get("flags") or {}).get("complete", True))
    annotation.dismissed = list(map(enclose, document.get("dismissed", ())))
    outlines: dict[tuple[str, bool, bool, object], list[Any]] = {}
    for index, shape in enumerate(document["shapes"]):
        label, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
        if kind in _WITHOUT_AREA or len(shape["points"] or ()) < (1 if kind in _KNOWN else 3):
            annotation.unboxed.append(f"the {label} {kind}")
            continue
        is_part = kind in _PARTS and shape.get("group_id") is not None
        identity = ("group", shape["group_id"]) if is_part else index
        ignored = label == "__ignore__" or is_set(shape.get("difficult"))
        key = (label, ignored, is_set(shape.get("iscrowd")), identity)
        outlines.setdefault(key, []).extend(_outline(kind, shape["points"]))
    for (label, ignored, crowd, _), outline in outlines.items():
        annotation.boxes.append(Box(label, enclose(outline), ignored, crowd))
    return [annotation]


def as_document(annotation: Annotation) -> dict[str, Any]:
    """What labelme would save. It shows `complete` as a checkbox, and keeps unknown fields."""
    width, height = map(int, annotation.stated_size)
    return {
        "version": "5.0.0",
        "flags": {"complete": annotation.complete},
        "shapes": list(map(_rectangle, annotation.boxes)),
        "imagePath": annotation.image,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
        "dismissed": list(map(list, annotation.dismissed)),
    }


def _rectangle(box: Box) -> dict[str, Any]:
    marks = {"difficult": box.ignored, "iscrowd": box.crowd}
    return {
        "label": box.label,
        "points": [list(box.corners[:2]), list(box.corners[2:])],
        "group_id": None,
        "shape_type": "rectangle",
        "flags": {},
        **{name: True for name, is_marked in marks.items() if is_marked},
    }


def _outline(kind: str, written: Any) -> list[float]:
    points = [(number(x), number(y)) for x, y in written]
    if kind == "circle":
        radius = math.dist(*points)
        return list(ellipse(*points[0], radius, radius))
    if kind == "mask":  # its points are its first and last pixels
        (x0, y0), (x1, y1) = points
        return [x0, y0, x1 + 1, y1 + 1]
    return [coordinate for point in points for coordinate in point]
