"""Running a detector on labelled images, to score it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Detections, check_confidence
from subwindow.datasets import Dataset, Sample, Skipped
from subwindow.datasets.fields import normalised
from subwindow.evaluation.metrics import Scores, average_precision
from subwindow.images import ImageLike

log = logging.getLogger(__name__)

_MOST_NAMED = 5


class Detects(Protocol):
    """What an evaluation and its report need of a detector."""

    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def thresholds(self) -> dict[str, float]: ...
    def has_learned_from(self, path: Path) -> bool: ...
    def read(self, image: ImageLike) -> NDArray[np.uint8]: ...
    def detect(self, image: Path, min_confidence: float | None = None) -> Detections: ...
    def evidence(self, image: ImageLike) -> dict[str, NDArray[Any]]: ...


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A detector's results on a dataset.

    Attributes
    ----------
    truths : list of Sample
        The images that were scored, with the boxes of the classes that the detector knows.
    found : list of Detections
        For each of them, the boxes of every confidence.
    thresholds : dict
        For each class, the confidence at which counts, false alarms and errors are taken.
    scores : Scores
    unknown_classes : dict
        Each labelled class that the detector does not know, with the class of the detector's
        that differs from it only in letter case, or None.
    skipped : list of (path, reason)
        The images that could not be scored, or whose labels could not be read.
    training_images : list of Path
        The dataset's images that the detector learned from.
    includes_training : bool
        Whether those were scored too.
    """

    truths: list[Sample]
    found: list[Detections]
    thresholds: dict[str, float]
    scores: Scores
    unknown_classes: dict[str, str | None]
    skipped: list[Skipped]
    training_images: list[Path]
    includes_training: bool

    @property
    def min_confidence(self) -> float:
        """The lowest of the thresholds."""
        return min(self.thresholds.values())


def evaluate(
    detector: Detects,
    dataset: Dataset,
    min_confidence: float | None = None,
    *,
    include_training: bool = False,
) -> Evaluation:
    """Run a detector on a dataset's images, and score it. A damaged image is left out.

    So are the images that the detector learned from, which test nothing, unless
    `include_training` asks for them.
    """
    thresholds = detector.thresholds
    if min_confidence is not None:
        check_confidence(min_confidence)
        thresholds = dict.fromkeys(thresholds, min_confidence)
    complete, skipped = _sort_out_incomplete(dataset.samples)
    unseen, training_images = _sort_out_training(detector, complete, include_training)
    samples = complete if include_training else unseen
    unknown_classes = _unknown_classes(dataset.classes, detector.classes)

    def attempt(sample: Sample) -> Detections | ValueError:
        try:
            return detector.detect(sample.path, min_confidence=0.0)
        except ValueError as error:
            return error

    truths, found = [], []
    skipped += [*dataset.skipped, *(Skipped(p, f"{p} has no labels") for p in dataset.unlabelled)]
    results = track(ordered_map(attempt, samples), "Detecting", len(samples))
    for sample, result in zip(samples, results, strict=True):
        if isinstance(result, ValueError):
            log.warning(f"{result}; left out")
            skipped.append(Skipped(sample.path, str(result)))
        else:
            truths.append(_only(detector.classes, sample))
            found.append(result)
    if not truths:
        raise ValueError("none of the labelled images could be read")
    return Evaluation(
        truths,
        found,
        thresholds,
        average_precision(truths, found, thresholds),
        unknown_classes,
        skipped,
        training_images,
        includes_training=include_training,
    )


def _sort_out_incomplete(samples: Sequence[Sample]) -> tuple[list[Sample], list[Skipped]]:
    """Where some objects have no label, a right box would count as a false one."""
    complete = [each for each in samples if each.complete]
    paths = [each.path for each in samples if not each.complete]
    if paths and not complete:
        raise ValueError("no image is marked as complete, and partial labels cannot test a model")
    if paths:
        log.warning(f"Left out {len(paths)} images that are not marked as complete")
    return complete, [Skipped(path, f"{path} is not marked as complete") for path in paths]


def _sort_out_training(
    detector: Detects, samples: Sequence[Sample], include_training: bool
) -> tuple[list[Sample], list[Path]]:
    """The samples that are new to the detector, and the paths of the rest."""

    def is_learned(sample: Sample) -> bool:
        try:
            return detector.has_learned_from(sample.path)
        except OSError:  # detection will name it
            return False

    unseen, learned = [], []
    for sample, known in zip(samples, ordered_map(is_learned, samples), strict=True):
        if known:
            learned.append(sample.path)
        else:
            unseen.append(sample)
    if not learned:
        return unseen, learned
    share = f"{len(learned)} of the {len(samples)} images, such as {learned[0].name}"
    if include_training:
        log.warning(f"The model learned from {share}, so these figures are no test of it")
    elif unseen:
        log.warning(
            f"Left out {share}, as the model learned from them; --include-training scores them"
        )
    else:
        raise ValueError(
            f"the model learned from all {len(samples)} of these images, so they cannot test it; "
            "name other labelled images, or score these all the same with --include-training"
        )
    return unseen, learned


def _unknown_classes(labelled: Sequence[str], known: Sequence[str]) -> dict[str, str | None]:
    spellings = {normalised(name).casefold(): name for name in known}
    unknown = {
        name: spellings.get(normalised(name).casefold()) for name in labelled if name not in known
    }
    if unknown:
        more = len(unknown) - _MOST_NAMED
        named = ", ".join(list(unknown)[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
        log.warning(f"The model knows {', '.join(known)}; {named} count as background")
    for name, twin in unknown.items():
        if twin:
            log.warning(
                f"{name!r} differs from the model's {twin!r} only in letter case; rename it"
            )
    return unknown


def _only(classes: tuple[str, ...], sample: Sample) -> Sample:
    known = np.isin(sample.label, classes)
    per_box = ("xyxy", "label", "ignored", "crowd")
    return replace(sample, **{name: getattr(sample, name)[known] for name in per_box})
