"""COCO JSON: one file for a whole dataset, with boxes as ``[x, y, width, height]``."""

from pathlib import Path
from typing import Any

from subwindow.datasets import label_studio
from subwindow.datasets.annotations import Annotation, Box
from subwindow.datasets.fields import class_name, is_set, number, stated_size
from subwindow.datasets.geometry import Corners, enclose, rotated


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "categories", "annotations"} <= set(document)


def read(document: Any, source: Path) -> list[Annotation]:
    # Ids are compared as text, as some tools write 7 in one list and "7" in another.
    names: dict[str, str] = {}
    for category in document["categories"]:
        key, name = str(category["id"]), class_name(category["name"])
        if names.setdefault(key, name) != name:
            raise ValueError(f"the categories {names[key]} and {name} both have the id {key}")
    declared = list(names.values())
    # Label Studio states the size before EXIF rotation. It scales polygons by that, but not boxes.
    from_label_studio = label_studio.has_written(document)
    images: dict[str, Annotation] = {}
    for image in document["images"]:
        if (key := str(image["id"])) in images:
            raise ValueError(f"two images have the id {key}")
        size = stated_size(image.get("width"), image.get("height"))
        images[key] = Annotation(source, str(image["file_name"]), [], size, declared=declared)
        images[key].size_before_exif = from_label_studio

    for entry in document["annotations"]:
        image_id, category_id = str(entry["image_id"]), str(entry["category_id"])
        if image_id not in images:
            raise ValueError(f"an annotation has image_id {image_id}, which no image has")
        if category_id not in names:
            raise ValueError(f"an annotation has category_id {category_id}, which no category has")
        annotation, label = images[image_id], names[category_id]
        if corners := _corners(entry):
            annotation.boxes.append(Box(label, corners, is_set(entry.get("ignore")), _crowd(entry)))
        else:
            annotation.unboxed.append(f"the {label} annotation {entry.get('id', 'without an id')}")
        annotation.size_before_exif &= not entry.get("segmentation")
    annotations = list(images.values())
    return label_studio.first_of_each(annotations) if from_label_studio else annotations


def _corners(entry: Any) -> Corners | None:
    outline = entry.get("segmentation")
    bbox = entry.get("bbox") if outline else entry["bbox"]
    if not bbox or bbox == [0, 0, 0, 0]:
        is_polygons = outline and isinstance(outline, list)
        return enclose([part for polygon in outline for part in polygon]) if is_polygons else None
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise ValueError(
            f"the bbox of annotation {entry.get('id', 'without an id')} is not a list of x, y, "
            "width and height"
        )
    if not outline and any(number(entry.get(key) or 0) for key in ("rotation", "angle", "theta")):
        return None  # Its unit and pivot differ between tools.
    x, y, width, height = map(number, bbox)
    # CVAT gives a rectangle before it is turned. An outline is already in its place.
    degrees = 0 if outline else _attributes(entry).get("rotation") or 0
    return rotated(enclose([x, y, x + width, y + height]), number(degrees))


def _crowd(entry: Any) -> bool:
    attributes = _attributes(entry)
    # CVAT sets iscrowd on every mask, only to say that it is run-length encoded.
    if "occluded" in attributes and isinstance(entry.get("segmentation"), dict):
        return is_set(attributes.get("iscrowd"))
    return is_set(entry.get("iscrowd"))


def _attributes(entry: Any) -> dict[str, Any]:
    return attributes if isinstance(attributes := entry.get("attributes"), dict) else {}
