"""What an annotation file says of one image, and how that becomes a sample."""

import logging
import math
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subwindow.boxes import area, as_boxes
from subwindow.datasets.samples import Sample
from subwindow.images import image_size

log = logging.getLogger(__name__)

MAX_MARKUP_BYTES = 128 * 2**20
MAX_NAME_LENGTH = 256
UNNAMED = "object"  # the class of boxes that have none

Corners = tuple[float, float, float, float]


class Mark(NamedTuple):
    """One labelled box."""

    label: str
    corners: Corners
    ignored: bool = False
    crowd: bool = False


@dataclass
class Annotation:
    """One image's boxes as a file states them, before the image has been found."""

    source: Path
    image: str  # the image's name or path as written, which may be stale or empty
    marks: list[Mark] = field(default_factory=list)
    stated_size: tuple[float, float] = (0, 0)
    relative: bool = False  # corners are fractions of the image's width and height
    sidecar: bool = False  # the file describes this image alone, and is named after it
    declared: Sequence[str] = ()  # the dataset's class names, in its own order
    split: str | None = None  # where a file of several splits says which


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Turn whatever goes wrong with a file's content into one sentence that says where."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{place}: the field {error} is missing") from error
    except (TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise ValueError(f"{place}: a field has the wrong form ({error})") from error
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error


def number(value: Any) -> float:
    """A finite number from a field, whose decimal mark may be a comma."""
    if isinstance(value, str) and "," in value:
        whole, _, fraction = value.strip().partition(",")
        if len(fraction) == 3 and 0 < len(whole) <= 3 and whole.strip("-0"):
            raise ValueError(
                f"{value!r} may mean {whole}{fraction} or {whole}.{fraction}; write one"
            )
        value = f"{whole}.{fraction}"
    try:
        if abs(result := float(value)) < 1e12:
            return result
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a number, but found {reprlib.repr(value)}")


def is_set(flag: str) -> bool:
    """Whether a field such as `difficult` says yes."""
    return flag.lower() in ("1", "1.0", "true", "yes")


def class_name(value: Any) -> str:
    """A class name from a field."""
    name = str(value).strip() if isinstance(value, str | int) else ""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(
            f"expected a class name of 1 to {MAX_NAME_LENGTH} characters, "
            f"but found {reprlib.repr(value)}"
        )
    return name


def stated_size(width: Any, height: Any) -> tuple[float, float]:
    """An image's size as a file gives it; 0 stands for unknown."""
    return number(width or 0), number(height or 0)


def enclose(coordinates: Sequence[Any]) -> Corners:
    """The box around the points ``x, y, x, y, ...``: a polygon, or two corners in any order."""
    values = [number(each) for each in coordinates]
    if not values or len(values) % 2:
        raise ValueError(f"expected pairs of x and y, but found {len(values)} numbers")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def rotated(corners: Corners, degrees: float, pivot: tuple[float, float]) -> Corners:
    """The upright box around a box that is turned clockwise about `pivot`."""
    if not degrees:
        return corners
    x0, y0, x1, y1 = corners
    centre, turn = complex(*pivot), math.e ** (1j * math.radians(degrees))
    points = [centre + (complex(x, y) - centre) * turn for x in (x0, x1) for y in (y0, y1)]
    return enclose([part for point in points for part in (point.real, point.imag)])


def to_sample(annotation: Annotation, image: Path) -> Sample:
    """Place an annotation on its image. A box of no size is named and left out."""
    size = image_size(image)
    marks = annotation.marks
    written = as_boxes([mark.corners for mark in marks])
    scale = _scale(annotation, image, size) if marks else (1, 1)
    xyxy = np.clip(written * (scale * 2), 0, size * 2)
    usable = area(xyxy) > 0
    for index in np.flatnonzero(~usable):
        fault = "lies outside" if area(written[index]) else "has no size in"
        corners = ", ".join(f"{side:g}" for side in written[index])
        log.warning(
            f"{annotation.source}: the {marks[index].label} box ({corners}) {fault} {image.name}; "
            "left out"
        )
    if marks and not usable.any():
        raise ValueError(f"{image} has no usable box, and is not known to be empty")
    return Sample(
        image,
        size,
        xyxy[usable],
        np.array([mark.label for mark in marks], dtype=str)[usable],
        np.array([mark.ignored or mark.crowd for mark in marks], dtype=bool)[usable],
        np.array([mark.crowd for mark in marks], dtype=bool)[usable],
    )


def _scale(annotation: Annotation, image: Path, size: tuple[int, int]) -> tuple[float, float]:
    """From the annotation's units to pixels; refuses boxes that were drawn in another frame."""
    width, height = size
    stated_width, stated_height = annotation.stated_size
    if min(annotation.stated_size) <= 0:
        return size if annotation.relative else (1, 1)
    across, down = width / stated_width, height / stated_height
    # Resizing keeps the proportions, to the rounding of each side.
    if abs(across - down) <= max(1, across) * (1 / stated_width + 1 / stated_height):
        return size if annotation.relative else (across, down)
    turned = (stated_height, stated_width) == size
    if annotation.relative and not turned:
        return size
    raise ValueError(
        f"{annotation.source} is for a {stated_width:g}×{stated_height:g} image, but {image} is "
        f"{width}×{height}" + (" when upright, so its boxes were drawn sideways" if turned else "")
    )
