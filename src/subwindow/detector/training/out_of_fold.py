"""Running each image through the networks that never saw it, to fit all that comes after them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from subwindow.boxes import Floats
from subwindow.detector import close_ups
from subwindow.detector.descriptors import Projection
from subwindow.detector.layers import Array, Weights
from subwindow.detector.method import Found
from subwindow.detector.observation import Observation
from subwindow.detector.pyramid import Level, pyramid
from subwindow.detector.refiner import mean_shifts
from subwindow.detector.training.calibration import (
    fit_calibration,
    fit_prototypes,
    prior_calibration,
)
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.voting import LEAST_CONFIDENCE, Scale, Voting
from subwindow.features import Extractor

EVIDENCE_WEIGHTS = (0.3, 0.1, 1.0, 3.0)  # In both, the first wins a tie.
SHIFT_SHARES = (0.75, 1.0, 0.5, 0.25, 0.0)
ENSEMBLE_GAIN = 0.2  # Logits. The folds together err less than each alone, which was calibrated.


class Prediction(NamedTuple):
    """One image's instances, likeliest first, with their boxes for each of `EVIDENCE_WEIGHTS`."""

    label: NDArray[np.int64]
    features: dict[str, Floats]
    embeddings: Array
    searched: list[Floats]


def predict(seen: Observation, projection: Projection, classes: int) -> Prediction:
    """Leave out the hopeless instances, and search for the boxes of the rest."""
    features = seen.features()
    chance = expit(prior_calibration(classes).logits(features, seen.instances["label"]))
    order = np.argsort(-chance, kind="stable")[: np.sum(chance > LEAST_CONFIDENCE / 2)]
    seen = seen.only(order)
    return Prediction(
        seen.instances["label"].copy(),
        {name: values[order] for name, values in features.items()},
        seen.embeddings(projection.to_embedding),
        [seen.search(weight) for weight in EVIDENCE_WEIGHTS],
    )


def complete(
    data: TrainingSet,
    extractor: Extractor,
    scale: Scale,
    projection: Projection,
    heads: Sequence[Weights],
    refiners: Sequence[Weights],
) -> tuple[Voting, list[Found]]:
    """The whole method around the folds' networks, and its boxes in each of `data.checked`."""
    images, classes = data.checked, len(data.classes)

    def observe(image: int) -> Prediction:
        size = data.samples[image].size
        pictures = pyramid(data.read(image), scale.cell_in(size, extractor, scale.relative))
        levels = [Level.of(each, extractor, projection) for each in pictures]
        return predict(
            Observation.of(size, levels, [heads[data.judge(image)]]), projection, classes
        )

    predictions = dict(
        zip(images, data.map(observe, "Trying held-out images", images), strict=True)
    )

    def ious(boxes: Sequence[Floats]) -> Floats:
        """The IoU of each instance with its match; 0 without one, and NaN on an ignored box."""
        pairs = zip(images, boxes, strict=True)
        return np.concatenate([data.ious(i, xyxy, predictions[i].label) for i, xyxy in pairs])

    def best(choices: Sequence[Sequence[Floats]]) -> int:
        """Average precision counts a match once for each threshold that its IoU passes."""
        return int(np.argmax([np.nansum(np.maximum(ious(each) - 0.45, 0)) for each in choices]))

    weighting = best(list(zip(*(each.searched for each in predictions.values()), strict=True)))

    def refine(image: int) -> list[Floats]:
        xyxy, label = predictions[image].searched[weighting], predictions[image].label
        both_ways = [refiners[data.judge(image)]] * 2
        shifts = mean_shifts(both_ways, data.read(image), xyxy, label)
        return [close_ups.moved(xyxy, s * shifts, data.samples[image].size) for s in SHIFT_SHARES]

    refined = list(zip(*data.map(refine, "Refining their boxes", images), strict=True))
    sharing = best(refined)

    labels, features, embeddings, _ = zip(*predictions.values(), strict=True)
    iou, label = ious(refined[sharing]), np.concatenate(labels)
    judged, right = ~np.isnan(iou), iou > 0
    joined = {
        name: np.concatenate([each[name] for each in features])[judged] for name in features[0]
    }
    calibration = fit_calibration(joined, label[judged], iou[judged], classes)
    folds = np.repeat(data.folds[images], list(map(len, labels)))
    prototypes = fit_prototypes(
        np.concatenate(embeddings)[right], label[right], folds[right], classes
    )

    def found(each: Prediction, xyxy: Floats) -> Found:
        logits = calibration.logits(each.features, each.label)
        confidence = expit(np.minimum(logits, prototypes.ceiling(each.embeddings, each.label)))
        return Found(xyxy, confidence, each.label).without_duplicates()

    weight, share = EVIDENCE_WEIGHTS[weighting], SHIFT_SHARES[sharing]
    bolder = calibration._replace(offsets=calibration.offsets + ENSEMBLE_GAIN * (len(heads) > 1))
    method = Voting(scale, projection, heads, bolder, prototypes, weight, refiners, share)
    return method, list(map(found, predictions.values(), refined[sharing]))
