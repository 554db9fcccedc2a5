"""CVAT's own XML, "for images" and "for video": one file for a whole task."""

from pathlib import Path
from xml.etree.ElementTree import Element

from subwindow.datasets.annotations import (
    Annotation,
    Corners,
    Mark,
    class_name,
    enclose,
    number,
    rotated,
    stated_size,
)
from subwindow.datasets.matching import split_name

_AREAS = ("box", "polygon", "ellipse", "mask")


def recognises(root: Element) -> bool:
    return root.tag == "annotations"


def splits(root: Element) -> set[str]:
    return set(map(_split, root.iterfind("image[@subset]")))


def read(root: Element, source: Path) -> list[Annotation]:
    declared = [class_name(name.text) for name in root.iterfind("meta/*/labels/label/name")]
    annotations = []
    for image in root.iterfind("image"):
        marks = [_mark(shape, shape.attrib["label"]) for shape in image if shape.tag in _AREAS]
        size = stated_size(image.get("width"), image.get("height"))
        name = image.attrib["name"]
        if subset := image.get("subset"):  # a project keeps each subset's images in a folder
            name = f"{subset}/{name}"
        split = _split(image)
        annotations.append(Annotation(source, name, marks, size, declared=declared, split=split))

    frames: dict[str, list[Mark]] = {}
    for track in root.iterfind("track"):
        for shape in track:
            if shape.tag in _AREAS and shape.get("outside") != "1":
                frame = f"frame_{int(number(shape.attrib['frame'])):06d}"
                frames.setdefault(frame, []).append(_mark(shape, track.attrib["label"]))
    return annotations + [Annotation(source, *frame, declared=declared) for frame in frames.items()]


def _split(image: Element) -> str:
    return split_name(image.get("subset", "")) or "train"


def _mark(shape: Element, label: str) -> Mark:
    x0, y0, x1, y1 = corners = _corners(shape)
    centre = (x0 + x1) / 2, (y0 + y1) / 2
    return Mark(class_name(label), rotated(corners, number(shape.get("rotation", 0)), centre))


def _corners(shape: Element) -> Corners:
    def numbers(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    if shape.tag == "box":
        return enclose(numbers("xtl", "ytl", "xbr", "ybr"))
    if shape.tag == "polygon":
        return enclose(shape.attrib["points"].replace(";", ",").split(","))
    if shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return x - across, y - down, x + across, y + down
    x, y, width, height = numbers("left", "top", "width", "height")
    return x, y, x + width, y + height
