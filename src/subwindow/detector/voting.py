"""The default method: votes from small networks, then the exact search, then box regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from subwindow._util.threads import serial_libraries
from subwindow.boxes import Floats
from subwindow.detector import close_ups
from subwindow.detector.classifier import Classifier
from subwindow.detector.confidence import Calibration, Prototypes
from subwindow.detector.descriptors import Projection
from subwindow.detector.head import EVIDENCE
from subwindow.detector.layers import Array, Weights
from subwindow.detector.method import Found, Record
from subwindow.detector.observation import Observation
from subwindow.detector.pyramid import Level, pyramid
from subwindow.detector.refiner import mean_shifts
from subwindow.detector.scale import Scale
from subwindow.features import Extractor

SAME_SCALE = 1.4  # Cells within this ratio of each other see much the same.
SURE = 0.5


@dataclass(frozen=True, eq=False)
class Voting:
    """The heads and refiners of all the folds, whose outputs are averaged.

    Attributes
    ----------
    evidence_weight : float
        Of the evidence against the votes, in the search.
    shift_share : float
        How much of the refiners' shifts to take.
    """

    scale: Scale
    projection: Projection
    heads: Sequence[Weights]
    classifier: Classifier
    calibration: Calibration
    prototypes: Prototypes
    evidence_weight: float
    refiners: Sequence[Weights]
    shift_share: float

    @serial_libraries()
    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: Floats) -> Found:
        """The boxes of at least their class's confidence in `least`."""
        seen, confidence = self.observe(rgb, extractor)
        wanted = confidence >= least[seen.instances["label"]]
        seen = seen.only(wanted)
        xyxy, labels = seen.search(self.evidence_weight), seen.instances["label"]
        return Found(
            self.refine(rgb, xyxy, labels), confidence[wanted], labels
        ).without_duplicates()

    @serial_libraries()
    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> Array:
        """(classes, rows, columns) scores, positive where a cell is likely to be in an object."""
        logits = self.observe(rgb, extractor)[0].outputs[0][..., EVIDENCE]
        return np.asarray(expit(logits) - 0.5, np.float32).transpose(2, 0, 1)

    def observe(self, rgb: NDArray[np.uint8], extractor: Extractor) -> tuple[Observation, Floats]:
        """The instances and their confidences, at the resolution that suits the picture."""
        picture = Image.fromarray(rgb)
        describe = partial(Level.of, extractor=extractor, projection=self.projection)

        def first_look(relative: bool) -> Observation:
            cell = self.scale.cell_in(picture.size, extractor, relative)
            sizes = self.scale.sizes_in(picture.size, relative)
            return Observation.of(pyramid(picture, cell, describe), self.heads, sizes)

        cells = [self.scale.cell_in(picture.size, extractor, each) for each in (False, True)]
        is_settled = max(cells) < SAME_SCALE * min(cells)
        seen = first_look(self.scale.relative or not is_settled)
        if not is_settled:
            sure = seen.instances[self._confidence(seen) > SURE]
            if not self.scale.seems_relative(picture.size, sure["xyxy"], sure["label"]):
                seen = first_look(False)
        seen = seen.closer(picture, describe, self.heads)
        return seen, self._confidence(seen)

    def refine(self, rgb: NDArray[np.uint8], xyxy: Floats, labels: NDArray[np.int64]) -> Floats:
        """The boxes after regression."""
        shifts = self.shift_share * mean_shifts(self.refiners, rgb, xyxy, labels)
        return close_ups.moved(xyxy, shifts, rgb.shape[1::-1])

    def confidence(
        self, features: Mapping[str, Floats], embeddings: Array, labels: NDArray[np.int64]
    ) -> Floats:
        """The chance that each instance is an object of its class."""
        logits = self.calibration.logits(features, labels)
        ceiling = self.prototypes.ceiling(embeddings, labels, features["smallness"])
        return np.asarray(expit(np.minimum(logits, ceiling)))

    def _confidence(self, seen: Observation) -> Floats:
        embeddings = seen.embeddings(self.projection)
        return self.confidence(seen.features(self.classifier), embeddings, seen.instances["label"])

    def record(self) -> Record:
        """What the model file holds."""
        return {
            "kind": "voting",
            "scale": self.scale._asdict(),
            "projection": self.projection._asdict(),
            "heads": self.heads,
            "classifier": self.classifier._asdict(),
            "calibration": self.calibration._asdict(),
            "prototypes": self.prototypes._asdict(),
            "evidence_weight": self.evidence_weight,
            "refiners": self.refiners,
            "shift_share": self.shift_share,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The method that `record` wrote."""
        return cls(
            Scale(**record["scale"]),
            Projection(**record["projection"]),
            record["heads"],
            Classifier(**record["classifier"]),
            Calibration(**record["calibration"]),
            Prototypes(**record["prototypes"]),
            record["evidence_weight"],
            record["refiners"],
            record["shift_share"],
        )
