"""The default detector, trained on real pictures. None of them is from a test split."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import subwindow as sw
from subwindow.boxes import iou


@pytest.fixture(scope="module")
def raccoons(data):
    return sw.read_dataset(data / "raccoon" / "train")


@pytest.fixture(scope="module")
def detector(raccoons, downloaded):
    return sw.Detector.train(replace(raccoons, samples=raccoons.samples[:16]))


@pytest.fixture(scope="module")
def evaluation(detector, raccoons):
    assert detector.extractor == sw.Dinov2()
    return sw.evaluate(detector, replace(raccoons, samples=raccoons.samples[16::2]))


def test_sixteen_raccoons_teach_the_rest(evaluation):
    assert evaluation.scores.ap50 > 0.85
    assert evaluation.scores.ap > 0.45


def test_the_total_is_about_right(evaluation):
    assert evaluation.scores.found == pytest.approx(evaluation.scores.boxes, rel=0.15)


def test_raccoons_of_a_quarter_of_the_size_are_found(detector, raccoons):
    found = 0
    for sample in raccoons.samples[16:26]:
        frame, corner = Image.new("RGB", sample.size, "grey"), np.array(sample.size) // 5
        frame.paste(Image.fromarray(sw.read_image(sample.path)).reduce(4), corner.tolist())
        true = sample.xyxy / 4 + np.tile(corner, 2)
        found += iou(true, detector.detect(frame).xyxy).max(initial=0) > 0.5
    assert found >= 7


def test_confidences_are_calibrated(evaluation):
    pairs = list(zip(evaluation.truths, evaluation.found, strict=True))
    right = np.concatenate([truth.match("raccoon", found.xyxy).right for truth, found in pairs])
    confidence = np.concatenate([found.confidence for _, found in pairs])
    bins = np.digitize(confidence, [0.1, 0.5, 0.9])
    assert len(set(bins)) == 4
    expected_calibration_error = np.abs(np.bincount(bins, right - confidence)).sum() / len(right)
    assert expected_calibration_error < 0.1
