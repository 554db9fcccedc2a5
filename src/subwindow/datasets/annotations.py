"""What an annotation file says of one image, in the terms that all formats share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from subwindow.datasets.geometry import Corners

UNNAMED = "object"  # the class of boxes that have none
MAX_FRACTION = 1.5  # a fraction of the image may pass 1, where its box passes the edge


class Box(NamedTuple):
    """One labelled box, in the units of its file."""

    label: str
    corners: Corners
    ignored: bool = False
    crowd: bool = False


@dataclass
class Annotation:
    """One image's labels as a file states them, before the image has been found."""

    source: Path
    image: str  # the image's name or path as written, which may be stale or empty
    boxes: list[Box] = field(default_factory=list)
    stated_size: tuple[float, float] = (0, 0)
    unboxed: list[str] = field(default_factory=list)  # shapes that give no box, such as "a point"
    unused: list[str] = field(default_factory=list)  # the kind of each other thing passed over
    relative: bool = False  # corners are fractions of the image's width and height
    size_before_exif: bool = False  # the boxes are upright, but the stated size may not be
    sidecar: bool = False  # the file describes this image alone, and is named after it
    declared: Sequence[str] = ()  # the dataset's class names, in its own order
    split: str | None = None  # where a file of several splits says which
    complete: bool = True  # every object has a box
    dismissed: list[Corners] = field(default_factory=list)  # suggestions that were wrong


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
