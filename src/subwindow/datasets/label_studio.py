"""Label Studio's JSON, JSON-MIN and CSV exports, whose coordinates are percentages."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from subwindow.datasets.annotations import UNNAMED, Annotation, Box
from subwindow.datasets.fields import class_name, number, stated_size
from subwindow.datasets.geometry import Corners, ellipse, enclose, rotated
from subwindow.images import is_image

# A field that only one kind of region has. A keypoint has an x, and none of the others.
_KINDS = {
    "height": "rectangle",
    "radiusX": "ellipse",
    "points": "polygon",
    "rle": "brush mask",
    "imageDataURL": "bitmask",
    "vertices": "vector",
    "x": "keypoint",
}

Region = dict[str, Any]


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        isinstance(task, dict) and ("annotation_id" in task or {"data", "annotations"} <= set(task))
        for task in document
    )


def has_written(document: Any) -> bool:
    """Whether a COCO file, or the notes of a YOLO export, came from Label Studio."""
    info = document.get("info") if isinstance(document, dict) else None
    return isinstance(info, dict) and info.get("contributor") == "Label Studio"


def read(document: Any, source: Path) -> list[Annotation]:
    # The flat exports have a row for each annotation, and the full one a list in each task.
    ranked: list[tuple[tuple[bool, str, int], Annotation]] = []
    for task in document:
        for each in task.get("annotations", [task] if task.get("annotation_id") else []):
            if not (each.get("was_cancelled") or each.get("skipped")):
                regions = _flat_regions(task) if each is task else _regions(each["result"])
                rank = (
                    bool(each.get("ground_truth")),
                    str(each.get("created_at") or ""),
                    len(ranked),
                )
                ranked.append((rank, _annotation(task.get("data", task), regions, source)))
    return first_of_each(annotation for _, annotation in sorted(ranked, reverse=True))


def first_of_each(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The first annotation of each image, with a note of those that it stands for."""
    first: dict[str, Annotation] = {}
    for annotation in annotations:
        if first.setdefault(annotation.image, annotation) is not annotation:
            first[annotation.image].unused.append("Annotations passed over for a newer or true one")
    return list(first.values())


def _regions(results: Any) -> list[Region]:
    # A plain Rectangle gets its label from a second result with the same id.
    regions: dict[object, Region] = {}
    for index, result in enumerate(results or []):
        if _kind(result.get("value")):
            regions.setdefault(result.get("id", index), {}).update(result, **result["value"])
    return list(regions.values())


def _flat_regions(task: Any) -> list[Region]:
    values = [each for field in task.values() if isinstance(field, list) for each in field]
    regions = list(filter(_kind, values))
    # There are no ids here, so a region's second result is known by its place.
    places = {_corners(region) for region in regions if _labels(region)}
    return [region for region in regions if _labels(region) or _corners(region) not in places]


def _annotation(data: Any, regions: list[Region], source: Path) -> Annotation:
    size = _size(regions[0]) if regions else (0, 0)
    annotation = Annotation(source, _image(data, regions), [], size, relative=True)
    for region in regions:
        for label in _labels(region) or [UNNAMED]:
            if corners := _corners(region):
                annotation.boxes.append(Box(label, corners))
            else:
                annotation.unboxed.append(f"the {label} {_kind(region)}")
    return annotation


def _image(data: Any, regions: list[Region]) -> str:
    """The path of the image that the regions lie on, from an upload's, local or cloud URL."""
    paths = {
        key: unquote(re.sub(r"^.*?\?d=", "", value).partition("?")[0])
        for key, value in data.items()
        if isinstance(value, str)
    }
    images = {key: path for key, path in paths.items() if is_image(Path(path))}
    if not images:
        raise ValueError("a task names no image")
    targets = {region.get("to_name") for region in regions}
    if len(targets) == 1 and (target := targets.pop()) in images:
        return images[target]
    longest = max(images.values(), key=len)  # another field may repeat the file's name
    if regions and not all(longest.endswith(path) for path in images.values()):
        raise ValueError(
            f"a task's regions may lie on any of its images ({', '.join(images)}); keep one "
            "image in a task, or export JSON with an <Image> named as its field"
        )
    return longest


def _kind(value: Any) -> str | None:
    fields = value if isinstance(value, dict) else ()
    return next((kind for field, kind in _KINDS.items() if field in fields), None)


def _labels(region: Region) -> list[str]:
    return [class_name(name) for key in region if key.endswith("labels") for name in region[key]]


def _size(region: Region) -> tuple[float, float]:
    return stated_size(region.get("original_width"), region.get("original_height"))


def _corners(region: Region) -> Corners | None:
    """In fractions. Shapes turn in pixels, where a step across is as long as one down."""
    across, down = (side or 1 for side in _size(region))

    def pixels(x: Any, y: Any) -> tuple[float, float]:
        return number(x) / 100 * across, number(y) / 100 * down

    degrees = number(region.get("rotation") or 0)
    match _kind(region):
        case "rectangle":
            x, y = pivot = pixels(region["x"], region["y"])
            width, height = pixels(region["width"], region["height"])
            x0, y0, x1, y1 = rotated(enclose([x, y, x + width, y + height]), degrees, pivot)
        case "ellipse":
            radii = pixels(region["radiusX"], region["radiusY"])
            x0, y0, x1, y1 = ellipse(*pixels(region["x"], region["y"]), *radii, degrees)
        case "polygon" if region["points"]:
            x0, y0, x1, y1 = enclose([part for x, y in region["points"] for part in pixels(x, y)])
        case _:
            return None
    return x0 / across, y0 / down, x1 / across, y1 / down
