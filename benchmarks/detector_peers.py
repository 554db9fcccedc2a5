"""What the detector is compared with: dlib's HOG trainer, and itself with fewer remedies."""

import os
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

import subwindow as sw
from subwindow.boxes import Detections, area, as_boxes, inside, suppress
from subwindow.datasets import Dataset
from subwindow.detector.method import Found
from subwindow.images import read_image

WINDOW = 80  # dlib's default side.


class DlibHog:
    """A HOG detector per class, with flips and C = 5 as in dlib's example.

    dlib refuses boxes that no window can match, so each is reshaped to the class's median aspect,
    and the window is made no larger than the small ones.
    """

    def __init__(self, dataset: Dataset) -> None:
        import dlib

        images = [read_image(sample.path) for sample in dataset.samples]
        self.detectors, self.thresholds = {}, dict.fromkeys(dataset.classes, 0.5)
        for name in dataset.classes:
            boxes = [sample.xyxy[sample.label == name] for sample in dataset.samples]
            every = np.concatenate(boxes)
            aspect = np.median((every[:, 2] - every[:, 0]) / (every[:, 3] - every[:, 1]))
            window = min(WINDOW**2, np.quantile(area(every), 0.1))
            options = dlib.simple_object_detector_training_options()
            options.add_left_right_image_flips, options.C = True, 5
            options.num_threads, options.detection_window_size = os.cpu_count(), int(window)
            rectangles = [
                [dlib.rectangle(*box) for box in _matchable(each, aspect, window, image.shape)]
                for each, image in zip(boxes, images, strict=True)
            ]
            try:
                self.detectors[name] = dlib.train_simple_object_detector(
                    images, rectangles, options
                )
            except RuntimeError as error:
                print(f"dlib refused {name}: {' '.join(str(error).split())[:100]}")

    def detect(self, path: Path, min_confidence: float) -> Detections:
        import dlib

        if not self.detectors:
            return Detections.empty()
        image, found = read_image(path), {}
        for name, detector in self.detectors.items():
            boxes, scores, _ = dlib.simple_object_detector.run_multiple([detector], image, 0, -1.0)
            xyxy = np.reshape([(b.left(), b.top(), b.right(), b.bottom()) for b in boxes], (-1, 4))
            found[name] = np.clip(xyxy, 0, image.shape[1::-1] * 2), expit(np.array(scores))
        return Found.by_class(list(found.values())).named(list(found))


def _matchable(boxes: np.ndarray, aspect: float, window: float, shape: tuple) -> list[list[int]]:
    """The boxes in one aspect, but for those that are too small or overlap an earlier one."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = np.sqrt(area(boxes)[:, None] * [aspect, 1 / aspect]) / 2
    boxes = np.hstack([centres - halves, centres + halves])[area(boxes) > 0.7 * window]
    boxes = boxes[inside(boxes, (0, 0, *shape[1::-1]))[:, 0] > 0.9]
    return boxes[np.sort(suppress(boxes, area(boxes), 0.3))].round().astype(int).tolist()


def remedies(detector: sw.Detector, path: Path) -> dict[str, Detections]:
    """The detections of one image as each stage is added."""
    rgb, method = read_image(path), detector.method
    seen, confidence = method.observe(rgb, detector.extractor)
    voted, peak, label = (seen.instances[name] for name in ("xyxy", "peak", "label"))
    searched = seen.search(method.evidence_weight)
    refined = method.refine(rgb, searched, label)
    greedy = [(as_boxes([]), np.zeros(0))] * len(detector.classes)
    for k, (finest, *_) in seen.votes.items():
        matches = sw.best_boxes(sw.Sum(cv2.resize(finest.evidence - 0.5, None, fx=4, fy=4)), 50)
        xyxy = as_boxes([match.box for match in matches]) * finest.cell(rgb.shape[1::-1]) / 4
        greedy[k] = xyxy, np.array([match.score for match in matches])
    stages = {
        "evidence, greedy search": Found.by_class(greedy),
        "(votes alone)": Found(voted, peak, label),
        "+ votes and geometric term": Found(searched, peak, label),
        "+ box regression": Found(refined, peak, label),
        "+ hard negatives": Found(refined, confidence, label),
        "(all but the search)": Found(method.refine(rgb, voted, label), confidence, label),
    }
    return {stage: f.without_duplicates().named(detector.classes) for stage, f in stages.items()}
