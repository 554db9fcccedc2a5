"""labelme: a JSON file an image, whose shapes are lists of points."""

import math
from pathlib import Path
from typing import Any

from subwindow.datasets.annotations import Annotation, Mark, class_name, enclose, stated_size

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(document: Any, source: Path) -> list[Annotation]:
    objects: dict[tuple[str, object], list[Any]] = {}
    for index, shape in enumerate(document["shapes"]):
        if shape.get("shape_type") in _WITHOUT_AREA:
            continue
        # Polygons of one label and group are the visible parts of one object.
        is_part = shape.get("group_id") is not None and shape.get("shape_type") != "rectangle"
        identity = ("group", shape["group_id"]) if is_part else index
        objects.setdefault((class_name(shape["label"]), identity), []).extend(_outline(shape))
    marks = [
        Mark(label, enclose(outline), ignored=label == "__ignore__")
        for (label, _), outline in objects.items()
    ]
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    return [Annotation(source, str(document.get("imagePath") or ""), marks, size, sidecar=True)]


def _outline(shape: Any) -> list[Any]:
    if shape.get("shape_type") == "circle":
        (x, y), radius = shape["points"][0], math.dist(*shape["points"])
        return [x - radius, y - radius, x + radius, y + radius]
    return [coordinate for x, y in shape["points"] for coordinate in (x, y)]
