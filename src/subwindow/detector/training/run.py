"""One training, from labelled images to a detector."""

import logging
from dataclasses import replace

import numpy as np

from subwindow._util.files import PathLike
from subwindow.datasets import Dataset
from subwindow.detector.model import Detector
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.partial import check_complete
from subwindow.detector.training.plain import fit_plain
from subwindow.detector.training.summary import report_data, report_held_out
from subwindow.detector.training.thresholds import choose_thresholds
from subwindow.detector.training.voting import fit_voting
from subwindow.features import Extractor

log = logging.getLogger(__name__)


def train(
    dataset: Dataset,
    negatives: PathLike | None,
    extractor: Extractor,
    channels: str | None,
    plain: bool,
    partial: bool | None,
    seed: int,
) -> Detector:
    """Learn, and log what was read and the held-out figures."""
    extractor(np.zeros((extractor.stride,) * 2 + (3,), np.uint8))  # Fail before long work.
    if partial:
        dataset = replace(dataset, samples=[replace(s, complete=False) for s in dataset.samples])
    data = TrainingSet.gather(dataset, negatives, seed, channels)
    report_data(data)
    log.info(f"Features: {'SIFT words, plain' if plain else extractor.name}")
    if plain and data.incomplete:
        raise ValueError("the plain method needs every object labelled; train without --plain")
    method, imputed, found = (fit_plain if plain else fit_voting)(data, extractor, seed)
    if partial is None:
        check_complete(data, found)
    chosen = choose_thresholds(data, found, imputed)
    thresholds = dict(zip(data.classes, chosen.tolist(), strict=True))
    report_held_out(data, [each.named(data.classes) for each in found], thresholds)
    return Detector(
        data.classes,
        tuple(thresholds.values()),
        extractor,
        data.intensity_range,
        method,
        data.channels,
        data.image_hashes(),
    )
