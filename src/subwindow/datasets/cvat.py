"""CVAT's own XML, "for images" and "for video": one file for a whole task or project."""

from pathlib import Path
from xml.etree.ElementTree import Element

from subwindow.datasets.annotations import Annotation, Box
from subwindow.datasets.fields import class_name, number, stated_size, stated_split
from subwindow.datasets.geometry import Corners, ellipse, enclose, rotated

_CUBOID = [f"{axis}{at}{face}" for face in "12" for at in ("tl", "bl", "tr", "br") for axis in "xy"]


def recognises(root: Element) -> bool:
    return root.tag == "annotations"


def read(root: Element, source: Path) -> list[Annotation]:
    declared = [class_name(name.text) for name in root.iterfind("meta/*/labels/label/name")]
    annotations: dict[object, Annotation] = {}

    def of_image(element: Element, name: str, size: tuple[float, float]) -> Annotation:
        # A project keeps each subset's images in a folder.
        subset = element.get("subset", "")
        split = stated_split("" if subset == "default" else subset) if subset else None
        path = f"{subset}/{name}" if subset else name
        return Annotation(source, path, [], size, declared=declared, split=split)

    for image in root.iterfind("image"):
        size = stated_size(image.get("width"), image.get("height"))
        annotations[image] = of_image(image, image.attrib["name"], size)
        for shape in image:
            if shape.tag != "tag":  # which labels the whole image
                _add(annotations[image], shape, shape.attrib["label"])

    sizes = _video_sizes(root)
    for track in root.iterfind("track"):
        task = track.get("task_id")
        for shape in track:
            if shape.tag != "attribute" and shape.get("outside") != "1":
                name = f"frame_{int(number(shape.attrib['frame'])):06d}"
                frame = of_image(track, name, sizes.get(task, (0, 0)))
                _add(
                    annotations.setdefault((task, frame.image), frame), shape, track.attrib["label"]
                )
    return list(annotations.values())


def _video_sizes(root: Element) -> dict[str | None, tuple[float, float]]:
    """The size of each task's frames. Outside a project, tracks name no task."""
    holders = {task.findtext("id"): task for task in root.iterfind("meta/project/tasks/task")}
    return {
        task: stated_size(size.findtext("width"), size.findtext("height"))
        for task, holder in (holders or {None: root}).items()
        for size in holder.iter("original_size")
    }


def _add(annotation: Annotation, shape: Element, label: str) -> None:
    if corners := _corners(shape):
        annotation.boxes.append(Box(class_name(label), corners))
    else:
        annotation.unboxed.append(f"the {class_name(label)} <{shape.tag}>")


def _corners(shape: Element) -> Corners | None:
    def numbers(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    degrees = number(shape.get("rotation", 0))
    match shape.tag:
        case "box":
            return rotated(enclose(numbers("xtl", "ytl", "xbr", "ybr")), degrees)
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            return ellipse(x, y, radius_x, radius_y, degrees)
        case "polygon":
            return enclose(shape.attrib["points"].replace(";", ",").split(","))
        case "cuboid":
            return enclose(numbers(*_CUBOID))
        case "mask":
            x, y, width, height = numbers("left", "top", "width", "height")
            return x, y, x + width, y + height
    return None
