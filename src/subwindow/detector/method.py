"""What every way of detecting offers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Detections, Floats, iou, suppress
from subwindow.features import Extractor

Record = dict[str, Any]  # JSON, in which arrays may stand too.

DUPLICATE = 0.7  # IoU.


class Found(NamedTuple):
    """Boxes, with their classes as numbers."""

    xyxy: Floats
    confidence: Floats
    label: NDArray[np.int64]

    @classmethod
    def by_class(cls, classes: list[tuple[Floats, Floats]]) -> Self:
        """Join the boxes and confidences of each class."""
        xyxy, confidence = map(np.concatenate, zip(*classes, strict=True))
        return cls(xyxy, confidence, np.repeat(range(len(classes)), [len(b) for b, _ in classes]))

    def named(self, classes: Sequence[str]) -> Detections:
        """The same boxes with their classes' names, most confident first."""
        return Detections(self.xyxy, self.confidence, np.array(classes)[self.label]).ranked()

    def without_duplicates(self) -> Self:
        """Drop each box that is nearly a more confident one of its class."""
        apart = self.label[:, None] * [1, 0, 1, 0] * self.xyxy.max(initial=0)
        kept = suppress(self.xyxy + apart, self.confidence, DUPLICATE, measure=iou)
        return self.only(kept)

    def one_for_each_object(self, same: float = DUPLICATE) -> Self:
        """Drop each box of more IoU than `same` with a more confident one of any class."""
        return self.only(suppress(self.xyxy, self.confidence, same, measure=iou))

    def only(self, which: NDArray[np.bool_ | np.intp]) -> Self:
        """Some of the boxes."""
        return type(self)(self.xyxy[which], self.confidence[which], self.label[which])


class Method(Protocol):
    """The part of a detector between 8-bit pixels and boxes."""

    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: Floats) -> Found:
        """The boxes. Those below their class's confidence in `least` may be left out."""

    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> NDArray[np.floating]:
        """(classes, rows, columns) scores that span the picture, and are positive on objects."""

    def record(self) -> Record:
        """What the model file holds of it, with its `kind`."""
