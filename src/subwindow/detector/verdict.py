"""What training tells the user, and the threshold that the held-out images choose."""

import logging
from itertools import product

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Detections
from subwindow.detector.candidates import pair
from subwindow.detector.material import Material
from subwindow.evaluation.metrics import average_precision

Counts = NDArray[np.int64]
log = logging.getLogger(__name__)

THRESHOLDS = np.arange(5, 100) / 100
FALSE_ALARM_RATE = 0.02  # The share of empty images that may give a box.
MOST_CAUTIOUS = 0.9
NEARLY_BEST = 0.003


def report_material(material: Material) -> None:
    """Say what was read."""
    boxes = ", ".join(f"{material.count(name)} {name}" for name in material.classes)
    negatives = sum(not len(sample.xyxy) for sample in material.samples)
    log.info(f"Read {len(material.samples)} images, {negatives} of them negatives; boxes: {boxes}")
    if material.intensity_range:
        log.info("Intensity range: {:g} to {:g}".format(*material.intensity_range))


def choose_threshold(material: Material, found: list[Detections]) -> float:
    """The confidence with the best held-out F1, raised so that empty images hardly ever fire.

    Pictures of lone objects ask whether there is one. If too few are empty to measure false
    alarms on, wrong boxes stand in for them: the threshold rises until none is left, or until
    it would lose half of the objects.
    """
    counts = np.array([len(sample.xyxy) for sample in material.samples])
    right, wrong, objects = _tally(material, found)
    f1 = 2 * right / (right + wrong + objects)
    good = np.flatnonzero(f1 >= f1.max() - NEARLY_BEST)
    best = good[np.abs(THRESHOLDS[good] - 0.5).argmin()]
    if np.median(counts[counts > 0]) == 1 and np.sum(counts == 0) < 1 / FALSE_ALARM_RATE:
        worth_raising = (wrong[:-1] > 0) & (right[1:] >= objects / 2)
        best = max(best, np.sum(worth_raising & (THRESHOLDS[1:] <= MOST_CAUTIOUS)))
    loudest = [found[image].confidence.max(initial=0) for image in np.flatnonzero(counts == 0)]
    alarm = np.quantile(loudest or [0], 1 - FALSE_ALARM_RATE, method="higher")
    quiet = np.searchsorted(THRESHOLDS[:-1], alarm, side="right")
    return float(THRESHOLDS[max(best, quiet)])


def _tally(material: Material, found: list[Detections]) -> tuple[Counts, Counts, int]:
    """The right and the wrong boxes at each of `THRESHOLDS`, and the number of true objects."""
    right, wrong = np.zeros((2, len(THRESHOLDS)), np.int64)
    objects = 0
    for image, name in product(material.held_out or range(len(found)), material.classes):
        of_class, true = found[image][found[image].label == name], material.boxes(image, name)
        paired = pair(of_class.xyxy, true)[0]
        mistaken = ~material.excused(image, name, of_class.xyxy)
        mistaken[paired] = False
        kept = of_class.confidence[:, None] >= THRESHOLDS
        right += kept[paired].sum(axis=0)
        wrong += kept[mistaken].sum(axis=0)
        objects += len(true)
    return right, wrong, max(objects, 1)


def report_held_out(material: Material, found: list[Detections], threshold: float) -> None:
    """Say how well the folds did on the images that they had not seen."""
    images = material.held_out
    result = average_precision(
        [material.samples[i] for i in images], [found[i] for i in images], threshold
    )
    if result.classes:
        folds = len(material.fold_numbers)
        at = np.searchsorted(THRESHOLDS, threshold)
        right, wrong, objects = _tally(material, found)
        recall, precision = right[at] / objects, right[at] / max(right[at] + wrong[at], 1)
        log.info(
            f"Held out in {folds} folds: from confidence {threshold:g}, {recall:.0%} of the "
            f"objects are found and {precision:.0%} of the boxes are right"
        )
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
