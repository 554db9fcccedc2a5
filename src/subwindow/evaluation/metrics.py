"""How well found boxes agree with true ones: average precision, counts and kinds of error."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import IGNORED, UNMATCHED, Detections, Floats, inside, iou
from subwindow.datasets.samples import Sample

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class ClassScore:
    """One class's figures.

    Attributes
    ----------
    boxes : int
        The number of true boxes.
    found, right : int
        The number of boxes from the threshold up, and of those that match at IoU 0.5.
    ap50, ap : float
        Average precision at IoU 0.5, and its mean over IoU 0.5, 0.55, ... 0.95, as in COCO.
    count_error : float
        The mean absolute difference between the found and true counts of an image.
    precision : (10, 101) ndarray
        The interpolated precision at each of `IOU_THRESHOLDS` and `RECALLS`.
    """

    boxes: int
    found: int
    right: int
    ap50: float
    ap: float
    count_error: float
    precision: Floats


@dataclass(frozen=True, eq=False)
class Scores:
    """The figures of each class that has a true box, and their means.

    `false_alarms` is the mean number of boxes on the `empty_images`, or NaN if there are none.
    """

    classes: dict[str, ClassScore]
    ap50: float
    ap: float
    count_error: float
    false_alarms: float
    empty_images: int

    @property
    def boxes(self) -> int:
        """The number of true boxes."""
        return sum(score.boxes for score in self.classes.values())

    @property
    def found(self) -> int:
        """The number of boxes of those classes, from their thresholds up."""
        return sum(score.found for score in self.classes.values())


class Kind(StrEnum):
    """The ways in which a detector errs."""

    MISSED = "missed"
    MERGED = "merged with a neighbour"
    TOO_SMALL = "too small"
    MISPLACED = "too large or off centre"
    WRONG_CLASS = "wrong class"
    FALSE_ALARM = "false alarm"


class Mistake(NamedTuple):
    """A wrong box, or for `Kind.MISSED` the true box, whose confidence is then NaN."""

    kind: Kind
    label: str
    box: Floats
    confidence: float


def average_precision(
    truths: Sequence[Sample],
    found: Sequence[Detections],
    min_confidence: float | Mapping[str, float] = 0.0,
) -> Scores:
    """Score each image's detections against its true boxes, with no cap on their number.

    Average precision ranks all the detections. Counts and false alarms take only those with at
    least `min_confidence`, which may be given for each class. A detection on an ignored box is
    neither right nor wrong.
    """
    if len(truths) != len(found):
        raise ValueError(f"got {len(truths)} labelled images but detections for {len(found)}")
    images_with = defaultdict(list)
    for truth, each in zip(truths, map(Detections.ranked, found), strict=True):
        for name in {*truth.label.tolist(), *each.label.tolist()}:
            images_with[name].append((truth, each))
    names = sorted({name for truth in truths for name in truth.label[~truth.ignored].tolist()})
    classes = {name: _score(name, images_with[name], len(truths), min_confidence) for name in names}
    alarms = [
        float(len(each.above(min_confidence)))
        for truth, each in zip(truths, found, strict=True)
        if not len(truth.xyxy)
    ]
    return Scores(
        classes,
        ap50=_mean([score.ap50 for score in classes.values()]),
        ap=_mean([score.ap for score in classes.values()]),
        count_error=_mean([score.count_error for score in classes.values()]),
        false_alarms=_mean(alarms),
        empty_images=len(alarms),
    )


def find_mistakes(truth: Sample, found: Detections) -> list[Mistake]:
    """Sort one image's errors at IoU 0.5 by kind.

    A true box that a merged, small, misplaced or mislabelled box accounts for is not also missed.
    """
    found = found.ranked()
    matches = np.full(len(found), UNMATCHED)
    for name in np.unique(found.label):
        of_class = found.label == name
        matches[of_class] = truth.match(name, found.xyxy[of_class]).true_index
    missed = ~truth.ignored
    missed[matches[matches >= 0]] = False

    mistakes = []
    explained = np.zeros_like(missed)
    for index in np.flatnonzero(matches != IGNORED):
        box, label = found.xyxy[index], str(found.label[index])
        kind, concerned = _diagnose(box, label, int(matches[index]), truth, missed)
        if kind:
            explained |= concerned
            mistakes.append(Mistake(kind, label, box, float(found.confidence[index])))
    return mistakes + [
        Mistake(Kind.MISSED, str(truth.label[index]), truth.xyxy[index], np.nan)
        for index in np.flatnonzero(missed & ~explained)
    ]


def _diagnose(
    box: Floats, label: str, match: int, truth: Sample, missed: NDArray[np.bool_]
) -> tuple[Kind | None, NDArray[np.bool_]]:
    """What is wrong with one found box, if anything, and the true boxes concerned."""
    same = (truth.label == label) & ~truth.ignored
    agreement = iou(box, truth.xyxy)[0]
    swallowed = same & (inside(truth.xyxy, box)[:, 0] >= 0.7)
    if swallowed.sum() > 1 and (swallowed & missed).any():
        return Kind.MERGED, swallowed
    if match == UNMATCHED:
        for kind, concerned in (
            (Kind.WRONG_CLASS, ~same & ~truth.ignored & (agreement >= 0.5)),
            (Kind.TOO_SMALL, same & (inside(box, truth.xyxy)[0] >= 0.8) & (agreement < 0.5)),
            (Kind.MISPLACED, same & missed & (agreement >= 0.1)),
        ):
            if concerned.any():
                return kind, concerned
    return Kind.FALSE_ALARM if match == UNMATCHED else None, np.zeros_like(same)


def _score(
    name: str,
    images: list[tuple[Sample, Detections]],
    all_images: int,
    min_confidence: float | Mapping[str, float],
) -> ClassScore:
    """One class's figures, from the images in which it is labelled or found."""
    confidences, matches, counts, count_errors = [], [], [], []
    least = min_confidence.get(name, 0) if isinstance(min_confidence, Mapping) else min_confidence
    total = right = 0
    for truth, found in images:
        of_class = found.label == name
        confidences.append(found.confidence[of_class])
        matches.append(truth.match(name, found.xyxy[of_class], IOU_THRESHOLDS).true_index)
        counts.append(int(np.sum((truth.label == name) & ~truth.ignored)))
        counted = (confidences[-1] >= least) & (matches[-1][0] != IGNORED)
        count_errors.append(abs(counted.sum() - counts[-1]))
        total += int(counted.sum())
        right += int(np.sum(matches[-1][0][counted] >= 0))
    order = np.argsort(-np.concatenate(confidences), kind="stable")
    outcomes = np.concatenate(matches, axis=1)[:, order]
    precision = np.array([_precision(row[row != IGNORED] >= 0, sum(counts)) for row in outcomes])
    return ClassScore(
        sum(counts),
        total,
        right,
        float(precision[0].mean()),
        float(precision.mean()),
        float(sum(count_errors) / all_images),
        precision,
    )


def _precision(correct: NDArray[np.bool_], true_boxes: int) -> Floats:
    """The highest precision at or beyond each of `RECALLS`, from ranked hits and misses."""
    hits = np.cumsum(correct)
    precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return np.asarray(envelope[np.searchsorted(hits / true_boxes, RECALLS)])


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else np.nan
