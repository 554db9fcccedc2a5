"""What training tells the user."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from subwindow.boxes import Detections
from subwindow.datasets import Sample
from subwindow.detector.training.dataset import TrainingSet
from subwindow.evaluation.metrics import average_precision

log = logging.getLogger(__name__)


def report_data(data: TrainingSet) -> None:
    """Say what was read."""
    boxes = ", ".join(f"{n} {name}" for name, n in zip(data.classes, data.counts, strict=True))
    negatives = sum(sample.complete and not len(sample.xyxy) for sample in data.samples)
    log.info(f"Read {len(data.samples)} images, {negatives} of them negatives; boxes: {boxes}")
    if data.intensity_range:
        low, high = data.intensity_range
        log.info(f"Intensity range: {np.min(low):g} to {np.max(high):g}")


def report_held_out(
    data: TrainingSet, found: Sequence[Detections], thresholds: Mapping[str, float]
) -> None:
    """Say how well the folds did on those of `data.checked` that they had not seen."""
    by_image = dict(zip(data.checked, found, strict=True))
    complete = [image for image in data.held_out if data.samples[image].complete]
    if partial := [image for image in data.held_out if not data.samples[image].complete]:
        _report_partial([(data.samples[i], by_image[i].above(thresholds)) for i in partial])
    truths = [data.samples[image] for image in complete]
    scores = average_precision(truths, [by_image[image] for image in complete], thresholds)
    if scores.classes:
        log.info(f"Held out in {data.fold_count} folds:")
    for name, threshold in thresholds.items():
        if score := scores.classes.get(name):
            log.info(
                f"  {name}: AP@.5 {score.ap50:.2f}, AP@[.5:.95] {score.ap:.2f}; "
                f"from confidence {threshold:g}, {score.found} found ({score.right} rightly) "
                f"for {score.boxes} true; count error {score.count_error:.2f} per image"
            )
        elif partial:
            log.info(
                f"  {name}: not measured, as that takes pictures with every object labelled; "
                f"counted from confidence {threshold:g}"
            )
        else:
            log.warning(
                f"  {name}: not measured, as too few pictures show it to hold one out; "
                f"counted from confidence {threshold:g}"
            )
    if scores.empty_images:
        log.info(f"  false alarms per empty image: {scores.false_alarms:.2f}")
    else:
        log.info("  false alarms per empty image: not measured; add some with --negatives DIR")


def _report_partial(pairs: Sequence[tuple[Sample, Detections]]) -> None:
    """Where labels are partial, a miss is known but a false box is not."""
    labelled = sum(np.sum(~sample.ignored) for sample, _ in pairs)
    right = sum(
        sample.match(name, found.xyxy[found.label == name]).right.sum()
        for sample, found in pairs
        for name in set(found.label)
    )
    log.info(
        f"In {len(pairs)} partly labelled images, held out: {sum(len(f) for _, f in pairs)} found, "
        f"with {right} of the {labelled} labelled among them"
    )
