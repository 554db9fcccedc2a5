"""One picture's labels, and a change to them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from subwindow.boxes import as_boxes
from subwindow.datasets import Sample
from subwindow.datasets.annotations import Box, blaming
from subwindow.datasets.fields import class_name
from subwindow.datasets.geometry import Corners, enclose

T = TypeVar("T")


@dataclass(frozen=True)
class Labels:
    """What is known of a picture, in its pixels. `dismissed` are suggestions that were wrong."""

    size: tuple[int, int]
    boxes: tuple[Box, ...] = ()
    complete: bool = False
    dismissed: tuple[Corners, ...] = ()

    @classmethod
    def of(cls, sample: Sample, dismissed: Iterable[Corners]) -> Self:
        """The labels as training reads them."""
        corners = map(tuple, sample.xyxy.tolist())
        flags = sample.ignored.tolist(), sample.crowd.tolist()
        boxes = tuple(map(Box, sample.label.tolist(), corners, *flags))
        return cls(sample.size, boxes, sample.complete, tuple(dismissed))

    def changed(self, change: Any) -> Self:
        """The labels after a change that the page sent.

        A change names boxes by value: those to `add` and `remove`, and suggestions to `dismiss`
        and `restore`. So a tab never undoes what it has not seen, and sending twice does no harm.
        """
        with blaming("the change"):
            add, remove = (list(map(self._box, change.get(key, ()))) for key in ("add", "remove"))
            dismiss, restore = (
                list(map(self._corners, change.get(key, ()))) for key in ("dismiss", "restore")
            )
            complete = change.get("complete", self.complete) is True
        boxes = _updated(self.boxes, add, remove)
        return type(self)(self.size, boxes, complete, _updated(self.dismissed, dismiss, restore))

    def renamed(self, old: str, new: str) -> Self:
        """The labels with one class under another name."""
        boxes = (box._replace(label=new) if box.label == old else box for box in self.boxes)
        return replace(self, boxes=tuple(boxes))

    def as_sample(self, path: Path) -> Sample:
        """The labels in arrays."""
        label, corners, ignored, crowd = zip(*self.boxes, strict=True) if self.boxes else [()] * 4
        flags = np.array(ignored, bool), np.array(crowd, bool)
        xyxy, names = as_boxes(corners), np.array(label, str)
        return Sample(path, self.size, xyxy, names, *flags, complete=self.complete)

    def _box(self, sent: Any) -> Box:
        flags = bool(sent.get("ignored")), bool(sent.get("crowd"))
        return Box(class_name(sent["label"]), self._corners(sent["corners"]), *flags)

    def _corners(self, sent: Any) -> Corners:
        x0, y0, x1, y1 = corners = enclose(sent)
        width, height = self.size
        # Boxes that end within the first pixel would be taken for fractions of the picture.
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height and max(corners) > 1):
            raise ValueError(f"{corners} is not a box in a {width}×{height} picture")
        return corners


def _updated(old: tuple[T, ...], added: list[T], removed: list[T]) -> tuple[T, ...]:
    gone = set(removed)
    return tuple(dict.fromkeys([*(each for each in old if each not in gone), *added]))
