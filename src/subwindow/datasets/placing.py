"""From an annotation and its image to a sample, in the image's pixels."""

from pathlib import Path

import numpy as np

from subwindow.boxes import area, as_boxes
from subwindow.datasets.annotations import Annotation
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.samples import Sample
from subwindow.images import image_size

_ROUNDING = 1  # pixels by which tools overshoot an edge
_SHAPES = "shapes that give no box"


def to_sample(
    annotation: Annotation, image: Path, remarks: Remarks, size: tuple[int, int] | None = None
) -> Sample:
    """Place an annotation on its image. Raises ValueError if the image must be left out."""
    size = size or image_size(image)
    source, boxes = annotation.source, annotation.boxes
    written = as_boxes([box.corners for box in boxes])
    if boxes and not annotation.relative and 0 < written.max() <= 1:
        raise ValueError(f"{source} gives the boxes of {image} in fractions, where pixels belong")
    scale = _scale(annotation, image, size) if boxes else (1, 1)
    unclipped = written * (scale * 2)
    xyxy = np.clip(unclipped, 0, size * 2)
    usable = area(xyxy) > 0
    for index in np.flatnonzero(~usable):
        fault = "lies outside" if area(written[index]) else "has no size in"
        corners = ", ".join(f"{side:g}" for side in written[index])
        box = f"the {boxes[index].label} box ({corners})"
        remarks.leave_out(f"{source}: {box} {fault} {image.name}", _SHAPES)
    for shape in annotation.unboxed:
        remarks.leave_out(f"{source}: {shape} in {image.name} gives no box", _SHAPES)
    if (boxes or annotation.unboxed) and not usable.any():
        raise ValueError(f"{image} has no usable box, and is not known to be empty")

    sample = Sample(
        image,
        size,
        xyxy[usable],
        np.array([box.label for box in boxes], dtype=str)[usable],
        np.array([box.ignored or box.crowd for box in boxes], dtype=bool)[usable],
        np.array([box.crowd for box in boxes], dtype=bool)[usable],
        complete=annotation.complete,
    )
    if scale != (1, 1) and not annotation.relative:
        sizes = "{:g}×{:g} to {}×{}".format(*annotation.stated_size, *size)
        example = f"{image.name} ({sizes})"
        remarks.count(
            "Boxes scaled from a stated size to their image's", example, int(usable.sum())
        )
    clipped = usable & (np.abs(xyxy - unclipped).max(axis=1) > _ROUNDING)
    remarks.count("Boxes clipped to their image", image.name, int(clipped.sum()))
    ignored = int(sample.ignored.sum())
    remarks.count("Boxes ignored for being marked difficult or iscrowd", image.name, ignored)
    for kind in annotation.unused:
        remarks.count(kind, image.name)
    return sample


def _scale(annotation: Annotation, image: Path, size: tuple[int, int]) -> tuple[float, float]:
    """From the annotation's units to pixels; refuses boxes that were drawn in another frame."""
    width, height = size
    stated_width, stated_height = annotation.stated_size
    turned = (stated_height, stated_width) == size
    if min(annotation.stated_size) <= 0 or (turned and annotation.size_before_exif):
        return size if annotation.relative else (1, 1)
    across, down = width / stated_width, height / stated_height
    # Resizing keeps the proportions, to the rounding of each side.
    if abs(across - down) <= max(1, across) * (1 / stated_width + 1 / stated_height):
        return size if annotation.relative else (across, down)
    if annotation.relative and not turned:
        return size
    raise ValueError(
        f"{annotation.source} is for a {stated_width:g}×{stated_height:g} image, but {image} is "
        f"{width}×{height}" + (" when upright, so its boxes were drawn sideways" if turned else "")
    )
