"""Trying a detector on labelled images."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from subwindow._util.parallel import ordered_map
from subwindow._util.progress import track
from subwindow.boxes import Detections, check_confidence
from subwindow.datasets import Dataset, Sample
from subwindow.evaluation.metrics import Evaluation, average_precision

log = logging.getLogger(__name__)


class Detects(Protocol):
    """What an evaluation needs of a detector."""

    @property
    def classes(self) -> tuple[str, ...]: ...
    @property
    def min_confidence(self) -> float: ...
    def detect(self, image: Path, min_confidence: float | None = None) -> Detections: ...
    def evidence(self, image: Path) -> dict[str, NDArray[Any]]: ...


@dataclass(frozen=True, eq=False)
class Trial:
    """A detector's results on a dataset.

    Attributes
    ----------
    truths : list of Sample
        The images that could be read, with the boxes of the classes that the detector knows.
    found : list of Detections
        For each of them, the boxes of every confidence.
    min_confidence : float
        The threshold at which counts, false alarms and errors are taken.
    scores : Evaluation
    """

    truths: list[Sample]
    found: list[Detections]
    min_confidence: float
    scores: Evaluation


def evaluate(detector: Detects, dataset: Dataset, min_confidence: float | None = None) -> Trial:
    """Run a detector on every image of a dataset, and score it. A damaged image is left out."""
    threshold = detector.min_confidence if min_confidence is None else min_confidence
    check_confidence(threshold)
    if unknown := [name for name in dataset.classes if name not in detector.classes]:
        named = ", ".join(unknown[:5]) + (f" and {len(unknown) - 5} more" * (len(unknown) > 5))
        log.warning(f"The model knows {', '.join(detector.classes)}; {named} count as background")

    def attempt(sample: Sample) -> Detections | ValueError:
        try:
            return detector.detect(sample.path, min_confidence=0.0)
        except ValueError as error:
            return error

    truths, found = [], []
    results = track(ordered_map(attempt, dataset.samples), "Detecting", len(dataset.samples))
    for sample, result in zip(dataset.samples, results, strict=True):
        if isinstance(result, ValueError):
            log.warning(f"{result}; left out")
        else:
            truths.append(_only(detector.classes, sample))
            found.append(result)
    if not truths:
        raise ValueError("none of the labelled images could be read")
    return Trial(truths, found, threshold, average_precision(truths, found, threshold))


def _only(classes: tuple[str, ...], sample: Sample) -> Sample:
    known = np.isin(sample.label, classes)
    per_box = ("xyxy", "label", "ignored", "crowd")
    return replace(sample, **{name: getattr(sample, name)[known] for name in per_box})
