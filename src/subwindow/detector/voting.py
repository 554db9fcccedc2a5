"""The default method: votes from small networks, then the exact search, then box regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from subwindow._util.threads import serial_libraries
from subwindow.boxes import Floats, area
from subwindow.detector import close_ups
from subwindow.detector.confidence import Calibration, Prototypes
from subwindow.detector.descriptors import Projection
from subwindow.detector.head import EVIDENCE, mean_outputs
from subwindow.detector.layers import Array, Weights
from subwindow.detector.method import Found, Record
from subwindow.detector.observation import Observation
from subwindow.detector.pyramid import Level, pyramid
from subwindow.detector.refiner import mean_shifts
from subwindow.detector.resolution import Size, finest_cell, frame_side
from subwindow.features import Extractor

LEAST_CONFIDENCE = 0.01  # No box is given below this.
SAME_SCALE = 1.4  # Cells within this ratio of each other see much the same.
SURE = 0.5
MOST_SURPRISE = 4.5  # Nats, at three standard deviations. An odder size says no more.


class Scale(NamedTuple):
    """How large the labelled objects were, and so how finely to look.

    In a picture of another size, objects keep either their share of the frame (photographs, or an
    enlarged copy) or their size in pixels (a larger scan).

    Attributes
    ----------
    cell, frame : float
        The side of the finest cell and of a typical training picture, in its pixels.
    relative : bool
        Whether objects keep their share of the frame, unless the picture shows otherwise.
    log_sides : (classes, 2) ndarray
        The mean and the deviation of the logarithm of each class's side, in such a picture.
    """

    cell: float
    frame: float
    relative: bool
    log_sides: Floats

    def cell_in(self, size: Size, extractor: Extractor, relative: bool) -> float:
        """The side of the finest cell, in the pixels of a picture of this size."""
        frame = frame_side(size)
        return max(
            self.cell * (frame / self.frame if relative else 1), finest_cell(frame, extractor)
        )

    def seems_relative(self, size: Size, xyxy: Floats, labels: NDArray[np.int64]) -> bool:
        """Whether these objects' sizes are more typical as shares of the frame than in pixels."""
        mean, deviation = self.log_sides[labels].T
        in_pixels = np.log(area(xyxy)) / 2 - mean
        in_frame = in_pixels - np.log(frame_side(size) / self.frame)
        surprise = np.minimum((np.stack([in_pixels, in_frame]) / deviation) ** 2 / 2, MOST_SURPRISE)
        return bool((surprise[0] - surprise[1]).sum() + (1 if self.relative else -1) > 0)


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
    calibration: Calibration
    prototypes: Prototypes
    evidence_weight: float
    refiners: Sequence[Weights]
    shift_share: float

    @serial_libraries()
    def detect(self, rgb: NDArray[np.uint8], extractor: Extractor, least: Floats) -> Found:
        """The boxes of at least their class's confidence in `least`."""
        seen, confidence = self.observe(rgb, extractor)
        wanted = confidence >= np.maximum(least, LEAST_CONFIDENCE)[seen.instances["label"]]
        seen = seen.only(wanted)
        xyxy, labels = seen.search(self.evidence_weight), seen.instances["label"]
        return Found(
            self.refine(rgb, xyxy, labels), confidence[wanted], labels
        ).without_duplicates()

    @serial_libraries()
    def evidence(self, rgb: NDArray[np.uint8], extractor: Extractor) -> Array:
        """(classes, rows, columns) scores, positive where a cell is likely to be in an object."""
        finest = self.observe(rgb, extractor)[0].levels[0]
        logits = mean_outputs(self.heads, finest)[..., EVIDENCE]
        return np.asarray(expit(logits) - 0.5, np.float32).transpose(2, 0, 1)

    def observe(self, rgb: NDArray[np.uint8], extractor: Extractor) -> tuple[Observation, Floats]:
        """The instances and their confidences, at the resolution that suits the picture."""
        size = rgb.shape[1::-1]
        by_frame, by_pixels = (self.scale.cell_in(size, extractor, each) for each in (True, False))
        if max(by_frame, by_pixels) < SAME_SCALE * min(by_frame, by_pixels):
            return self._observe(rgb, extractor, by_frame if self.scale.relative else by_pixels)
        seen, confidence = self._observe(rgb, extractor, by_frame)
        sure = seen.instances[confidence > SURE]
        if self.scale.seems_relative(size, sure["xyxy"], sure["label"]):
            return seen, confidence
        return self._observe(rgb, extractor, by_pixels)

    def refine(self, rgb: NDArray[np.uint8], xyxy: Floats, labels: NDArray[np.int64]) -> Floats:
        """The boxes after regression."""
        shifts = self.shift_share * mean_shifts(self.refiners, rgb, xyxy, labels)
        return close_ups.moved(xyxy, shifts, rgb.shape[1::-1])

    def _observe(
        self, rgb: NDArray[np.uint8], extractor: Extractor, cell: float
    ) -> tuple[Observation, Floats]:
        levels = [Level.of(each, extractor, self.projection) for each in pyramid(rgb, cell)]
        seen = Observation.of(rgb.shape[1::-1], levels, self.heads)
        logits = self.calibration.logits(seen.features(), seen.instances["label"])
        wanted = expit(logits) >= LEAST_CONFIDENCE
        seen = seen.only(wanted)
        embeddings = seen.embeddings(self.projection.to_embedding)
        ceiling = self.prototypes.ceiling(embeddings, seen.instances["label"])
        return seen, expit(np.minimum(logits[wanted], ceiling))

    def record(self) -> Record:
        """What the model file holds."""
        return {
            "kind": "voting",
            "scale": self.scale._asdict(),
            "projection": self.projection._asdict(),
            "heads": self.heads,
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
            Calibration(**record["calibration"]),
            Prototypes(**record["prototypes"]),
            record["evidence_weight"],
            record["refiners"],
            record["shift_share"],
        )
