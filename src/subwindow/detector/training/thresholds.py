"""Each class's threshold: the confidence at which found and true totals agree."""

from collections.abc import Sequence

import numpy as np

from subwindow.boxes import Floats
from subwindow.detector.method import Found
from subwindow.detector.training.dataset import TrainingSet

THRESHOLDS = np.arange(5, 96) / 100


def choose_thresholds(data: TrainingSet, found: Sequence[Found], imputed: TrainingSet) -> Floats:
    """From the boxes found in `data.checked`. A class with no object there follows the others.

    `imputed` has as many objects as are expected, the doubtful places' share among them. So a box
    on such a place counts, and only one on a box that the user has marked as ignored does not.
    """
    surplus = np.zeros((len(data.classes), len(THRESHOLDS)))
    for image, (xyxy, confidence, label) in zip(data.checked, found, strict=True):
        counted = ~np.isnan(data.ious(image, xyxy, label))
        np.add.at(surplus, label[counted], confidence[counted, None] >= THRESHOLDS)
    checked = set(data.checked)
    labels = [each.label for each in imputed.objects if each.image in checked]
    objects = np.bincount(labels, minlength=len(data.classes))
    surplus -= objects[:, None]
    common = _balance(surplus.sum(axis=0), 0.5)
    return np.array(
        [_balance(s, common) if n else common for s, n in zip(surplus, objects, strict=True)]
    )


def _balance(surplus: Floats, usual: float) -> float:
    """Of the thresholds with the least surplus or deficit, the nearest to the usual one."""
    best = THRESHOLDS[np.abs(surplus) == np.abs(surplus).min()]
    return float(best[np.abs(best - usual).argmin()])
