"""COCO JSON: one file for a whole dataset, with boxes as ``[x, y, width, height]``."""

from pathlib import Path
from typing import Any

from subwindow.datasets.annotations import (
    Annotation,
    Corners,
    Mark,
    class_name,
    enclose,
    number,
    stated_size,
)


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "categories", "annotations"} <= set(document)


def read(document: Any, source: Path) -> list[Annotation]:
    # Ids are compared as text, as some tools write 7 in one list and "7" in another.
    names = {str(each["id"]): class_name(each["name"]) for each in document["categories"]}
    declared = list(names.values())
    images: dict[str, Annotation] = {}
    for image in document["images"]:
        if (key := str(image["id"])) in images:
            raise ValueError(f"two images have the id {key}")
        size = stated_size(image.get("width"), image.get("height"))
        images[key] = Annotation(source, str(image["file_name"]), [], size, declared=declared)

    for entry in document["annotations"]:
        image_id, category_id = str(entry["image_id"]), str(entry["category_id"])
        if image_id not in images:
            raise ValueError(f"an annotation has image_id {image_id}, which no image has")
        if category_id not in names:
            raise ValueError(f"an annotation has category_id {category_id}, which no category has")
        crowd = bool(number(entry.get("iscrowd") or 0))
        images[image_id].marks.append(Mark(names[category_id], _corners(entry), crowd=crowd))
    return list(images.values())


def _corners(entry: Any) -> Corners:
    if not entry.get("bbox") and isinstance(entry.get("segmentation"), list):
        return enclose([part for polygon in entry["segmentation"] for part in polygon])
    if len(entry["bbox"]) != 4:
        raise ValueError(f"a bbox has {len(entry['bbox'])} numbers, not x, y, width and height")
    x, y, width, height = map(number, entry["bbox"])
    return enclose([x, y, x + width, y + height])
