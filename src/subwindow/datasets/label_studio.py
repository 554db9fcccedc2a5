"""Label Studio's JSON, JSON-MIN and CSV exports, whose coordinates are percentages."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from subwindow.datasets.annotations import (
    UNNAMED,
    Annotation,
    Mark,
    class_name,
    enclose,
    number,
    rotated,
    stated_size,
)
from subwindow.images import is_image

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "labels")


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        isinstance(task, dict) and ("annotation_id" in task or {"data", "annotations"} <= set(task))
        for task in document
    )


def read(document: Any, source: Path) -> list[Annotation]:
    # The flat exports repeat an image for each person who labelled it; the last one stands.
    annotations = {}
    for task in document:
        regions = _regions(task) if "annotations" in task else _flat_regions(task)
        if regions is not None:
            image = _image(task.get("data", task))
            size = _size(regions[0]) if regions else (0, 0)
            marks = [mark for region in regions for mark in _marks(region)]
            annotations[image] = Annotation(source, image, marks, size, relative=True)
    return list(annotations.values())


def _regions(task: Any) -> list[Any] | None:
    """The regions of the ground truth, or else of the last annotation; None if there is none."""
    done = [each for each in task["annotations"] if not each.get("was_cancelled")]
    if not done:
        return None
    chosen = next((each for each in done if each.get("ground_truth")), done[-1])
    # A plain Rectangle gets its label from a second result with the same id.
    regions: dict[object, dict[str, Any]] = {}
    for index, result in enumerate(chosen["result"]):
        if _is_region(result.get("value")):
            regions.setdefault(result.get("id", index), {}).update(result, **result["value"])
    return list(regions.values())


def _flat_regions(task: Any) -> list[Any] | None:
    if task.get("annotation_id") in (None, ""):
        return None
    values = [each for field in task.values() if isinstance(field, list) for each in field]
    regions = list(filter(_is_region, values))
    return [region for region in regions if _labels(region)] or regions


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and ("height" in value or "points" in value)


def _labels(region: Any) -> list[str]:
    return [class_name(name) for key in _LABEL_KEYS for name in region.get(key, ())]


def _image(data: Any) -> str:
    """The image's path, from an upload's URL, a local-files URL or a signed cloud URL."""
    for value in data.values():
        if isinstance(value, str):
            path = unquote(re.sub(r"^.*?\?d=", "", value).partition("?")[0])
            if is_image(Path(path)):
                return path
    raise ValueError("a task names no image")


def _size(region: Any) -> tuple[float, float]:
    return stated_size(region.get("original_width"), region.get("original_height"))


def _marks(region: Any) -> list[Mark]:
    if "points" in region:
        corners = enclose([number(part) / 100 for point in region["points"] for part in point])
    else:
        # A rectangle turns about its first corner, in pixels rather than in percentages.
        across, down = (side or 1 for side in _size(region))
        x, y, width, height = (number(region[key]) / 100 for key in ("x", "y", "width", "height"))
        pixels = enclose([x * across, y * down, (x + width) * across, (y + height) * down])
        x0, y0, x1, y1 = rotated(pixels, number(region.get("rotation", 0)), (x * across, y * down))
        corners = x0 / across, y0 / down, x1 / across, y1 / down
    return [Mark(name, corners) for name in _labels(region) or [UNNAMED]]
