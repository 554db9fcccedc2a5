"""From one class's candidates to its detections: box regression, then a calibrated confidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from subwindow.boxes import Floats, iou, suppress
from subwindow.detector import closeups
from subwindow.detector.candidates import CUE_PRIOR, Candidates, pair
from subwindow.detector.likeness import Likeness
from subwindow.detector.linear import logistic, ridge_by_fold
from subwindow.detector.material import Material
from subwindow.detector.network import Array
from subwindow.detector.objective import sigmoid
from subwindow.detector.regression import Jitters, best_share, fit_regression

Scored = tuple[Floats, Floats]  # Boxes and their confidences.

DUPLICATE = 0.7  # IoU.
MOST_GAIN = 3  # A confidence is at most this times its peak, so faint peaks can be skipped exactly.
LOOKS_PENALTY, CUE_PENALTY = 1.0, 5.0


@dataclass(frozen=True, eq=False)
class Finisher:
    """What held-out images taught about one class.

    Attributes
    ----------
    trust : float
        The weight of the evidence against the votes, in the search.
    regression, looks : ndarray
        From a close-up to the shifts of the edges, and to the likelihood that the box is right.
    usual_shape : (2,) ndarray
        The typical log width and height, in cells.
    calibration : ndarray
        From all the cues to the logit of the confidence.
    likeness : Likeness
    """

    trust: float
    regression: Array
    looks: Array
    usual_shape: Floats
    calibration: Floats
    likeness: Likeness

    def finish(self, candidates: Candidates) -> Scored:
        """The final boxes and their confidences."""
        described = candidates.describe()
        cues = _cues(candidates, described @ self.looks, self.usual_shape)
        return self._judge(candidates.moved(described @ self.regression), cues, candidates.gist)

    def _judge(self, xyxy: Floats, cues: Floats, gists: Array) -> Scored:
        logits = np.minimum(cues @ self.calibration, self.likeness.ceiling(gists))
        confidence = np.minimum(sigmoid(logits), MOST_GAIN * sigmoid(cues[:, 0]))
        kept = suppress(xyxy, confidence, DUPLICATE, measure=iou)
        return xyxy[kept], confidence[kept]

    @classmethod
    def fit(
        cls,
        material: Material,
        name: str,
        trust: float,
        candidates: list[Candidates],
        jitters: list[Jitters],
    ) -> tuple[Self, list[Scored]]:
        """Learn from each image's held-out candidates; also return its held-out detections.

        The wrong candidates are hard negatives: the search's best boxes where there is no object.
        """
        folds, without = material.folds, sorted(set(material.folds.tolist()))
        true = [material.boxes(image, name) for image in range(len(folds))]
        described = [each.describe() for each in candidates]
        regression, others = fit_regression(jitters, folds, without)
        shifts = [rows @ others[fold] for rows, fold in zip(described, folds, strict=True)]
        share = _regression_share(candidates, shifts, true)
        boxes = [each.moved(share * by) for each, by in zip(candidates, shifts, strict=True)]

        overlap = np.concatenate([_overlaps(material, name, *each) for each in enumerate(boxes)])
        judged = overlap >= 0
        right = overlap[judged] >= 0.5
        quality = right * np.interp(overlap[judged], [0.5, 0.9], [0.5, 1])
        rows = np.repeat(folds, [len(each) for each in boxes])[judged]
        looks, others = ridge_by_fold(
            np.concatenate(described)[judged], quality, rows, without, LOOKS_PENALTY
        )
        usual_shape = np.concatenate([each.geometry[:, :2] for each in jitters]).mean(axis=0)
        cues = [
            _cues(each, rows @ others[fold], usual_shape)
            for each, rows, fold in zip(candidates, described, folds, strict=True)
        ]
        calibration = _calibrate(np.concatenate(cues)[judged], quality, right)
        gists = [each.gist for each in candidates]
        likeness = Likeness.fit(np.concatenate(gists)[judged][right], rows[right])
        finisher = cls(trust, share * regression, looks, usual_shape, calibration, likeness)
        return finisher, list(map(finisher._judge, boxes, cues, gists))


def _cues(candidates: Candidates, looks: Array, usual_shape: Floats) -> Floats:
    """The search's cues, the close-up's, a prior on size and aspect, and a constant."""
    width, height = (candidates.geometry[:, :2] - usual_shape).T
    framed = candidates.geometry[:, 2:].max(axis=1)
    prior = [width + height, np.abs(width + height), 2 * np.abs(width - height), framed]
    return np.column_stack([candidates.cues, 5 * looks, *prior, np.ones(len(looks))])


def _calibrate(cues: Floats, quality: Floats, right: NDArray[np.bool_]) -> Floats:
    """Rank boxes by how well they fit, and scale the rank to the chance that they are right."""
    prior = np.zeros(cues.shape[1])
    prior[: len(CUE_PRIOR)] = CUE_PRIOR
    penalty = np.full(len(prior), CUE_PENALTY)
    penalty[-1] = 0.05
    ranking = logistic(cues, quality, prior, penalty)
    rank = np.column_stack([cues @ ranking, cues[:, -1]])
    slope, offset = logistic(rank, right.astype(float), np.array([1.0, 0.0]), 1.0)
    ranking *= max(slope, 0.1)
    ranking[-1] += offset
    return ranking


def _regression_share(
    candidates: list[Candidates], shifts: list[Array], true: list[Floats]
) -> float:
    predicted, needed = [], []
    for each, shift, boxes in zip(candidates, shifts, true, strict=True):
        found, wanted, _ = pair(each.xyxy, boxes)
        predicted.append(shift[found])
        needed.append((boxes[wanted] - each.xyxy[found]) / closeups.sides(each.xyxy[found]))
    return best_share(np.concatenate(predicted), np.concatenate(needed))


def _overlaps(material: Material, name: str, image: int, xyxy: Floats) -> Floats:
    """Each box's IoU with the true box that it takes: 0 without one, and −1 on an ignored one."""
    overlaps = np.where(material.excused(image, name, xyxy), -1.0, 0.0)
    found, _, overlap = pair(xyxy, material.boxes(image, name))
    overlaps[found] = overlap
    return overlaps
