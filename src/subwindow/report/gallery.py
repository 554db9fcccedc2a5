"""Pictures for the evaluation page: an image or one error in it, beside the evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.boxes import Detections, Floats, overlap
from subwindow.datasets import Sample
from subwindow.evaluation.metrics import Kind, Mistake
from subwindow.report.pictures import BLUE, captions_of, draw_boxes, draw_map

Panel = tuple[str, Image.Image]  # a description and a picture

PANEL = (400, 300)
_GREY = (170, 170, 170)


class Scene:
    """One image with its true boxes, its found boxes and each class's evidence."""

    def __init__(
        self,
        rgb: NDArray[np.uint8],
        truth: Sample,
        found: Detections,
        evidence: Mapping[str, NDArray[Any]],
    ) -> None:
        self._truth, self._found, self._evidence = truth, found, evidence
        self._photo = Image.fromarray(rgb)

    def overview(self, max_classes: int) -> list[Panel]:
        """The whole image, then the evidence for the classes in it."""
        found, truth = self._found, self._truth
        whole = np.array([0, 0, *self._photo.size], dtype=float)
        photo = _crop(self._photo, whole)
        names = list(dict.fromkeys([*found.label.tolist(), *truth.label.tolist()]))
        panels = [("boxes", self._outlined(photo, whole, np.ones_like(truth.ignored), found))]
        for name in (names or list(self._evidence))[:max_classes]:
            boxes = _placed(found.xyxy[found.label == name], whole)
            panels.append(
                (f"evidence for {name}", draw_boxes(self._tinted(photo, whole, name), boxes))
            )
        return panels

    def close_up(self, mistake: Mistake) -> list[Panel]:
        """One error with the true boxes that it concerns, and the evidence there."""
        if mistake.kind is Kind.MISSED:
            concerned = (self._truth.xyxy == mistake.box).all(axis=1)
            wrong = Detections.empty()
        else:
            concerned = overlap(mistake.box, self._truth.xyxy)[0] > 0.2
            wrong = Detections(
                mistake.box[None], np.array([mistake.confidence]), np.array([mistake.label])
            )
        window = self._window_around(mistake.box)
        photo = _crop(self._photo, window)
        tinted = self._tinted(photo, window, mistake.label)
        return [
            (text, self._outlined(panel, window, concerned, wrong))
            for text, panel in (("boxes", photo), (f"evidence for {mistake.label}", tinted))
        ]

    def _window_around(self, box: Floats) -> Floats:
        """A window of the panel's shape, as far as the image allows, centred on the box."""
        size = np.array(self._photo.size)
        extent = np.minimum(
            max(0.25, 2.2 * np.max((box[2:] - box[:2]) / PANEL)) * np.array(PANEL), size
        )
        corner = np.clip((box[:2] + box[2:] - extent) / 2, 0, size - extent)
        return np.concatenate([corner, corner + extent])

    def _outlined(
        self, panel: Image.Image, window: Floats, shown: NDArray[np.bool_], found: Detections
    ) -> Image.Image:
        truth = self._truth
        for which, color in ((shown & truth.ignored, _GREY), (shown & ~truth.ignored, BLUE)):
            panel = draw_boxes(panel, _placed(truth.xyxy[which], window), color=color)
        return draw_boxes(panel, _placed(found.xyxy, window), captions_of(found))

    def _tinted(self, panel: Image.Image, window: Floats, name: str) -> Image.Image:
        whole = _placed(np.array([[0, 0, *self._photo.size]]), window)
        return draw_map(panel.convert("L"), self._evidence[name], whole)


def _zoom(window: Floats) -> float:
    return float(np.min(PANEL / (window[2:] - window[:2])))


def _placed(xyxy: Floats, window: Floats) -> Floats:
    return (xyxy - np.tile(window[:2], 2)) * _zoom(window)


def _crop(photo: Image.Image, window: Floats) -> Image.Image:
    x0, y0, x1, y1 = window.tolist()
    width, height = (max(1, round(side * _zoom(window))) for side in (x1 - x0, y1 - y0))
    box = x0, y0, min(x1, photo.width), min(y1, photo.height)
    return photo.resize((width, height), box=box, reducing_gap=2)
