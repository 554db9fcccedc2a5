"""Partial labels: noticing them, and imputing the missing ones.

A network that never saw an image cannot know which of its objects were labelled. So the share of
the surest boxes that have a label estimates the *coverage*, the share of all objects that have one
(positive-unlabelled learning).
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from subwindow.boxes import Floats, inside, iou
from subwindow.datasets import Sample
from subwindow.detector.method import Found
from subwindow.detector.training.dataset import TrainingSet

log = logging.getLogger(__name__)

SAME_OBJECT, ELSEWHERE = 0.45, 0.2  # IoUs.
MANY = 10
STRAY_ODDS = 2 / 3  # Unlabelled boxes for each labelled one, among the surest and the next.
LEVEL = 2.0  # The odds may grow by this much from the surest boxes to the next, and no more.
STRAY_MATCHES = 0.12  # The share of the false boxes that lie on some object all the same.
DOUBTFUL = 0.15  # An unlabelled box with this chance is not taught as background.
# The logarithm of a confidence's slope, its offset, and the logit of the coverage are near 0.
PENALTIES = np.array([3.0, 0.1, 0.2])


def check_complete(data: TrainingSet, found: Sequence[Found]) -> None:
    """Ask, by a ValueError, if the boxes in `data.checked` show many objects without a label.

    A weak detector has many false boxes too, but they grow commoner as confidence falls. Unlabelled
    objects are as common among the very surest boxes as further down.
    """
    held_out, matched, strays, labelled = set(data.held_out) - set(data.incomplete), [], [], 0
    for image, boxes in zip(data.checked, found, strict=True):
        if image in held_out:
            sample, boxes = data.samples[image], boxes.one_for_each_object(SAME_OBJECT)
            overlaps = iou(boxes.xyxy, sample.xyxy)
            is_match = overlaps[:, ~sample.ignored] > SAME_OBJECT
            matched += (is_match.T * boxes.confidence).max(axis=1, initial=0).tolist()
            is_near = (overlaps > ELSEWHERE) | (inside(boxes.xyxy, sample.xyxy) > 0.5)
            strays += boxes.confidence[~is_near.any(axis=1)].tolist()
            labelled += len(is_match.T)
    if not labelled or not (cuts := np.quantile(matched, [0.75, 0.5])).all():
        return
    surest, sure = (int(np.sum(np.greater_equal(strays, cut))) for cut in cuts)
    odds = surest / (labelled / 4), sure / (labelled / 2)
    log.debug(f"Unlabelled for each of the {labelled} labelled boxes: {odds}")
    if sure >= MANY and min(odds) > STRAY_ODDS and odds[1] < LEVEL * odds[0]:
        raise ValueError(
            f"about {2 * sure} unlabelled things look just like the {labelled} labelled ones, "
            "so is only a part labelled? Train with --partial if so, or with --complete if every "
            "object has its box (in Python, partial=True or partial=False)"
        )


def impute(data: TrainingSet, found: Sequence[Found]) -> TrainingSet:
    """Complete the labels of `data.incomplete`, from the held-out boxes in each of them.

    As many of the unlabelled boxes become objects as are expected to be, the likeliest first.
    """
    objects = [each.one_for_each_object(SAME_OBJECT) for each in found]
    has_label = [
        iou(each.xyxy, data.samples[image].xyxy).max(axis=1, initial=0) > SAME_OBJECT
        for image, each in zip(data.incomplete, objects, strict=True)
    ]
    confidence = np.concatenate([each.confidence for each in objects])
    chance = unlabelled_chances(confidence, np.concatenate(has_label))
    is_object = np.argsort(np.argsort(-chance)) < round(chance.sum())
    log.info(f"Took {is_object.sum()} unlabelled things in {len(objects)} images for objects too")
    samples, stop = list(data.samples), 0
    for image, boxes in zip(data.incomplete, objects, strict=True):
        own = slice(stop, stop := stop + len(boxes.label))
        kept = is_object[own] | (chance[own] > DOUBTFUL)
        names = np.array(data.classes)[boxes.label[kept]]
        samples[image] = _completed(samples[image], boxes.xyxy[kept], names, ~is_object[own][kept])
    return replace(data, samples=samples)


def unlabelled_chances(confidence: Floats, has_label: NDArray[np.bool_]) -> Floats:
    """The chance that each box is an object without a label.

    It has a label with the chance that it is an object, times the coverage. Both are fitted.
    """
    scores = logit(confidence.clip(1e-6, 1 - 1e-6))

    def unpack(parameters: Floats) -> tuple[Floats, float]:
        return expit(np.exp(parameters[0]) * scores + parameters[1]), expit(parameters[2])

    def objective(parameters: Floats) -> float:
        chance, coverage = unpack(parameters)
        labelled = coverage * (chance + STRAY_MATCHES * (1 - chance))
        likelihood = np.where(has_label, labelled, 1 - labelled)
        return float(PENALTIES @ parameters**2 / 2 - np.log(likelihood + 1e-12).sum())

    chance, coverage = unpack(minimize(objective, np.zeros(3), method="L-BFGS-B").x)
    return np.where(has_label, 0, (1 - coverage) * chance / (1 - coverage * chance))


def _completed(
    sample: Sample, xyxy: Floats, label: NDArray[np.str_], ignored: NDArray[np.bool_]
) -> Sample:
    return replace(
        sample,
        xyxy=np.vstack([sample.xyxy, xyxy]),
        label=np.hstack([sample.label, label]),
        ignored=np.hstack([sample.ignored, ignored]),
        crowd=np.hstack([sample.crowd, np.zeros_like(ignored)]),
        complete=True,
    )
