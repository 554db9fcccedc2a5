"""What training tells the user, and the threshold that the held-out images choose."""

import logging

import numpy as np

from subwindow.boxes import Detections
from subwindow.detector.candidates import pair
from subwindow.detector.material import Material
from subwindow.metrics import average_precision

log = logging.getLogger(__name__)

THRESHOLDS = np.arange(5, 100) / 100
FALSE_ALARM_RATE = 0.02  # The share of empty images that may give a box.
NEARLY_BEST = 0.003


def report_material(material: Material) -> None:
    """Say what was read."""
    boxes = ", ".join(f"{material.count(name)} {name}" for name in material.classes)
    negatives = sum(not len(sample.xyxy) for sample in material.samples)
    log.info(f"Read {len(material.samples)} images, {negatives} of them negatives; boxes: {boxes}")
    if material.intensity_range:
        log.info("Intensity range: {:g} to {:g}".format(*material.intensity_range))


def choose_threshold(material: Material, found: list[Detections]) -> float:
    """The confidence with the best held-out F1, raised until empty images hardly ever fire."""
    right, loudest = [], []
    for image, detections in enumerate(found):
        for name in material.classes:
            of_class = detections[detections.label == name]
            right.append(of_class.confidence[pair(of_class.xyxy, material.boxes(image, name))[0]])
        if not len(material.samples[image].xyxy):
            loudest.append(detections.confidence.max(initial=0))
    hits = (np.concatenate(right)[:, None] >= THRESHOLDS).sum(axis=0)
    claims = (np.concatenate([each.confidence for each in found])[:, None] >= THRESHOLDS).sum(0)
    f1 = 2 * hits / (claims + sum(map(material.count, material.classes)))
    good = THRESHOLDS[f1 >= f1.max() - NEARLY_BEST]
    quiet = np.quantile(loudest, 1 - FALSE_ALARM_RATE, method="higher") + 0.01 if loudest else 0
    return round(float(min(max(good[np.abs(good - 0.5).argmin()], quiet), THRESHOLDS[-1])), 2)


def report_held_out(material: Material, found: list[Detections], threshold: float) -> None:
    """Say how well the folds did on the images that they had not seen."""
    images = material.held_out
    result = average_precision(
        [material.samples[i] for i in images], [found[i] for i in images], threshold
    )
    if result.classes:
        folds = len(material.fold_numbers)
        log.info(f"Held out in {folds} folds, counting from confidence {threshold:g}:")
    for name in material.classes:
        if score := result.classes.get(name):
            log.info(
                f"  {name}: AP@.5 {score.ap50:.2f}, AP@[.5:.95] {score.ap:.2f}, "
                f"count error {score.count_error:.2f} per image"
            )
        else:
            log.warning(f"  {name}: not measured, as too few pictures show it to hold one out")
    if result.empty_images:
        log.info(f"  false alarms per empty image: {result.false_alarms:.2f}")
    else:
        log.info("  false alarms per empty image: not measured; add some with --negatives DIR")
