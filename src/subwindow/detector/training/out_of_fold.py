"""Running each image through the networks that never saw it, to fit all that comes after them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from subwindow.boxes import Floats
from subwindow.detector import close_ups
from subwindow.detector.classifier import Classifier
from subwindow.detector.descriptors import Projection
from subwindow.detector.layers import Array, Weights
from subwindow.detector.method import Found
from subwindow.detector.observation import Observation
from subwindow.detector.pyramid import Level, pyramid
from subwindow.detector.refiner import mean_shifts
from subwindow.detector.scale import Scale
from subwindow.detector.training.calibration import (
    fit_calibration,
    fit_prototypes,
    prior_calibration,
)
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.voting import Voting
from subwindow.features import Extractor

EVIDENCE_WEIGHTS = (0.3, 0.1, 1.0, 3.0)  # In both, the first wins a tie.
SHIFT_SHARES = (0.75, 1.0, 0.5, 0.25, 0.0)
HOPELESS = 0.005  # An instance with less chance teaches nothing.
ENSEMBLE_GAIN = 0.2  # Logits. The folds together err less than each alone, which was calibrated.


class Prediction(NamedTuple):
    """One image's instances, likeliest first, with their boxes for some evidence weights."""

    label: NDArray[np.int64]
    chance: Floats  # by the prior calibration
    features: dict[str, Floats]
    embeddings: Array
    searched: list[Floats]

    @classmethod
    def of(
        cls,
        seen: Observation,
        projection: Projection,
        weights: Sequence[float],
        classifier: Classifier | None = None,
    ) -> Self:
        """Leave out the hopeless instances, and search for the boxes of the rest."""
        features, prior = seen.features(classifier), prior_calibration(seen.outputs[0].shape[2])
        chance = expit(prior.logits(features, seen.instances["label"]))
        order = np.argsort(-chance, kind="stable")[: np.sum(chance > HOPELESS)]
        seen = seen.only(order)
        return cls(
            seen.instances["label"].copy(),
            chance[order],
            {name: values[order] for name, values in features.items()},
            seen.embeddings(projection),
            [seen.search(weight) for weight in weights],
        )


class Folds(NamedTuple):
    """Each fold's networks, and how they see a picture."""

    extractor: Extractor
    scale: Scale
    projection: Projection
    heads: Sequence[Weights]
    refiners: Sequence[Weights]
    classifiers: Sequence[Classifier]

    def guess(self, data: TrainingSet, images: Sequence[int]) -> list[Found]:
        """The boxes in some images, with nothing fitted to their labels."""

        def of_image(image: int) -> Found:
            guess = self._predict(data, EVIDENCE_WEIGHTS[:1], image)
            xyxy = self._refine(data, image, guess.searched[0], guess.label)[0]
            return Found(xyxy, guess.chance, guess.label).without_duplicates()

        return list(data.map(of_image, "Looking for unlabelled objects", images))

    def complete(self, data: TrainingSet) -> tuple[Voting, list[Found]]:
        """The whole method around the networks, and its boxes in each of `data.checked`."""
        images, classes = data.checked, len(data.classes)
        predict = partial(self._predict, data, EVIDENCE_WEIGHTS)
        predictions = dict(
            zip(images, data.map(predict, "Trying held-out images", images), strict=True)
        )
        labels, _, features, embeddings, searched = zip(*predictions.values(), strict=True)

        def best(choices: Iterable[Sequence[Floats]]) -> tuple[int, Floats]:
            """Of several sets of boxes for every image, the best and the IoUs of its matches.

            Average precision counts a match once for each threshold that its IoU passes.
            """
            ious = [
                np.concatenate(list(map(data.ious, images, boxes, labels)))
                for boxes in zip(*choices, strict=True)
            ]
            winner = int(np.argmax(np.nansum(np.maximum(np.subtract(ious, 0.45), 0), axis=1)))
            return winner, ious[winner]

        weighting, _ = best(searched)

        def refine(image: int) -> list[Floats]:
            own = predictions[image]
            return self._refine(data, image, own.searched[weighting], own.label)

        refined = list(data.map(refine, "Refining their boxes", images))
        sharing, iou = best(refined)

        label, judged, right = np.concatenate(labels), ~np.isnan(iou), iou > 0
        joined = {name: np.concatenate([f[name] for f in features])[judged] for name in features[0]}
        calibration = fit_calibration(joined, label[judged], iou[judged], classes)
        folds = np.repeat(data.folds[images], list(map(len, labels)))
        prototypes = fit_prototypes(
            np.concatenate(embeddings)[right], label[right], folds[right], classes
        )
        method = Voting(
            self.scale,
            self.projection,
            self.heads,
            Classifier.mean(self.classifiers),
            calibration,
            prototypes,
            EVIDENCE_WEIGHTS[weighting],
            self.refiners,
            SHIFT_SHARES[sharing],
        )
        confidences = map(method.confidence, features, embeddings, labels)
        found = map(Found, (boxes[sharing] for boxes in refined), confidences, labels)
        offsets = calibration.offsets + ENSEMBLE_GAIN * (len(self.heads) > 1)
        bolder = replace(method, calibration=calibration._replace(offsets=offsets))
        return bolder, [each.without_duplicates() for each in found]

    def _predict(self, data: TrainingSet, weights: Sequence[float], image: int) -> Prediction:
        picture, heads = Image.fromarray(data.read(image)), [self.heads[data.judge(image)]]
        describe = partial(Level.of, extractor=self.extractor, projection=self.projection)
        cell = self.scale.cell_in(picture.size, self.extractor, self.scale.relative)
        sizes = self.scale.sizes_in(picture.size, self.scale.relative)
        seen = Observation.of(pyramid(picture, cell, describe), heads, sizes)
        seen = seen.closer(picture, describe, heads)
        return Prediction.of(seen, self.projection, weights, self.classifiers[data.judge(image)])

    def _refine(
        self, data: TrainingSet, image: int, xyxy: Floats, label: NDArray[np.int64]
    ) -> list[Floats]:
        """The boxes after each of `SHIFT_SHARES`."""
        both_ways = [self.refiners[data.judge(image)]] * 2
        shifts = mean_shifts(both_ways, data.read(image), xyxy, label)
        return [close_ups.moved(xyxy, s * shifts, data.samples[image].size) for s in SHIFT_SHARES]
