"""What training tells the user, and the threshold that the held-out images choose."""

import logging
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from subwindow.boxes import Detections, Floats
from subwindow.detector.candidates import pair
from subwindow.detector.material import Material
from subwindow.metrics import average_precision

log = logging.getLogger(__name__)

THRESHOLDS = np.arange(5, 100) / 100
FALSE_ALARM_RATE = 0.02  # The share of empty images that may give a box.
CAUTIOUS = 0.25  # The weight of recall against precision, where false alarms are unknown.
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
    alarms on, precision stands in for them, at the price of up to half of the objects.
    """
    counts = np.array([len(sample.xyxy) for sample in material.samples])
    precision, recall = _precision_and_recall(material, found)
    good = _nearly_best(_f_score(precision, recall, 1))
    best = good[np.abs(THRESHOLDS[good] - 0.5).argmin()]
    if np.median(counts[counts > 0]) == 1 and np.sum(counts == 0) < 1 / FALSE_ALARM_RATE:
        cautious = _f_score(precision, recall, CAUTIOUS) * (recall >= min(0.5, recall[best]))
        ends = THRESHOLDS[np.maximum(_nearly_best(cautious)[[0, -1]], best)]
        best = np.abs(THRESHOLDS - expit(logit(ends).mean())).argmin()
    loudest = [found[image].confidence.max(initial=0) for image in np.flatnonzero(counts == 0)]
    alarm = np.quantile(loudest or [0], 1 - FALSE_ALARM_RATE, method="higher")
    quiet = np.searchsorted(THRESHOLDS[:-1], alarm, side="right")
    return float(THRESHOLDS[max(best, int(quiet))])


def _precision_and_recall(material: Material, found: list[Detections]) -> tuple[Floats, Floats]:
    """At each of `THRESHOLDS`."""
    right, claimed = [], []
    images = material.held_out or range(len(found))
    for image, name in product(images, material.classes):
        of_class = found[image][found[image].label == name]
        paired = pair(of_class.xyxy, material.boxes(image, name))[0]
        counted = ~material.excused(image, name, of_class.xyxy)
        counted[paired] = True
        right.append(of_class.confidence[paired])
        claimed.append(of_class.confidence[counted])
    hits, claims = ((np.concatenate(c)[:, None] >= THRESHOLDS).sum(0) for c in (right, claimed))
    objects = sum(len(material.boxes(*each)) for each in product(images, material.classes))
    return hits / np.maximum(claims, 1), hits / max(objects, 1)


def _f_score(precision: Floats, recall: Floats, beta: float) -> Floats:
    return (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-9)


def _nearly_best(scores: Floats) -> NDArray[np.intp]:
    return np.flatnonzero(scores >= scores.max() - NEARLY_BEST)


def report_held_out(material: Material, found: list[Detections], threshold: float) -> None:
    """Say how well the folds did on the images that they had not seen."""
    images = material.held_out
    result = average_precision(
        [material.samples[i] for i in images], [found[i] for i in images], threshold
    )
    if result.classes:
        folds = len(material.fold_numbers)
        at = np.searchsorted(THRESHOLDS, threshold)
        precision, recall = (each[at] for each in _precision_and_recall(material, found))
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
