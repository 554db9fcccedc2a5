"""Pascal VOC: an XML file an image, with corners that count from 1 and include both ends."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from subwindow.datasets.annotations import Annotation, Box
from subwindow.datasets.fields import class_name, is_set, number, stated_size
from subwindow.datasets.geometry import Corners, centred, enclose, rotated

# How the exports of Label Studio and CVAT, whose corners count from 0, are known.
_FROM_ZERO = {"owner/name": "Label Studio", "source/annotation": "Unknown"}


def recognises(root: Element) -> bool:
    return root.tag == "annotation"


def read(root: Element, source: Path) -> list[Annotation]:
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    annotation = Annotation(source, _text(root, "filename"), [], size, sidecar=True)
    origin = 0 if any(_text(root, path) == tool for path, tool in _FROM_ZERO.items()) else 1
    # Only direct children: an object's <part> elements have names and boxes of their own.
    for element in root.findall("object"):
        label, difficult = class_name(_text(element, "name")), is_set(_text(element, "difficult"))
        if corners := _corners(element, origin):
            annotation.boxes.append(Box(label, corners, difficult))
        else:
            annotation.unboxed.append(f"the {label} <object> without a <bndbox>")
    if not annotation.boxes:
        # CVAT writes no <object> for a mask, and some tools put their objects in a list.
        if is_set(_text(root, "segmented")):
            annotation.unboxed.append("a segmentation mask")
        if root.find("*//bndbox") is not None and root.find("object") is None:
            annotation.unboxed.append("a <bndbox> that is not in an <object> of the <annotation>")
    return [annotation]


def _corners(element: Element, origin: int) -> Corners | None:
    if (upright := element.find("bndbox")) is not None:
        x0, y0, x1, y1 = corners = enclose(_fields(upright, ("xmin", "ymin", "xmax", "ymax")))
        # Equal corners are a stray click in a labelling tool, not a box one pixel wide.
        if x0 < x1 and y0 < y1:
            corners = x0 - origin, y0 - origin, x1, y1
        if element.find("attributes") is None:  # A plain tag is found far faster than a path.
            return corners
        degrees = _text(element, "attributes/attribute[name='rotation']/value")  # CVAT's
        return rotated(corners, number(degrees or 0))
    if (turned := element.find("robndbox")) is not None:  # roLabelImg's
        *box, radians = map(number, _fields(turned, ("cx", "cy", "w", "h", "angle")))
        return rotated(centred(*box), math.degrees(radians))
    return None


def _fields(box: Element, tags: tuple[str, ...]) -> list[str]:
    written = [box.findtext(tag, "").strip() for tag in tags]
    if "" in written:
        raise ValueError(f"an <object> has no <{tags[written.index('')]}> in its <{box.tag}>")
    return written


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
